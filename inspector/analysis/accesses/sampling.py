"""Follows a few warps of a launch, and gathers their distinct requests."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from inspector.analysis.accesses.arrays import NAMELESS, Arrays
from inspector.analysis.accesses.costs import PERIOD
from inspector.analysis.accesses.requests import Request, Site, Space, Unknown
from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.threads.places import source_line
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget, Dim3, Launch
from inspector.ir.evaluator.trace import Access, Doubt, Trace
from inspector.ir.evaluator.values import (
    ARGUMENT,
    DATA,
    FULL_MASK,
    SKIPPED,
    WARP_SIZE,
    depends_on,
    lanes_of,
    unknown_among,
)
from inspector.ir.operations import Operation
from inspector.lift.mix import work_of
from inspector.model.source import Location

_SPACES: dict[str | None, Space] = {"global": "global", "shared": "shared", None: "generic"}
_ACCESSING = {"global_load", "global_store", "shared_load", "shared_store", "atomic"}
_REASONS: tuple[tuple[int, Unknown], ...] = ((DATA, "data"), (ARGUMENT, "argument"), (SKIPPED, "turns"))
_FEWEST_TURNS = 2


class Effort(NamedTuple):
    warps: int  # more are followed while some line's accesses have not been reached
    turns: int  # of each loop
    steps: int  # after which no further warp is begun
    longest: int  # steps for one warp


THOROUGH = Effort(warps=8, turns=8, steps=20_000, longest=40_000)
QUICK = Effort(warps=3, turns=_FEWEST_TURNS, steps=200, longest=3_000)


class Warp(NamedTuple):
    block: Dim3
    number: int


class Sample:
    """Of one launch."""

    def __init__(
        self,
        evaluator: Evaluator,
        launch: Launch,
        concrete: ConcreteLaunch,
        arrays: Arrays,
        user_files: frozenset[str],
        effort: Effort,
    ) -> None:
        self.evaluator, self.launch, self.concrete, self._arrays = evaluator, launch, concrete, arrays
        self._user_files, self._effort = user_files, effort
        self.counts: Counter[Request] = Counter()  # in the order in which they were first made
        self.warps: dict[Request, Warp] = {}  # that first made each
        self.first: list[Request] = []  # all of the first warp's, in order
        self.stopped: str | None = None
        self.steps = 0
        self._turns = effort.turns
        self._like: dict[object, Request] = {}
        self._place_of = cache(self._find_place)
        operations = evaluator.function(concrete.symbol).operations
        self.unreached = {self._place_of(o) for o in operations if work_of(o) in _ACCESSING and not _is_padding(o)}
        self._follow()

    def _find_place(self, operation: Operation, callers: tuple[Operation, ...] = ()) -> Location | None:
        """Where no line is the user's, the outermost one."""
        outermost = next(iter(callers), operation).instruction.origin[-1:]
        return source_line(operation, callers, self._user_files) or next((frame.at for frame in outermost), None)

    def variant(self, launch: Launch, warp: Warp) -> list[Request]:
        """One warp's requests under another launch."""
        trace = self._run(launch, warp, self._turns, self._effort.longest // 4)
        return [] if trace.stopped else list(self._iter_requests(trace))

    def _follow(self) -> None:
        effort = self._effort
        for number, warp in enumerate(dict.fromkeys(_iter_warps(self.launch))):
            if self.steps > effort.steps or (number >= effort.warps and not self.unreached):
                break
            trace = (
                self._run(self.launch, warp, self._turns, effort.longest // 8) if self._turns > _FEWEST_TURNS else None
            )
            if not trace or trace.stopped:
                self._turns = _FEWEST_TURNS
                trace = self._run(self.launch, warp, self._turns, effort.longest)
            requests = self._take(trace, warp)
            self.first = self.first or requests
            if trace.stopped:
                self.stopped = trace.stopped
                break
        self._follow_all_turns()

    def _follow_all_turns(self) -> None:
        """What comes after a loop may depend on how it ends."""
        known = {request.site[:3] for request in self.counts if request.unknown != "turns"}
        if (lost := next((r for r in self.counts if r.site[:3] not in known), None)) and not self.stopped:
            trace = self._run(self.launch, self.warps[lost], None, self._effort.longest)
            if not trace.stopped:
                self.counts = Counter({r: count for r, count in self.counts.items() if r.unknown != "turns"})
                self._take(trace, self.warps[lost])

    def _run(self, launch: Launch, warp: Warp, turns: int | None, steps: int) -> Trace:
        threads = range(WARP_SIZE * warp.number, min(WARP_SIZE * (warp.number + 1), launch.block_size))
        trace = self.evaluator.run(self.concrete.symbol, launch, warp.block, threads, Budget(steps, turns=turns))
        self.steps += trace.steps
        return trace

    def _take(self, trace: Trace, warp: Warp) -> list[Request]:
        requests = list(self._iter_requests(trace))
        for request in requests:
            self.warps.setdefault(like := self._first_like(request), warp)
            self.counts[like] += 1
            self.unreached.discard(request.site.at)
        return requests

    def _first_like(self, request: Request) -> Request:
        """Rows of shared arrays matter to padding, so only global requests are folded."""
        if request.site.space != "global" or not request.lanes:
            return request
        start = next(place for place in request.places if place is not None) // PERIOD * PERIOD
        moved = tuple(place if place is None else place - start for place in request.places)
        return self._like.setdefault((request.site, request.operation, moved, request.unknown), request)

    def _iter_requests(self, trace: Trace) -> Iterator[Request]:
        return (self._request(access, _SPACES[access.space]) for access in trace.accesses if access.space in _SPACES)

    def _request(self, access: Access, space: Space) -> Request:
        lanes, at = lanes_of(access.mask), self._place_of(access.operation, access.callers)
        bases = [access.base] * WARP_SIZE if isinstance(access.base, int) else access.base
        active = bases if access.mask == FULL_MASK else [bases[lane] for lane in lanes]
        if min(active) < 0:
            reason = _reason(unknown_among(active) & (access.cause if depends_on(access.cause, SKIPPED) else -1))
            return Request(Site(at, space, access.kind, access.size, NAMELESS), access.operation, (), reason)
        first = access.address(lanes[0])
        array, start = self._arrays.locate(self.evaluator.addresses, first, self.concrete)
        if space == "shared":  # its arithmetic wraps at 32 bits
            places = [(base + access.offset & 0xFFFFFFFF) - start for base in bases]
        else:
            places = [base + access.offset - start for base in bases]
        taken = (
            places if access.mask == FULL_MASK else [p if access.mask >> n & 1 else None for n, p in enumerate(places)]
        )
        unknown: Unknown | None = None
        if access.doubt and depends_on(access.cause, SKIPPED):
            unknown = "turns"
        elif access.doubt == Doubt.WHICH and len(lanes) > 1:
            unknown = "lanes"
        return Request(Site(at, space, access.kind, access.size, array), access.operation, tuple(taken), unknown)


def _is_padding(operation: Operation) -> bool:
    """ptxas puts loads that never run before an asynchronous copy."""
    return operation.instruction.guard == "!PT"


def _reason(unknown: int) -> Unknown:
    return next((name for reason, name in _REASONS if depends_on(unknown, reason)), "computation")


def _iter_warps(launch: Launch) -> Iterator[Warp]:
    """The most telling first: a block in the middle of the grid meets no edge."""
    count = -(-launch.block_size // WARP_SIZE)
    x, y, z = launch.grid
    first, middle, last = (0, 0, 0), ((x - 1) // 2, (y - 1) // 2, (z - 1) // 2), (x - 1, y - 1, z - 1)
    second = (min(1, x - 1), min(1, y - 1), min(1, z - 1))
    yield from (Warp(first, 0), Warp(second, min(1, count - 1)), Warp(middle, count // 2), Warp(first, count - 1))
    yield from (Warp(first, index) for index in islice(range(count), 4))
    yield from (Warp(middle, 0), Warp(last, 0), Warp(last, count - 1))
    yield from (Warp(first, index) for index in range(count))
