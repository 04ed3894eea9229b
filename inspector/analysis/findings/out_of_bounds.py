"""A thread that reads or writes outside an allocation or an array."""

from collections.abc import Iterator

from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.threads.overruns import Overrun, Search, can_be_searched
from inspector.analysis.threads.places import element_bytes, source_line
from inspector.formats.names import parse_name
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.lift.ptx.references import References
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Finding, Launch

_STEPS_FOR_A_FILE, _STEPS_FOR_A_LAUNCH = 60_000, 12_000
_STEPS_TO_DECODE = 8  # what decoding one statement costs, in steps
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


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
    files, assumed = {file.name for file in inspection.files}, inspection.assumptions.words
    access, offset, index = overrun.access, overrun.offset, overrun.argument
    name = parse_name(overrun.region.name).base if index is None else launch.arguments[index].name
    is_dynamic = index is None and not (overrun.region.variable and overrun.region.variable.size)
    array = "its dynamic shared memory" if is_dynamic else f"`{name}`"
    element = None if index is None else element_bytes(kernel, index)
    span = f"bytes {offset:,} to {offset + access.size - 1:,}" if access.size > 1 else f"byte {offset:,}"
    start = 0 if index is None else launch.arguments[index].offset or 0
    whole = "the allocation" if start else array
    what = f"{span} of {whole}"
    if element == access.size:
        what = f"`{name}[{(offset - start) // element}]`, {what if start else span}"
    at, verb = source_line(access.operation, access.callers, files), _VERBS[access.kind]
    holder = "The launch gives it" if is_dynamic else f"The array `{name}` has"
    if index is not None and (allocation := launch.arguments[index].allocation):
        holder = f"The allocation at {allocation.at} has"
        holder += "" if allocation.size_text.isdigit() else f" `{allocation.size_text}` ="
    evidence = [
        f"{f'At {at}, ' if at else 'Its '}{overrun.thread.text(launch)} {verb} {what}.",
        f"{holder} {overrun.size:,} bytes" + (f", and `{name}` points to its byte {start:,}." if start else "."),
        *([f"That is in the call at {launch.calls[-1]}."] if launch.calls else []),
        *([f"You gave `{' '.join(assumed)}`."] if assumed else []),
    ]
    message = f"`{kernel.name}` {verb} {'before the start' if offset < 0 else 'past the end'} of {array}."
    return Finding(
        "out_of_bounds",
        launch.at,
        message,
        " ".join(evidence),
        _advice(launch, overrun),
        (kernel.symbol,),
    )


def _advice(launch: ConcreteLaunch, overrun: Overrun) -> str:
    if overrun.offset < 0:
        return "Let the first threads skip this access, or start the index later."
    is_count = overrun.access.size > 1 and any(argument.value == overrun.size for argument in launch.arguments)
    if overrun.argument is not None and is_count:
        return "If that size counts elements, multiply it by the `sizeof` of one: an allocation takes bytes."
    if overrun.region.space == "shared":
        return "Make the shared array as large as the block needs, or launch smaller blocks."
    return "Guard the access with `index < size`, not `<=`, or allocate enough for every thread that gets there."
