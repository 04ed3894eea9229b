"""Changes that would make a request cheaper. Each is evaluated on this request and on the others that it affects."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

import numpy as np
from msgspec.structs import replace

from inspector.analysis.accesses.causes import spacing_of
from inspector.analysis.accesses.costs import BANK_WIDTH, INACTIVE, PERIOD, SECTOR, Cost, Table
from inspector.analysis.accesses.recording import Key, Recording, Requests
from inspector.analysis.accesses.records import Advice, Array, Padding, Realigned, SwappedAxes


class Adviser:
    def __init__(self, recording: Recording, block: int) -> None:
        self._recording, self._block = recording, block
        self._total_padded = cache(self._total_with_padding)

    def advise(self, requests: Requests, row: int, cost: Cost) -> Advice | None:
        if requests.key.site.space == "shared":
            paddings = self._iter_paddings(requests, requests.offsets[row : row + 1], cost)
            return min(paddings, key=lambda padding: (padding.cost, padding.bytes / padding.row), default=None)
        return _realigned(requests, requests.offsets[row : row + 1], cost) or self._swapped_axes(requests, row, cost)

    def _of_array(self, array: Array) -> list[Requests]:
        return [each for key, each in self._recording.requests.items() if key.site.array == array and each.counts.size]

    def _iter_paddings(self, requests: Requests, offsets: Table, cost: Cost) -> Iterator[Padding]:
        """Padding keeps the alignment of the array's widest access, or ptxas could no longer use that width."""
        array = requests.key.site.array
        if not array.name:
            return
        widest = max(BANK_WIDTH, *(other.key.site.bytes for other in self._of_array(array)))
        step, _, jump = spacing_of(offsets[0].tolist()) or (0, 0, None)
        strides = [size for size in (abs(step), abs(jump or 0)) if size >= 2 * SECTOR and size % widest == 0]
        rows = [array.row_bytes] if array.row_bytes else dict.fromkeys([*strides, PERIOD])
        for row in (row for row in rows if row % widest == 0):
            for size in (widest, 2 * widest):
                after = requests.costs_at(_padded(offsets, row, size)).of(0)
                if not after or after.actual >= cost.actual:
                    continue
                if self._total_padded(array, row, size) < self._total_padded(array, row, 0):
                    yield Padding(after.actual, row, size, bool(array.row_bytes))

    def _total_with_padding(self, array: Array, row: int, size: int) -> int:
        return sum(requests.total(_padded(requests.offsets, row, size)) for requests in self._of_array(array))

    def _swapped_axes(self, requests: Requests, row: int, cost: Cost) -> SwappedAxes | None:
        if min(self._recording.simulation.launch.block[:2]) == 1:
            return None
        before, after = self._both_ways
        swapped = after.get(requests.key)
        own = swapped.costs.actual[swapped.lanes == requests.lanes[row]] if swapped else []
        if not len(own) or max(own) >= cost.actual or _count(before.values()) != _count(after.values()):
            return None
        return SwappedAxes(int(max(own))) if _total(after.values()) < _total(before.values()) else None

    @cached_property
    def _both_ways(self) -> tuple[dict[Key, Requests], dict[Key, Requests]]:
        recording, launch = self._recording, self._recording.simulation.launch
        return recording.variant(launch, [self._block]), recording.variant(
            replace(launch, is_y_fastest=True), [self._block]
        )


def _realigned(requests: Requests, offsets: Table, cost: Cost) -> Realigned | None:
    is_active = offsets != INACTIVE
    excess = int(offsets[is_active].min()) % SECTOR
    after = requests.costs_at(np.where(is_active, offsets - excess, INACTIVE)).of(0)
    return Realigned(after.actual, excess) if after and after.actual == cost.ideal else None


def _padded(offsets: Table, row: int, size: int) -> Table:
    return np.where(offsets == INACTIVE, INACTIVE, offsets + offsets // row * size)


def _count(all_requests: Iterable[Requests]) -> int:
    return sum(int(requests.counts.sum()) for requests in all_requests)


def _total(all_requests: Iterable[Requests]) -> int:
    return sum(requests.total() for requests in all_requests if not requests.key.unknown)
