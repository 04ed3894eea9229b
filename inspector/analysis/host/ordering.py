"""Which queued work each event of a trace is ordered after.

It errs towards order, so that no missing wait is reported that is not certain: a conditional wait is taken to happen,
and a stream or an event of unknown origin may be any other. Two parameters are taken to be different, though.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from inspector.analysis.host.execution.events import Event, KernelCall, RuntimeCall, UnknownCall
from inspector.analysis.host.execution.values import MemoryObject, Pointer, Value
from inspector.analysis.host.runtime_calls import rule_of, uses_stream
from inspector.ir.expr import Expr

Handle = MemoryObject | Literal["legacy", "per-thread"] | None  # None if it is not known
Work = int  # a set of events, with a bit for each index

_SPECIAL_STREAMS: dict[int | None, Handle] = {1: "legacy", 2: "per-thread"}  # cudaStreamLegacy, cudaStreamPerThread
_QUERIES = ("cudaEventQuery", "cudaStreamQuery")


def stream_of(event: Event, default: Handle) -> Handle:
    value = event.stream if isinstance(event, KernelCall) else None
    if isinstance(event, RuntimeCall):
        value = event.arguments.get("stream")
    return default if value is None else _handle(value, default)


def may_wait(event: Event) -> bool:
    """Whether it is open if the host waits in it."""
    return isinstance(event, UnknownCall) or (isinstance(event, RuntimeCall) and rule_of(event).waits is None)


class Ordering:
    def __init__(self, events: Sequence[Event], default: Handle, *, doubt_waits: bool) -> None:
        """With `doubt_waits`, a call that may wait does."""
        self._default = default
        self._doubt_waits = doubt_waits
        self._streams: dict[Handle, Work] = {}  # all that a stream's next operation follows
        self._recorded: dict[Handle, Work] = {}  # the same for each event
        self._is_capturing = False
        self._queued: Work = 0
        self._finished: Work = 0  # as far as the host knows
        self._unordered = [self._step(1 << index, event) for index, event in enumerate(events)]

    def iter_unordered(self, index: int) -> Iterator[int]:
        """Yields the earlier work that may still be running when this event takes effect, the latest first."""
        return _iter_indexes(self._unordered[index])

    def iter_unfinished(self) -> Iterator[int]:
        """Yields the work that the host has not waited for by the end, the latest first."""
        return _iter_indexes(self._queued & ~self._finished)

    def _step(self, own: Work, event: Event) -> Work:
        if isinstance(event, RuntimeCall) and "Capture" in event.name:
            self._is_capturing = "BeginCapture" in event.name or (self._is_capturing and "End" not in event.name)
        if self._is_capturing:  # the calls build a graph, and nothing runs
            return 0
        before, follows = self._queued, self._finished
        stream = stream_of(event, self._default)
        if isinstance(event, KernelCall) or (isinstance(event, RuntimeCall) and uses_stream(event)):
            follows = self._position(stream)
            self._streams[stream] = follows | own
            self._queued |= own
        if isinstance(event, RuntimeCall):
            self._synchronize(event, stream)
        if self._doubt_waits and may_wait(event):
            is_copy = isinstance(event, RuntimeCall) and event.function.kind in ("copy", "set")
            self._finished |= self._position(stream) if is_copy else self._queued
        return before & ~follows

    def _synchronize(self, call: RuntimeCall, stream: Handle) -> None:
        handle = _handle(call.arguments["handle"], None) if "handle" in call.arguments else None
        if call.name.startswith("cudaEventRecord"):
            self._recorded[handle] = self._position(stream)
        elif call.name == "cudaStreamWaitEvent":
            self._streams[stream] |= self._before(handle)
        elif call.name in ("cudaEventSynchronize", "cudaEventQuery"):
            self._finished |= self._before(handle)
        elif rule_of(call).waits or call.name in _QUERIES:
            is_for_stream = uses_stream(call) or call.function.kind == "copy"
            self._finished |= self._position(stream) if is_for_stream else self._queued

    def _position(self, stream: Handle) -> Work:
        work = self._finished
        for other, queued in self._streams.items():
            is_implied = "legacy" in (stream, other) and _is_blocking(stream) and _is_blocking(other)
            if is_implied or _may_be_same(stream, other):
                work |= queued
        return work

    def _before(self, event: Handle) -> Work:
        work = 0
        for other, recorded in self._recorded.items():
            if _may_be_same(event, other):
                work |= recorded
        return work


def _handle(value: Value, default: Handle) -> Handle:
    if isinstance(value, Expr):
        return default if value.value == 0 else _SPECIAL_STREAMS.get(value.value)
    if not isinstance(value, Pointer):
        return None
    is_made = value.object.kind in ("stream", "event") and value.is_valid is None
    return value.object if is_made or value.object.maker == "parameter" else None


def _may_be_same(first: Handle, second: Handle) -> bool:
    return first is None or second is None or first == second


def _is_blocking(stream: Handle) -> bool:
    return not isinstance(stream, MemoryObject) or stream.is_blocking is not False


def _iter_indexes(work: Work) -> Iterator[int]:
    while work:
        yield (index := work.bit_length() - 1)
        work ^= 1 << index
