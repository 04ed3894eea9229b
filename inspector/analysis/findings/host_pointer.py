"""A kernel that reads or writes through a pointer to pageable host memory, or through a null pointer."""

import re
from collections.abc import Iterator

from inspector.analysis.host.facts import HostFacts
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.launch.invocations import iter_passed
from inspector.analysis.session import Session
from inspector.analysis.simulation.launches import ptx_function
from inspector.analysis.simulation.pointer_use import PointerUse
from inspector.model.findings import Finding, HostPointer, NullPointer
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Allocation

_NULL_LITERAL = re.compile(r"\b(?:0|nullptr|__null)\)*$")  # a placeholder in an example, and no accident


def iter_host_pointers(inspection: Inspection, host: HostFacts) -> Iterator[Finding]:
    session, target = Session.of(inspection), next((target for target in inspection.targets if target.ptx), None)
    if target is None:
        return
    unusable = ("shadow",) if host.may_use_any_host_memory else ("shadow", "pageable")
    suspects = {
        symbol
        for site in inspection.launches
        for invocation in site.invocations
        for passed in iter_passed(invocation.arguments)
        if passed.is_null or (passed.allocation and passed.allocation.memory in unusable)
        for symbol in invocation.symbols
    }
    for kernel in target.kernels:
        if kernel.symbol in suspects and (function := ptx_function(session, target, kernel)):
            for launch in concrete_launches(inspection, kernel, function):
                yield from _iter_findings(session, target, kernel, launch, unusable)


def _iter_findings(
    session: Session, target: Target, kernel: Kernel, launch: ConcreteLaunch, unusable: tuple[str, ...]
) -> Iterator[Finding]:
    if launch.site is None:
        return
    use, site = PointerUse(session, target, kernel, launch), launch.site
    texts = site.arguments if site.kind != "api" and len(site.arguments) == len(launch.arguments) else ()
    for index, argument in enumerate(launch.arguments):
        for pointer in [member for _, member in argument.members] or [argument]:
            text = texts[index] if texts and pointer is argument else pointer.name
            allocation: Allocation | None = pointer.allocation
            if allocation and allocation.memory in unusable and use.may_dereference(index, pointer):
                yield HostPointer(kernel.name, text, allocation, at=site.at, symbols=(kernel.symbol,))
            is_null = pointer.kind == "pointer" and pointer.value == 0 and not _NULL_LITERAL.search(text)
            if is_null and (access := use.null_access(index, pointer)):
                yield NullPointer(kernel.name, text, use.line_of(access), at=site.at, symbols=(kernel.symbol,))
