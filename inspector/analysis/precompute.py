"""Computes, on all cores, the per-kernel results that a report is about to ask its session for."""

from collections.abc import Iterable

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.device.listing import are_worth_forking_for, listing_job
from inspector.analysis.device.pipeline.finder import pipeline_of
from inspector.analysis.session import Call, Session
from inspector.model.code import Routine
from inspector.model.program import Inspection, Target


def precompute(inspection: Inspection, long_jobs: Iterable[Call]) -> None:
    """A routine's analyses stay in one process, where they share its IR. `long_jobs` are started first."""
    sass = [(target, routine) for target in inspection.targets for routine in target.sass or ()]
    ptx = [(target, routine) for target in inspection.targets if target.ptx for routine in target.ptx.functions]
    if not are_worth_forking_for(routine for _, routine in (*sass, *ptx)):
        return
    jobs = [[call] for call in long_jobs]
    for target, routine in sorted(sass, key=_size, reverse=True):
        kernels = [kernel for kernel in target.kernels if kernel.symbol == routine.symbol]
        jobs.append([*listing_job(target, routine), *(Call(kernel_accesses, (target, kernel)) for kernel in kernels)])
        jobs[-1] += [Call(pipeline_of, (routine,))] if kernels else []
    jobs += (listing_job(*each) for each in sorted(ptx, key=_size, reverse=True))
    Session.of(inspection).compute_in_parallel(jobs)


def _size(listed: tuple[Target, Routine]) -> int:
    return len(listed[1].body)
