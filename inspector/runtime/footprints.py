"""The bytes that a launch or a copy reads and writes, for finding conflicts between unordered pieces of work."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.runtime.memory import Allocation, DeviceMemory
from inspector.sim.events import Access, AccessKind, Observer
from inspector.sim.storage import padded
from inspector.sim.values import Indexes

_WIDEST = 8  # bytes of a mask that one store can set


class Span(NamedTuple):
    """Bytes of one allocation. `edges` is sorted, and holds the start and the end of each range in turn."""

    allocation: Allocation
    kind: AccessKind
    edges: Indexes

    @property
    def is_write(self) -> bool:
        return self.kind != "load"

    def contains(self, offset: int) -> bool:
        return bool(np.searchsorted(self.edges, offset, "right") % 2)

    def first_conflict(self, other: "Span") -> int | None:
        """The lowest offset that both touch, unless both load or both are atomic."""
        if self.allocation is not other.allocation or (self.kind == other.kind and self.kind != "store"):
            return None
        shared = (
            self._starts_within(other),
            other._starts_within(self),
        )  # an overlap begins where one of the ranges does
        return min((int(starts[0]) for starts in shared if starts.size), default=None)

    def _starts_within(self, other: "Span") -> Indexes:
        starts = self.edges[::2]
        return np.extract(np.searchsorted(other.edges, starts, "right") % 2 == 1, starts)

    def covers(self, other: "Span") -> bool:
        is_comparable = self.allocation is other.allocation and self.kind == other.kind
        return is_comparable and np.array_equal(self.edges, other.edges)


def edges_of(mask: NDArray[np.bool_]) -> Indexes:
    """The starts and ends of the runs of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False))


class _Marks:
    def __init__(self, size: int) -> None:
        self.mask = np.zeros(padded(size), np.bool_)
        self.low, self.high = size, 0

    def add(self, offsets: Indexes, size: int) -> None:
        unit = math.gcd(size, _WIDEST, int(np.bitwise_or.reduce(offsets)))
        elements, positions = self.mask.view(f"u{unit}"), offsets // unit
        for index in range(size // unit):
            elements[positions + index] = int.from_bytes(b"\1" * unit)
        self.low, self.high = min(self.low, int(offsets.min())), max(self.high, int(offsets.max()) + size)


class FootprintRecorder(Observer):
    """Leaves out volatile, acquire and release accesses and system-wide atomics, with which programs avoid waiting."""

    def __init__(self, memory: DeviceMemory, has_streams: bool) -> None:
        self._memory = memory
        self._has_streams = has_streams  # without them, only the host can overlap with a kernel
        self.touched: dict[Allocation, None] = {}
        self._marks: dict[tuple[Allocation, AccessKind], _Marks] = {}

    def on_access(self, access: Access) -> None:
        allocation = self._memory.by_region.get(access.region) if access.region else None
        if allocation is None:
            return
        if allocation.is_freed:
            return
        self.touched[allocation] = None
        if access.values:
            allocation.widest_store = max(allocation.widest_store, access.size // len(access.values))
        is_plain = access.scope != "system" if access.kind == "atomic" else access.order == "weak"
        if is_plain and (self._has_streams or allocation.is_host_visible) and (valid := access.valid()):
            self._record(valid, allocation)

    def _record(self, access: Access, allocation: Allocation) -> None:
        key = allocation, access.kind
        if key not in self._marks:
            self._marks[key] = _Marks(allocation.size)
        self._marks[key].add(access.offsets, access.size)

    def iter_spans(self) -> Iterator[Span]:
        for (allocation, kind), marks in self._marks.items():
            yield Span(allocation, kind, edges_of(marks.mask[marks.low : marks.high]) + marks.low)
