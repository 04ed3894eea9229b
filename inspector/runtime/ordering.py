"""Which queued work is known to have finished, as seen from the host and from each stream.

Each has a vector clock: for every stream, the number of its operations that it has waited for.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct, field

from inspector.model.run import Work
from inspector.model.run_findings import MissingSync
from inspector.runtime.footprints import Span

_RECENT = 8  # operations of a stream that are searched for one with the same footprint

Clock = dict["Stream", int]


def join(clock: Clock, other: Clock) -> None:
    for stream, count in other.items():
        clock[stream] = max(count, clock.get(stream, 0))


class Operation(Struct, eq=False):
    """Work that has been simulated, but whose effects the host has no right to see yet."""

    work: Work
    spans: list[Span]
    printed: bytes = b""
    assertions: bytes = b""
    error: str | None = None
    number: int = 0  # in its stream, from 1
    sequence: int = 0  # among all streams
    was_queried: bool = False


class Stream(Struct, eq=False):
    name: str
    is_blocking: bool = True  # whether it synchronizes with the legacy default stream
    priority: int = 0
    clock: Clock = field(default_factory=dict)
    pending: deque[Operation] = field(default_factory=deque)


class WorkQueue:
    """All host threads share one clock, since cuinspect cannot see how they synchronize with each other."""

    def __init__(self) -> None:
        self.legacy = Stream("the default stream")
        self._streams = [self.legacy]
        self._host: Clock = {}
        self._count = 0

    @property
    def stream_count(self) -> int:
        return len(self._streams)

    def add_stream(self, stream: Stream) -> None:
        self._streams.append(stream)

    def can_overlap(self, stream: Stream) -> bool:
        """Whether work in some other stream could run at the same time as this one's."""
        return stream is not self.legacy or not all(other.is_blocking for other in self._streams)

    def iter_pending(self) -> Iterator[Operation]:
        for stream in self._streams:
            yield from stream.pending

    def iter_pending_spans(self) -> Iterator[Span]:
        return (span for operation in self.iter_pending() for span in operation.spans)

    def last_unfinished(self, clock: Clock) -> Operation | None:
        """The latest operation within a clock that the host has not waited for."""
        within = (each for stream, count in clock.items() for each in stream.pending if each.number <= count)
        return max(within, key=lambda operation: operation.sequence, default=None)

    def position(self, stream: Stream) -> Clock:
        """What the next operation on the stream will wait for."""
        clock = dict(self._host)
        for other in self._streams:
            is_implied = other.is_blocking and stream.is_blocking and self.legacy in (stream, other)
            if other is stream or is_implied:
                join(clock, other.clock)
        return clock

    def everything(self) -> Clock:
        return {stream: stream.clock.get(stream, 0) for stream in self._streams}

    def submit(self, stream: Stream, operation: Operation) -> list[MissingSync]:
        """Queues the operation, and returns its conflicts with work that it does not wait for."""
        clock = stream.clock = self.position(stream)
        conflicts = [
            conflict for earlier in self._iter_unordered(clock) for conflict in _iter_conflicts(earlier, operation)
        ]
        self._count += 1
        clock[stream] = operation.number = clock.get(stream, 0) + 1
        operation.sequence = self._count
        self._forget_repeats(stream, operation)
        stream.pending.append(operation)
        return conflicts

    def wait(self, clock: Clock) -> list[Operation]:
        """The host waits. Returns the operations that are now known to have finished, in the order of submission."""
        join(self._host, clock)
        finished = []
        for stream in self._streams:
            while stream.pending and stream.pending[0].number <= self._host.get(stream, 0):
                finished.append(stream.pending.popleft())
        return sorted(finished, key=lambda operation: operation.sequence)

    def _iter_unordered(self, clock: Clock) -> Iterator[Operation]:
        for stream in self._streams:
            for operation in reversed(stream.pending):
                if operation.number <= clock.get(stream, 0):
                    break
                yield operation

    def _forget_repeats(self, stream: Stream, latest: Operation) -> None:
        """Whatever conflicts with a span also conflicts with its repeat, so a loop of launches needs no memory."""
        for earlier in list(islice(reversed(stream.pending), _RECENT)):
            earlier.spans = [old for old in earlier.spans if not any(new.covers(old) for new in latest.spans)]
            if not (earlier.spans or earlier.printed or earlier.error):
                stream.pending.remove(earlier)


def _iter_conflicts(earlier: Operation, later: Operation) -> Iterator[MissingSync]:
    for old in earlier.spans:
        for new in later.spans:
            if (offset := old.first_conflict(new)) is not None:
                buffer = old.allocation.buffer
                yield MissingSync(
                    later.work, new.is_write, earlier.work, old.is_write, buffer, offset, at=later.work.at
                )
