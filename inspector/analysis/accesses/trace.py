"""Logs what each warp issues and accesses. A simulated loop iteration also counts for the skipped ones beside it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from inspector.analysis.accesses.costs import INACTIVE, Rule, Table, shifted
from inspector.analysis.accesses.records import NAMELESS, Array, UnknownCost
from inspector.analysis.accesses.rules import copy_rule, rule_of
from inspector.ir.effects import AsyncCopy, Space
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.lift.mix import FLOATING_POINT, work_of
from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Access, AccessKind, Doubt, Event, Observer
from inspector.sim.memory import Region
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes, Mask, Tainted, Unknown, Value, reason_of

Callers = tuple[Operation, ...]
Weights = NDArray[np.float64]
LaneMasks = NDArray[np.uint32]
Locate = Callable[[Region | None, int], tuple[Array, int]]

_COUNTED_SPACES = ("global", "shared", "generic")
_REASONS: dict[Unknown, UnknownCost] = {
    Unknown.UNMODELLED: "computation",
    Unknown.SKIPPED: "skipped",
    Unknown.ARGUMENT: "argument",
    Unknown.DATA: "data",
    Unknown.UNINITIALIZED: "data",
}


class Issued(NamedTuple):
    """A run of instructions. Its values are the masks of the active lanes."""

    operations: tuple[Operation, ...]
    callers: Callers
    is_certain: bool


class Guarded(NamedTuple):
    """A branch or predicated arithmetic. Its values are the masks of the lanes that may pass, and of all."""

    operation: Operation
    callers: Callers
    is_certain: bool
    may_diverge: bool  # its value is unknown, and may differ within a warp


class Accessed(NamedTuple):
    """Its values are each lane's offset in the array, or masks if the addresses are unknown.

    Under a rule for `cp.async`, each row goes on with the addresses of the copy's other side.
    """

    operation: Operation
    callers: Callers
    is_certain: bool
    kind: AccessKind
    space: Space
    size: int
    unknown: UnknownCost | None
    has_addresses: bool = False
    region: Region | None = None
    array: Array = NAMELESS
    rule: Rule | None = None
    start: int = 0  # of the array in its region


Key = Issued | Guarded | Accessed


class Rows(NamedTuple):
    """A row for each time that a warp did something."""

    blocks: Indexes
    warps: Indexes  # within the block
    repeats: Weights  # more than 1 where the row also stands for skipped iterations
    values: NDArray[Any]

    @property
    def offsets(self) -> Table:
        return self.values[:, :WARP_SIZE]

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        return parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))


class _Warps:
    """The warps of a group of threads."""

    def __init__(self, threads: Indexes, layout: ThreadLayout) -> None:
        self.threads, self.layout = threads, layout
        numbers = threads // WARP_SIZE
        firsts, lasts = numbers[::WARP_SIZE], numbers[WARP_SIZE - 1 :: WARP_SIZE]
        self.numbers, self._cells = firsts, None
        if not np.array_equal(firsts, lasts):
            self.numbers, rows = np.unique(numbers, return_inverse=True)
            self._cells = rows * WARP_SIZE + threads % WARP_SIZE
        slots, self.ranks = np.divmod(self.numbers, layout.launch.warps_per_block)
        self.blocks, self.once = layout.blocks[slots], np.ones(slots.size)
        self.active = self.masks(np.ones(threads.size, bool))

    def table(self, lanes: NDArray[Any], inactive: int) -> NDArray[Any]:
        if self._cells is None:
            return lanes.reshape(-1, WARP_SIZE)
        table = np.full((self.numbers.size, WARP_SIZE), inactive, lanes.dtype)
        table.ravel()[self._cells] = lanes
        return table

    def masks(self, condition: Mask) -> LaneMasks:
        return np.packbits(self.table(condition, False), bitorder="little").view(np.uint32)


class _Entry(Struct, gc=False):
    key: Key
    event: Event
    warps: _Warps
    repeats: Weights
    values: NDArray[Any]


class Trace(Observer):
    def __init__(self, function: Function, locate: Locate) -> None:
        self.unbounded: set[Operation] = set()  # of the loops whose trip count is unknown
        self._locate = locate
        self._loops = {loop.header.operations[0]: loop for loop in function.loops}
        self._nests = {outer for loop in function.loops for outer in loop.iter_outer()}
        self._log: list[_Entry] = []
        self._warps: dict[int, _Warps] = {}  # by the id of the threads, which they keep alive
        self._starts: defaultdict[Loop, list[int]] = defaultdict(list)  # where each iteration starts in the log
        self._stand_ins: dict[tuple[Loop, int, ThreadLayout], Weights] = {}  # an iteration's repeats, by warp

    def _warps_of(self, event: Event) -> _Warps:
        key = id(event.threads)
        return self._warps.get(key) or self._warps.setdefault(key, _Warps(event.threads, event.layout))

    def _add(self, key: Key, event: Event, warps: _Warps, values: NDArray[Any]) -> None:
        self._log.append(_Entry(key, event, warps, warps.once, values))

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        if loop := self._loops.get(operations[0]):
            self._starts[loop].append(len(self._log))
        warps = self._warps_of(event)
        self._add(Issued(tuple(operations), event.callers, not event.doubt), event, warps, warps.active)

    def on_branch(self, event: Event, taken: Value) -> None:
        if not event.operation.targets and work_of(event.operation) not in FLOATING_POINT:
            return
        warps = self._warps_of(event)
        if isinstance(taken, np.ndarray):
            passed = warps.masks(taken)
        else:
            passed = warps.active * (isinstance(taken, Tainted) or bool(taken))
        is_certain = not event.doubt and not isinstance(taken, Tainted)
        key = Guarded(event.operation, event.callers, is_certain, isinstance(taken, Tainted) and not taken.is_uniform)
        self._add(key, event, warps, np.array([passed, warps.active]).T)

    def on_access(self, access: Access) -> None:
        if access.space not in _COUNTED_SPACES:
            return
        array, start = self._locate(access.region, int(access.offsets[0]))
        shape = (
            access.kind,
            access.space,
            access.size,
            _doubt(access),
            True,
            access.region,
            array,
            rule_of(access),
            start,
        )
        key, warps = Accessed(access.operation, access.callers, not access.doubt, *shape), self._warps_of(access)
        table: Table = warps.table(access.offsets - start if start else access.offsets, INACTIVE)
        self._add(key, access, warps, table)
        if isinstance(access.effect, AsyncCopy) and access.space == "shared":
            self._pair_sides(access.effect)

    def _pair_sides(self, copy: AsyncCopy) -> None:
        """A copy's source is logged just before its destination, unless it is unknown or no thread has one."""
        written, earlier = self._log[-1], self._log[-3:-1]
        if earlier and earlier[-1].event.operation is written.event.operation:
            _share_reason(earlier[-1], written)
        sources = [each for each in earlier if _is_source_of(each, written)]
        if len(sources) != 1 or not np.isin(sources[0].warps.numbers, written.warps.numbers).all():
            return
        (read,), rule = sources, copy_rule(copy)
        assert isinstance(read.key, Accessed) and isinstance(written.key, Accessed)
        rows, source_table = np.searchsorted(written.warps.numbers, read.warps.numbers), written.values.copy()
        source_table[:], source_table[rows] = INACTIVE, read.values
        destinations = shifted(written.values[rows], written.key.start)
        read.key, read.values = read.key._replace(rule=rule), np.hstack([read.values, destinations])
        written.key, written.values = written.key._replace(rule=rule), np.hstack([written.values, source_table])

    def on_unknown_access(self, event: Event, kind: AccessKind, space: Space, size: int, taint: int) -> None:
        if space in _COUNTED_SPACES:
            is_skipped = event.doubt and event.doubt_taint == Unknown.SKIPPED and taint < Unknown.ARGUMENT
            reason = "skipped" if is_skipped else _REASONS[reason_of(taint)]
            key = Accessed(event.operation, event.callers, not event.doubt, kind, space, size, reason)
            self._add(key, event, (warps := self._warps_of(event)), warps.active)
            if kind == "store" and self._log[-2].event.operation is event.operation:
                _share_reason(self._log[-1], self._log[-2])

    def on_skip(self, event: Event, loop: Loop, iterations: Indexes | None) -> None:
        """The iteration before a skip stands in for it. So does the one after, where inner loops may grow or shrink."""
        if iterations is None or loop not in self._starts:
            self.unbounded.update(loop.operations)
            return
        latest, layout = len(self._starts[loop]) - 1, event.layout
        stand_ins = (latest, latest + 1) if loop in self._nests else (latest,)
        for iteration in stand_ins:
            repeats = self._stand_ins.setdefault((loop, iteration, layout), np.ones(layout.size // WARP_SIZE))
            repeats[event.threads // WARP_SIZE] += iterations / len(stand_ins)

    def rows(self) -> dict[Key, Rows]:
        """Call it once, after the simulation."""
        for (loop, iteration, layout), repeats in self._stand_ins.items():
            starts, inside = [*self._starts[loop], len(self._log), len(self._log)], set(loop.operations)
            for entry in self._log[starts[iteration] : starts[iteration + 1]]:
                event = entry.event
                if event.layout is layout and not inside.isdisjoint((event.operation, *event.callers)):
                    entry.repeats = entry.repeats * repeats[entry.warps.numbers]
        parts: defaultdict[Key, list[Rows]] = defaultdict(list)
        for entry in self._log:
            parts[entry.key].append(Rows(entry.warps.blocks, entry.warps.ranks, entry.repeats, entry.values))
        return {key: Rows.joined(each) for key, each in parts.items()}


def _share_reason(unknown: _Entry, other: _Entry) -> None:
    """Where one side of a copy has unknown addresses, the other's cost is unknown for the same reason."""
    one, key = unknown.key, other.key
    if isinstance(one, Accessed) and isinstance(key, Accessed) and not (one.has_addresses or key.rule):
        other.key = key._replace(unknown=key.unknown or one.unknown)


def _is_source_of(entry: _Entry, written: _Entry) -> bool:
    read, write = entry.event, written.event
    if not (isinstance(read, Access) and isinstance(write, Access)):
        return False
    return read.operation is write.operation and read.kind == "load" and read.size == write.size


def _doubt(access: Access) -> UnknownCost | None:
    if access.misaligned is not None and not access.doubt:
        return "misaligned"
    if access.doubt and access.doubt_taint == Unknown.SKIPPED:
        return "skipped"
    return "lanes" if access.doubt == Doubt.WHICH else None
