"""The search for a thread that reads or writes outside its array.

It tries the threads that are likeliest to: the first and last warps, the grid's corners, and the threads on each side
of a guard, which it finds by halving. What it finds is certain. To find nothing proves nothing.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.threads.places import Thread, extents, is_certain
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget, Launch, Pointer
from inspector.ir.evaluator.memory import Region
from inspector.ir.evaluator.trace import Access, Trace
from inspector.ir.evaluator.values import WARP_SIZE, lanes_of, spread
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Special

_MOST_EDGES = 8  # along one axis
_GLANCE = Budget(steps=1_500, turns=6)
_TO_THE_END = Budget(steps=6_000)

_Work = Counter[tuple[Operation, bool]]  # a thread's accesses, by whether they lie outside


class Overrun(NamedTuple):
    thread: Thread
    access: Access
    region: Region
    argument: int | None  # the one that points to the region
    offset: int
    size: int  # of the region

    @property
    def distance(self) -> int:
        return -self.offset if self.offset < 0 else self.offset + self.access.size - self.size


def can_be_searched(launch: ConcreteLaunch, code: Function) -> bool:
    """Nothing that was picked may count. Of a grid that was, only the first block is sure to exist."""
    reads_grid = any(isinstance(s, Special) and "%nctaid" in s.name for o in code.operations for s in o.sources)
    return launch.block_origin != "picked" and not (launch.grid_origin == "picked" and reads_grid)


class Search:
    def __init__(self, evaluator: Evaluator, launch: ConcreteLaunch, steps: int) -> None:
        self.evaluator, self.launch, self.steps = evaluator, launch, steps
        self.extents = list(launch.block) if launch.grid_origin == "picked" else extents(launch)
        self.found: dict[Operation, Overrun] = {}
        self._pointers: dict[str, int] = {}
        arguments = list(self._iter_arguments())
        self._input = Launch(launch.grid, launch.block, arguments, self._dynamic_bytes, may_overlap=True)
        self._work = cache(self._find_work)
        self._glances: dict[tuple[int, ...], Trace] = {}

    def run(self) -> list[Overrun]:
        """For each instruction, the overrun nearest to its array."""
        first, last = (0, 0, 0), tuple(extent - 1 for extent in self.extents)
        ends = [Thread.at(place, self.launch) for place in (first, last)]
        # A block's first thread often writes its result, by the block's index.
        for block, start in dict.fromkeys((b, n - n % WARP_SIZE) for b, n in (*ends, (ends[1].block, 0))):
            self._follow(block, range(start, min(start + WARP_SIZE, self.launch.threads)), _GLANCE)
        middle = [extent // 2 for extent in self.extents]
        centre = max((middle, list(first)), key=lambda place: len(self._glance(tuple(place)).accesses))
        edges = [self._edges(axis, centre) for axis in range(3)]
        places = sorted(product(*edges), key=lambda place: -len(self._glance(place).accesses))
        busiest = [place for place in places if self._work(place) == self._work(places[0])]
        for place in dict.fromkeys((busiest[-1], busiest[0])):
            if self._glance(place).cut_short:
                block, number = Thread.at(place, self.launch)
                self._follow(block, [number], _TO_THE_END)
        return list(self.found.values())

    @property
    def _dynamic_bytes(self) -> int | None:
        return None if self.launch.shared_origin == "picked" else self.launch.shared_bytes

    def _iter_arguments(self) -> Iterator[int | Pointer | None]:
        """A pointer from elsewhere stays unknown: it may be null, or the same as another."""
        written = self.launch.site.arguments if self.launch.site else ()
        for index, argument in enumerate(self.launch.arguments):
            if argument.allocation:
                self._pointers.setdefault(written[index], index)
                yield Pointer(written[index], argument.offset or 0)
            else:
                yield argument.known_integer

    def _edges(self, axis: int, centre: list[int]) -> list[int]:
        """The ends of the axis, and the places between which the work of a thread changes."""

        def work(position: int) -> _Work:
            return self._work((*centre[:axis], position, *centre[axis + 1 :]))

        last = self.extents[axis] - 1
        edges, pending = {0, last}, list(pairwise(sorted({0, centre[axis], last})))
        while pending and len(edges) < _MOST_EDGES and self.steps > 0:
            low, high = pending.pop()
            if work(low) != work(high) and high - low == 1:
                edges |= {low, high}
            elif work(low) != work(high):
                pending += [((low + high) // 2, high), (low, (low + high) // 2)]
        return sorted(edges)

    def _find_work(self, place: tuple[int, ...]) -> _Work:
        accesses = self._glance(place).accesses
        block, number = Thread.at(place, self.launch)
        is_outside = (is_certain(a) and self._overrun(Thread(block, number), a) is not None for a in accesses)
        return Counter(zip((access.operation for access in accesses), is_outside, strict=True))

    def _glance(self, place: tuple[int, ...]) -> Trace:
        if place not in self._glances:
            block, number = Thread.at(place, self.launch)
            self._glances[place] = self._follow(block, [number], _GLANCE)
        return self._glances[place]

    def _follow(self, block: tuple[int, int, int], threads: Iterable[int], budget: Budget) -> Trace:
        if self.steps <= 0:
            return Trace()
        trace = self.evaluator.run(self.launch.symbol, self._input, block, threads, budget)
        self.steps -= trace.steps
        for access in filter(is_certain, trace.accesses):
            for lane in () if self._has_both_ends_inside(block, access) else lanes_of(access.mask):
                if overrun := self._overrun(Thread(block, WARP_SIZE * access.warp + lane), access):
                    known = self.found.get(access.operation, overrun)
                    self.found[access.operation] = min(known, overrun, key=lambda each: each.distance)
        return trace

    def _has_both_ends_inside(self, block: tuple[int, int, int], access: Access) -> bool:
        """Of one array. Then so is every lane between them."""
        lanes, base = lanes_of(access.mask), spread(access.base)
        ends = min(lanes, key=base.__getitem__), max(lanes, key=base.__getitem__)
        low, high = (self.evaluator.addresses.locate(access.address(lane))[0] for lane in ends)
        return low is not None and low is high and not any(self._overrun(Thread(block, n), access) for n in ends)

    def _overrun(self, thread: Thread, access: Access) -> Overrun | None:
        address = access.address(thread.number % WARP_SIZE)
        region, offset = self.evaluator.addresses.locate(address) if address >= 0 else (None, 0)
        if region is None or region.space != access.space or region.space not in ("global", "shared", "const"):
            return None
        argument = None if region.variable else self._pointers.get(region.name)
        allocation = None if argument is None else self.launch.arguments[argument].allocation
        size = allocation.bytes if allocation else region.variable.size if region.variable else None
        if size is None and region.space == "shared":
            size = self._dynamic_bytes
        is_inside = size is None or 0 <= offset <= size - access.size
        return None if size is None or is_inside else Overrun(thread, access, region, argument, offset, size)
