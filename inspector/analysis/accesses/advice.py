"""Changes that would make a request cheaper. Each is evaluated on this request and on the others that it affects."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

import numpy as np
from msgspec.structs import replace

from inspector.analysis.accesses.causes import spacing_of
from inspector.analysis.accesses.costs import BANK_WIDTH, INACTIVE, PERIOD, SECTOR, Cost, shifted
from inspector.analysis.accesses.recording import Change, Key, Recording, Requests
from inspector.analysis.accesses.records import Advice, Array, Padding, Realigned, SwappedAxes, Swizzle

_SWIZZLED_ROWS = (128, 256, 512, 1024, 2048, 4096)  # bytes
_WASTEFUL_SHARE = 1 / 16
_MOST_STATIC_BYTES = 48 << 10


class Adviser:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._helps_array = cache(self._lowers_total)

    def advise(self, requests: Requests, row: int, cost: Cost) -> Advice | None:
        if requests.key.site.space == "shared":
            paddings = self._iter_paddings(requests, row, cost)
            return min(paddings, key=lambda padding: (padding.cost, padding.bytes / padding.row), default=None)
        return _realigned(requests, row, cost) or self._swapped_axes(requests, row, cost)

    def swizzle(self, requests: Requests, row: int, cost: Cost, advice: Advice | None) -> Swizzle | None:
        """Only where padding does not remove the conflict, or takes much memory."""
        array = requests.key.site.array
        if requests.key.site.space != "shared" or not array.name:
            return None
        if isinstance(advice, Padding) and advice.cost == cost.ideal and not self._is_wasteful(advice):
            return None
        chunk, limit, found = self._widest(array), advice.cost if advice else cost.actual - 1, []
        for length in _SWIZZLED_ROWS:
            for chunks in (count for count in (2, 4, 8, 16, 32) if count * chunk <= PERIOD):
                after = requests.cost_after(row, _swizzling(length, chunk, chunks))
                if after and after.actual <= limit:
                    found.append(Swizzle(after.actual, length, chunk, chunks))
        found.sort(key=lambda swizzle: (swizzle.cost, swizzle.chunks))
        return next((s for s in found if self._helps_array(array, _swizzling(s.row, s.chunk, s.chunks))), None)

    def _of_array(self, array: Array) -> list[Requests]:
        return [each for key, each in self._recording.requests.items() if key.site.array == array and key.has_addresses]

    def _widest(self, array: Array) -> int:
        """A new layout must keep the alignment of the widest access, or ptxas could no longer use that width."""
        return max(BANK_WIDTH, *(other.key.site.bytes for other in self._of_array(array)))

    def _lowers_total(self, array: Array, change: Change) -> bool:
        return sum(requests.total(change) - requests.total() for requests in self._of_array(array)) < 0

    def _is_wasteful(self, padding: Padding) -> bool:
        share, static_bytes = padding.bytes / padding.row, self._recording.simulation.kernel.shared_bytes or 0
        return share >= _WASTEFUL_SHARE or static_bytes * (1 + share) > _MOST_STATIC_BYTES

    def _iter_paddings(self, requests: Requests, row: int, cost: Cost) -> Iterator[Padding]:
        array = requests.key.site.array
        if not array.name:
            return
        widest = self._widest(array)
        step, _, jump = spacing_of(requests.offsets[row].tolist()) or (0, 0, None)
        strides = [size for size in (abs(step), abs(jump or 0)) if size >= 2 * SECTOR and size % widest == 0]
        lengths = [array.row_bytes] if array.row_bytes else dict.fromkeys([*strides, PERIOD])
        for length in (length for length in lengths if length % widest == 0):
            for size in (widest, 2 * widest):
                after = requests.cost_after(row, change := _padding(length, size))
                if after and after.actual < cost.actual and self._helps_array(array, change):
                    yield Padding(after.actual, length, size, bool(array.row_bytes))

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
        return recording.variant(launch), recording.variant(replace(launch, is_y_fastest=True))


def _realigned(requests: Requests, row: int, cost: Cost) -> Realigned | None:
    offsets = requests.offsets[row]
    excess = int(offsets[offsets != INACTIVE].min()) % SECTOR
    after = requests.cost_after(row, lambda table: shifted(table, -excess))
    return Realigned(after.actual, excess) if after and after.actual == cost.ideal else None


@cache
def _padding(row: int, size: int) -> Change:
    return lambda offsets: shifted(offsets, offsets // row * size)


@cache
def _swizzling(row: int, chunk: int, chunks: int) -> Change:
    return lambda offsets: np.where(offsets == INACTIVE, INACTIVE, offsets ^ (offsets // row % chunks * chunk))


def _count(all_requests: Iterable[Requests]) -> int:
    return sum(int(requests.counts.sum()) for requests in all_requests)


def _total(all_requests: Iterable[Requests]) -> float:
    return sum(requests.total() for requests in all_requests if not requests.key.unknown)
