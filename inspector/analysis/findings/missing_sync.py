"""The host, or a stream, touches bytes that unfinished GPU work also touches, and one of the two writes."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import islice, product

from inspector.analysis.host.execution.events import Event, Trace
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.memory_use import MemoryUses, Use, buffer_of, first_common
from inspector.analysis.host.ordering import Ordering
from inspector.model.findings import Finding
from inspector.model.run_findings import MissingSync

_RECENT = 32  # unfinished operations that an event is compared with
_TRIES = 2  # for each pair of lines: a loop repeats the same pair, and each try may simulate two kernels


def iter_missing_syncs(host: HostFacts, uses: MemoryUses) -> Iterator[Finding]:
    tries: Counter[Hashable] = Counter()
    for trace in host.traces.covering:
        for earlier, later, pairs in _iter_unordered(trace, host, uses):
            lines = uses.line_of(earlier), uses.line_of(later)
            tries[lines] += 1
            if tries[lines] <= _TRIES and (finding := _conflict(earlier, later, pairs, uses)):
                tries[lines] = _TRIES
                yield finding


def _iter_unordered(
    trace: Trace, host: HostFacts, uses: MemoryUses
) -> Iterator[tuple[Event, Event, list[tuple[Use, Use]]]]:
    """Yields the pairs of events that share an allocation and have no order."""
    events = [event for event in trace.events if host.given.is_reached(event.guard)]
    ordering = Ordering(events, host.default_stream, doubt_waits=True)
    uses_of = cache(lambda index: uses.of(trace, events[index]))
    for index, later in enumerate(events):
        for other in islice(ordering.iter_unordered(index), _RECENT):
            pairs = [
                (a, b) for a, b in product(uses_of(other), uses_of(index)) if a.allocation.number == b.allocation.number
            ]
            if pairs and events[other].always_precedes(later):
                yield events[other], later, pairs


def _conflict(earlier: Event, later: Event, pairs: list[tuple[Use, Use]], uses: MemoryUses) -> Finding | None:
    work = uses.work(earlier)
    for (first, second), (first_writes, second_writes) in product(pairs, ((True, True), (True, False), (False, True))):
        if work and (offset := first_common(first.touched(first_writes), second.touched(second_writes))) is not None:
            buffer, at = buffer_of(first.allocation), uses.line_of(later)
            return MissingSync(uses.work(later), second_writes, work, first_writes, buffer, offset, at=at)
    return None
