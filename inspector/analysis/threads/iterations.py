"""What each iteration of a short loop does in the first block: active threads, divergent warps and bank conflicts.

Such a loop is usually fully unrolled, so its iterations are told apart by the lines that the block executes.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import Literal, NamedTuple

import numpy as np

from inspector.analysis.accesses.costs import INACTIVE, costs_of
from inspector.analysis.accesses.rules import rule_of
from inspector.analysis.simulation.launches import Simulation
from inspector.analysis.threads.counters import counter_values
from inspector.analysis.threads.divergence import Path, Split
from inspector.ir.operations import source_lines
from inspector.model.architecture import WARP_SIZE
from inspector.model.source import Location, SourceLoop
from inspector.sim.events import Access, Event, Observer
from inspector.sim.launch import Budget
from inspector.sim.values import Indexes, Tainted, Value, spread

_MOST_ITERATIONS = 16
_MOST_LOOPS = 2
_BUDGET = Budget(60_000)


class Iteration(NamedTuple):
    value: int | None  # of the loop's variable
    active: tuple[int, ...]  # the threads that make the iteration's conditional accesses
    divergent_warps: int
    bank_conflict: int | None  # the worst, as its number of ways. None without a shared access of known cost


class LoopIterations(NamedTuple):
    at: Location
    variable: str | None
    iterations: list[Iteration]


class _Step(NamedTuple):
    kind: Literal["access", "branch", "barrier", "unknown"]
    path: Path
    event: Event
    taken: Value | None = None


class _Trace(Observer):
    def __init__(self, files: frozenset[str]) -> None:
        self._files = files
        self.steps: list[_Step] = []

    def on_access(self, access: Access) -> None:
        if access.space in ("global", "shared"):
            self._add(_Step("access", (), access))

    def on_branch(self, event: Event, taken: Value) -> None:
        self._add(_Step("unknown" if isinstance(taken, Tainted) else "branch", (), event, taken))

    def on_barrier(self, arrivals: Sequence[Event], is_whole_block: bool) -> None:
        self._add(_Step("barrier", (), arrivals[0]))

    def _add(self, step: _Step) -> None:
        path = source_lines(step.event.operation, step.event.callers, self._files)
        self.steps.append(step._replace(kind="unknown" if step.event.doubt else step.kind, path=path))


def find_iterations(simulation: Simulation, splits: Sequence[Split]) -> list[LoopIterations]:
    """For the loops in whose body warps diverge."""
    inspection = simulation.session.inspection
    loops: dict[SourceLoop, Location] = {}
    for split in (split for split in splits if split.ways):
        around = [loop for at in split.path for loop in reversed(inspection.source_loops or ()) if loop.holds(at)]
        if around and not any(map(around[0].tests_on, split.path)):
            loops.setdefault(around[0], split.path[0])
    if not loops:
        return []
    trace = _Trace(inspection.user_files)
    is_complete = not simulation.run([trace], [0], budget=_BUDGET).stop
    found = (_of_loop(simulation, loop, at, trace.steps, is_complete) for loop, at in loops.items())
    return list(filter(None, found))[:_MOST_LOOPS]


def _of_loop(
    simulation: Simulation, loop: SourceLoop, branch_at: Location, trace: list[_Step], is_complete: bool
) -> LoopIterations | None:
    def is_inside(step: _Step) -> bool:
        return any(map(loop.holds, step.path))

    # The compiler moves branches about, so only an access or a barrier shows that the loop has ended.
    rest = list(dropwhile(lambda step: not is_inside(step), trace))
    first_run = list(takewhile(lambda step: is_inside(step) or step.kind in ("branch", "unknown"), rest))
    steps = [step for step in first_run if is_inside(step)]
    if any(step.kind == "unknown" for step in steps) or (len(first_run) == len(rest) and not is_complete):
        return None
    steps = [step for step in steps if step.kind != "branch" or not any(map(loop.tests_on, step.path))]
    groups = list(_iter_groups(steps, branch_at))
    variable, values = counter_values(loop.header, _known_names(simulation), _MOST_ITERATIONS) or (None, [])
    is_counted = len(values) == len(groups)
    if not 1 < len(groups) <= _MOST_ITERATIONS or not (is_counted or (not values and _barriers(steps))):
        return None
    iterations = [_iteration(group, values[n] if is_counted else None) for n, group in enumerate(groups)]
    return LoopIterations(loop.at, variable, iterations)


def _barriers(steps: list[_Step]) -> list[Path]:
    return list(dict.fromkeys(step.path for step in steps if step.kind == "barrier"))


def _iter_groups(steps: list[_Step], branch_at: Location) -> Iterator[list[_Step]]:
    """An iteration ends at the loop's last barrier. It starts at a barrier that comes first, or else at the branch."""
    barriers, group = _barriers(steps), list[_Step]()
    ends_at_barrier = bool(barriers) and steps[0].kind != "barrier"
    for step in steps:
        if ends_at_barrier:
            is_boundary = bool(group) and group[-1].kind == "barrier" and group[-1].path == barriers[-1]
        elif barriers:
            is_boundary = step.kind == "barrier" and step.path == barriers[0]
        else:
            is_boundary = step.kind == "branch" and step.path[0] == branch_at
        if is_boundary and group:
            yield group
            group = []
        group.append(step)
    if group:
        yield group


def _known_names(simulation: Simulation) -> dict[str, int]:
    launch = simulation.concrete
    sizes = {f"blockDim.{axis}": size for axis, size in zip("xyz", launch.block, strict=True)}
    numbers = {each.name: each.value for each in launch.arguments if isinstance(each.value, int)}
    return {"warpSize": WARP_SIZE, **sizes, **numbers}


def _iteration(steps: list[_Step], value: int | None) -> Iteration:
    accesses = [step.event for step in steps if isinstance(step.event, Access)]
    whole = max(step.event.threads.size for step in steps)
    partial = (access.threads for access in accesses if access.threads.size < whole)
    active = next(partial, accesses[0].threads if accesses else np.zeros(0, np.intp))
    warps = {warp for step in steps if step.kind == "branch" for warp in _diverging_warps(step).tolist()}
    conflicts = [_ways(access) for access in accesses if access.space == "shared"]
    return Iteration(
        value, tuple(active.tolist()), len(warps), max(conflicts) if conflicts and all(conflicts) else None
    )


def _diverging_warps(step: _Step) -> Indexes:
    assert step.taken is not None and not isinstance(step.taken, Tainted)
    warps = step.event.threads // WARP_SIZE
    taken = spread(step.taken, warps.size)
    return np.intersect1d(warps[taken], warps[~taken])


def _ways(access: Access) -> int:
    """0 if no rule gives the cost."""
    table = np.full(access.layout.size, INACTIVE)
    table[access.threads] = access.offsets
    rows = table.reshape(-1, WARP_SIZE)[np.unique(access.threads // WARP_SIZE)]
    actual, ideal = costs_of(rule_of(access), rows, access.size)
    return int((-(-actual // ideal)).max()) if actual.all() else 0
