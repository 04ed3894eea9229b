"""Finds the change that removes a race, by replaying its block with barriers added."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from inspector.analysis.checks.branches import DivergentLines
from inspector.analysis.checks.launch import CheckedLaunch
from inspector.ir.effects import Load, Store
from inspector.ir.operations import Operation
from inspector.model.device_findings import RaceFix
from inspector.model.source import Location
from inspector.sim.events import Access, Event
from inspector.sim.observers.check import AccessWitness
from inspector.sim.observers.races import RaceCheck, RacingPair
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes

Side = tuple[tuple[Location, ...], bool]  # an access's lines, and whether it is a load
Sides = frozenset[Side]


def side_of(checked: CheckedLaunch, access: AccessWitness | Access) -> Side:
    return checked.path(access), access.kind == "load"


def sides_of(checked: CheckedLaunch, race: RacingPair) -> Sides:
    return frozenset((side_of(checked, race.first), side_of(checked, race.second)))


class _Barrier(NamedTuple):
    fix: RaceFix
    before: Side
    is_certain: bool = False  # it stands between the two accesses wherever the compiler has moved them


class _WithBarriers(RaceCheck):
    """Watches one block as if it had more barriers. Each stands where the whole block last ran together."""

    def __init__(self, checked: CheckedLaunch, barriers: Sequence[_Barrier]) -> None:
        super().__init__()
        self._checked, self._barriers = checked, {barrier.before: barrier for barrier in barriers}
        self._alive, self._converged = checked.launch.block_size, 0

    def on_exit(self, layout: ThreadLayout, threads: Indexes) -> None:
        super().on_exit(layout, threads)
        self._alive -= threads.size

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        if event.threads.size == self._alive:
            self._converged = self.now

    def on_access(self, access: Access) -> None:
        self.on_execute(access, (), 1)
        if barrier := self._barriers.get(side_of(self._checked, access)):
            time = self.now if barrier.is_certain else self._converged
            self.order_before(access.layout, time, within_warps=barrier.fix.kind == "warp")
        super().on_access(access)


class RaceFixer:
    def __init__(self, checked: CheckedLaunch, race: RacingPair) -> None:
        self._checked, self._race = checked, race

    def fix(self) -> tuple[tuple[RaceFix, ...], set[Sides]]:
        """The changes, if any were confirmed, and the races that they remove."""
        race, own = self._race, sides_of(self._checked, self._race)
        if self._is_update(race.first) and self._is_update(race.second):
            return (RaceFix("atomic"),), {own}
        if race.first.thread.block != race.second.thread.block or race.is_in_flight:
            return (), set()
        if race.is_conditional:  # the replay cannot see the accesses that the compiler moved into the branch
            return (), set()
        unfixed = self._races_with(()) or set()
        for barriers in self._iter_candidates() if own in unfixed else ():
            remaining = self._races_with(barriers)
            if remaining is None:
                break
            if own not in remaining:
                return tuple(dict.fromkeys(barrier.fix for barrier in barriers)), unfixed - remaining
        return (), set()

    def _is_update(self, access: AccessWitness) -> bool:
        """Whether its line loads and stores this address, as `*sum += x` does. Two atomics never race."""
        checked, operation = self._checked, access.operation
        function, lines = checked.function, checked.lines_of(operation)
        same_line = (each for each in function.operations if checked.lines_of(each) == lines)
        effects = [function.semantics(each).effect for each in same_line if each.sources[:1] == operation.sources[:1]]
        return {Load, Store} <= set(map(type, effects)) and lines == checked.lines_of(self._race.second.operation)

    def _races_with(self, barriers: Sequence[_Barrier]) -> set[Sides] | None:
        check = _WithBarriers(self._checked, barriers)
        if not self._checked.replay([check], [self._race.second.thread]):
            return None
        return {sides_of(self._checked, race) for race in check.found.values() if isinstance(race, RacingPair)}

    def _iter_candidates(self) -> Iterator[Sequence[_Barrier]]:
        """The simplest come first. A loop may need a barrier in each direction."""
        first, second = self._race.first, self._race.second
        pairs = ((first, second), (second, first))
        forward, backward = (self._between(*pair) for pair in pairs)
        yield from filter(None, (forward, backward))
        if forward and backward:
            yield forward + backward
        if self._race.is_within_warp:
            yield self._before_both(RaceFix("warp"))
        for (load, store), others in zip(pairs, (backward, forward), strict=True):
            is_in_order = self._checked.path(load)[::-1] <= self._checked.path(store)[::-1]
            if (load.kind, store.kind) == ("load", "store") and is_in_order:
                split = [_Barrier(RaceFix("split"), side_of(self._checked, store), is_certain=True)]
                yield from (split, split + others)

    def _before_both(self, fix: RaceFix) -> list[_Barrier]:
        accesses = (self._race.first, self._race.second)
        return [_Barrier(fix, side_of(self._checked, access), is_certain=True) for access in accesses]

    @cached_property
    def _divergent(self) -> DivergentLines:
        return DivergentLines(self._checked, self._race.second.thread)

    def _between(self, earlier: AccessWitness, later: AccessWitness) -> list[_Barrier]:
        """The place in the source, if there is one, that the whole block passes on its way from one to the other."""
        ours, theirs = self._checked.nesting(earlier), self._checked.nesting(later)
        depth = next((n for n, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), None)
        common = ours[:depth]
        uniform = common[: self._divergent.uniform_depth(common)]
        fix = None
        if depth is None and any(statement.shares_line for _, statement in ours[-2:]):
            fix = RaceFix("between", self._checked.line(later))
        elif depth is None and (earlier.kind, later.kind) == ("load", "store"):
            return []
        elif depth is not None and ours[depth][1].lines[0] < theirs[depth][1].lines[0]:
            (_, before), (file, after) = ours[depth], theirs[depth]
            if uniform == common and before.block == after.block and after.follows:
                fix = RaceFix("after", Location(file, after.follows))
                if not any(statement.is_loop for _, statement in common):
                    return self._before_both(fix)
        loops = [Location(file, statement.lines[0]) for file, statement in uniform if statement.is_loop]
        fix = fix or (RaceFix("loop_end", loops[-1]) if loops else None)
        return [_Barrier(fix, side_of(self._checked, later))] if fix else []
