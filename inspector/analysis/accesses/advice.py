"""Changes that would make a request cheaper. Each is evaluated, on this request and on the others that it touches."""

from collections.abc import Iterable, Iterator
from functools import cache

from inspector.analysis.accesses.causes import spacing_of
from inspector.analysis.accesses.costs import BANK_WIDTH, PERIOD, SECTOR, Cost
from inspector.analysis.accesses.requests import Request
from inspector.analysis.accesses.sampling import Sample, Warp
from inspector.model.record import Record


class Padding(Record):
    """`bytes` after every `row` bytes of a shared array."""

    cost: int
    row: int
    bytes: int
    is_declared: bool  # the array has such rows


class SwappedAxes(Record):
    """`threadIdx.x` and `threadIdx.y` change roles."""

    cost: int


class Realigned(Record):
    cost: int
    offset: int  # how far into a sector it starts now


Advice = Padding | SwappedAxes | Realigned


class Adviser:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._both_ways = cache(self._follow_both_ways)
        self._total_padded = cache(self._total_with_padding)

    def advise(self, request: Request, cost: Cost) -> Advice | None:
        if request.site.space == "shared":
            return min(self._iter_paddings(request, cost), key=lambda p: (p.cost, p.bytes / p.row), default=None)
        return self._realigned(request, cost) or self._swapped_axes(request, cost)

    def _iter_paddings(self, request: Request, cost: Cost) -> Iterator[Padding]:
        """Padding keeps the alignment of the array's widest access, or ptxas would no longer make that one."""
        array = request.site.array
        if not array.name:
            return
        widest = max(BANK_WIDTH, *(other.site.bytes for other in self._sample.counts if other.site.array == array))
        step, _, jump = spacing_of(request.places) or (0, 0, None)
        strides = [size for size in (abs(step), abs(jump or 0)) if size >= 2 * SECTOR and size % widest == 0]
        for row in [array.row_bytes] if array.row_bytes else dict.fromkeys([*strides, PERIOD]):
            for size in (widest, 2 * widest) if row % widest == 0 else ():
                after = request.cost_at(_padded(request, row, size))
                if after and after.actual < cost.actual and self._helps_array(array.name, row, size):
                    yield Padding(after.actual, row, size, bool(array.row_bytes))

    def _helps_array(self, name: str, row: int, size: int) -> bool:
        return self._total_padded(name, row, size) < self._total_padded(name, row, 0)

    def _total_with_padding(self, name: str, row: int, size: int) -> int:
        own = ((r, count) for r, count in self._sample.counts.items() if r.site.array.name == name and r.lanes)
        return sum(count * cost.actual for r, count in own if (cost := r.cost_at(_padded(r, row, size))))

    def _realigned(self, request: Request, cost: Cost) -> Realigned | None:
        offset = min(place for place in request.places if place is not None) % SECTOR
        after = request.cost_at([place if place is None else place - offset for place in request.places])
        return Realigned(after.actual, offset) if after and after.actual == cost.ideal else None

    def _swapped_axes(self, request: Request, cost: Cost) -> SwappedAxes | None:
        if min(self._sample.launch.block[:2]) == 1:
            return None
        before, after = self._both_ways(self._sample.warps[request])
        own = list(_iter_costs(r for r in after if r.site == request.site and r.lanes == request.lanes))
        is_better = own and max(own) < cost.actual and sum(_iter_costs(after)) < sum(_iter_costs(before))
        return SwappedAxes(max(own)) if is_better and len(before) == len(after) else None

    def _follow_both_ways(self, warp: Warp) -> tuple[list[Request], list[Request]]:
        launch = self._sample.launch
        return self._sample.variant(launch, warp), self._sample.variant(launch._replace(is_y_first=True), warp)


def _padded(request: Request, row: int, size: int) -> list[int | None]:
    return [place if place is None else place + place // row * size for place in request.places]


def _iter_costs(requests: Iterable[Request]) -> Iterator[int]:
    return (cost.actual for r in requests if not r.unknown and (cost := r.cost_at(r.places)))
