"""Memory that is used, or freed again, after the runtime has freed it."""

from collections.abc import Iterator

from inspector.analysis.host.execution.events import Event, RuntimeCall
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.memory_use import MemoryUses, buffer_of
from inspector.model.findings import Finding
from inspector.model.run_findings import UseAfterFree
from inspector.model.source import Allocation, Location


def iter_uses_after_free(host: HostFacts, uses: MemoryUses) -> Iterator[Finding]:
    """Each line is reported once, for the first time that it happens."""
    reported: set[Location | None] = set()
    for trace in host.traces.covering:
        frees: dict[int, Event] = {}  # by the allocation's number
        for event in (event for event in trace.events if host.given.is_reached(event.guard)):
            freed = _freed_by(event, host)
            used = [(use.allocation, use) for use in uses.of(trace, event)] if frees else []
            for allocation, use in [(freed, None)] if freed else used:
                free, at = frees.get(allocation.number), uses.line_of(event)
                if free and free.always_precedes(event) and at not in reported and (not use or len(use.touched(False))):
                    reported.add(at)
                    yield UseAfterFree(buffer_of(allocation, uses.line_of(free)), uses.work(event), at=at)
            if freed:
                frees[freed.number] = event


def _freed_by(event: Event, host: HostFacts) -> Allocation | None:
    pointer = event.pointer("handle") if isinstance(event, RuntimeCall) and event.function.kind == "free" else None
    if pointer is None or pointer.position != 0 or pointer.is_valid is not None or pointer.object.kind == "pageable":
        return None
    return host.excerpts.allocation(pointer.object)
