"""A thread that reads or writes outside an allocation or an array."""

from collections.abc import Iterator

from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.threads.overruns import Overrun, Search, can_be_searched
from inspector.analysis.threads.places import element_bytes, source_line
from inspector.formats.names import parse_name
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.lift.ptx.references import References
from inspector.model.findings import Finding, OutOfBounds
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Launch

_STEPS_FOR_A_FILE, _STEPS_FOR_A_LAUNCH = 60_000, 12_000
_STEPS_TO_DECODE = 8  # what decoding one statement costs, in steps


def iter_overruns(inspection: Inspection) -> Iterator[Finding]:
    """In the PTX of the first architecture."""
    target = next((target for target in inspection.targets if target.ptx), None)
    if target is None or target.ptx is None:
        return
    references, steps = References(target.ptx), _STEPS_FOR_A_FILE
    evaluator = Evaluator(references)
    sites: dict[str, list[Launch]] = {}
    for site in (site for site in inspection.launches if site.is_resolved):
        for symbol in {s for each in site.invocations if each.geometry.threads for s in each.symbols}:
            sites.setdefault(symbol, []).append(site)
    for kernel in (
        kernel for kernel in target.kernels if kernel.symbol in sites and kernel.symbol in references.functions
    ):
        if steps <= 0 or not _has_known_array(kernel, sites[kernel.symbol], references):
            continue
        code = evaluator.function(kernel.symbol)
        steps -= _STEPS_TO_DECODE * len(code.routine.body)
        for launch in concrete_launches(inspection, kernel, code):
            if launch.site and launch.site.is_resolved and steps > 0 and can_be_searched(launch, code):
                search = Search(evaluator, launch, _STEPS_FOR_A_LAUNCH)
                if overruns := search.run():
                    yield _finding(inspection, kernel, launch, min(overruns, key=lambda each: each.distance))
                steps -= _STEPS_FOR_A_LAUNCH - search.steps


def _has_known_array(kernel: Kernel, sites: list[Launch], references: References) -> bool:
    """Else there is nothing to overrun, and the kernel need not be decoded."""
    has_allocation = any(any(invocation.allocations) for site in sites for invocation in site.invocations)
    return bool(
        has_allocation or kernel.shared_bytes != 0 or references.variables.keys() & references.words(kernel.symbol)
    )


def _finding(inspection: Inspection, kernel: Kernel, launch: ConcreteLaunch, overrun: Overrun) -> Finding:
    access, index, variable = overrun.access, overrun.argument, overrun.region.variable
    argument = None if index is None else launch.arguments[index]
    static_name = parse_name(overrun.region.name).base if variable and variable.size else None
    is_count = access.size > 1 and any(each.value == overrun.size for each in launch.arguments)
    return OutOfBounds(
        kernel=kernel.name,
        thread=overrun.thread.indices(launch),
        access=access.kind,
        access_at=source_line(access.operation, access.callers, inspection.user_files),
        array=argument.name if argument else static_name,
        space=overrun.region.space,
        offset=overrun.offset,
        width=access.size,
        array_bytes=overrun.size,
        element_bytes=None if index is None else element_bytes(kernel, index),
        allocation=argument.allocation if argument else None,
        pointer_offset=(argument.offset or 0) if argument else 0,
        size_is_element_count=argument is not None and is_count,
        called_from=launch.calls[-1] if launch.calls else None,
        given=inspection.assumptions,
        at=launch.at,
        symbols=(kernel.symbol,),
    )
