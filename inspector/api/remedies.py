"""Checks a suggested `-gencode` flag by compiling with it, in case the GPU lacks a feature that the source uses."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from inspector.analysis.binary.loading import gencode
from inspector.errors import InspectorError
from inspector.model.architecture import Arch
from inspector.model.loading import GpuOutcome
from inspector.model.program import Inspection
from inspector.reference.instructions import explain

_FIRST_WITH_SUFFIX = 90

Build = Callable[[Arch], Inspection]


def with_tried_remedies(outcomes: Sequence[GpuOutcome], inspection: Inspection, build: Build) -> list[GpuOutcome]:
    """`build` compiles the same source for another architecture."""
    needs = _required_archs(inspection)
    tried: dict[Arch, GpuOutcome] = {}
    newer: GpuOutcome | None = None
    for outcome in sorted(outcomes, key=lambda outcome: outcome.gpu, reverse=True):
        if outcome.unless_it_needs:
            try:
                outcome = newer = _compile_for(outcome, outcome.unless_it_needs, build)
            except InspectorError:  # the toolkit has dropped this GPU, so go by the next newer one
                if newer and newer.refusal and _unmet_requirement(needs, newer.gpu):
                    outcome = replace(outcome, refusal=newer.refusal)
        if outcome.refusal:
            lacked = _unmet_requirement(needs, outcome.gpu)
            reason = f"the code needs {lacked}" if lacked else f"the code does not compile for {outcome.gpu}"
            outcome = replace(outcome, gencode=None, build_with=reason, unless_it_needs=None)
        tried[outcome.gpu] = outcome
    return [tried[outcome.gpu] for outcome in outcomes]


def _compile_for(outcome: GpuOutcome, built: Arch, build: Build) -> GpuOutcome:
    """Compiles for the outcome's GPU, using its `a` target if the original build was architecture-specific."""
    number = outcome.gpu.number
    arch = Arch(number, "a" if built.suffix and number >= _FIRST_WITH_SUFFIX else "")
    trial = build(arch)
    if trial.failed:
        return replace(outcome, refusal=next((error.message for error in trial.errors), "the compile failed"))
    return replace(outcome, gencode=gencode(arch), unless_it_needs=None)


def _required_archs(inspection: Inspection) -> set[Arch]:
    """Returns the minimum architecture of each instruction in the PTX of the oldest target."""
    modules = [target.ptx for target in sorted(inspection.targets, key=lambda target: target.arch) if target.ptx]
    instructions = (i for module in modules[:1] for function in module.functions for i in function.instructions)
    forms = {(instruction.opcode, len(instruction.operands)) for instruction in instructions}
    return {since for opcode, operands in forms if (since := explain(opcode, "ptx", operands).since)}


def _unmet_requirement(needs: set[Arch], gpu: Arch) -> Arch | None:
    return max((need for need in needs if need.number > gpu.number or need.suffix), default=None)
