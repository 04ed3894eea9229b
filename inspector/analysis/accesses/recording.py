"""Records the requests of a few blocks, and groups them by line and array."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from inspector.analysis.accesses.arrays import Arrays
from inspector.analysis.accesses.costs import BANK_WIDTH, INACTIVE, PERIOD, Costs, Rule, Table, costs_of
from inspector.analysis.accesses.records import NAMELESS, Site, Space, UnknownCost
from inspector.analysis.simulation.launches import Simulation
from inspector.ir import effects
from inspector.ir.effects import AsyncCopy, Atomic, Load
from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE
from inspector.model.source import Location
from inspector.sim.events import Access, AccessKind, Doubt, Event, Observer
from inspector.sim.launch import Budget, Launch
from inspector.sim.values import Unknown, reason_of

_SPACES: dict[effects.Space, Space] = {"global": "global", "shared": "shared", "generic": "generic"}
_REASONS: dict[Unknown, UnknownCost] = {
    Unknown.UNMODELLED: "computation",
    Unknown.SKIPPED: "skipped",
    Unknown.ARGUMENT: "argument",
    Unknown.DATA: "data",
    Unknown.UNINITIALIZED: "data",
}
_ODD_ATOMICS = {"CAS", "CAST", "POPC", "cas", "f32"}  # a loop of swaps, or lanes that are counted first
_MOST_REPEATS = 16  # executions of one operation that are recorded


class Key(NamedTuple):
    site: Site
    rule: Rule | None
    unknown: UnknownCost | None


class Requests(Struct, dict=True):
    """The distinct requests of one key, in the order in which they were first made."""

    key: Key
    offsets: Table  # from the array's start; it has no rows if the addresses are unknown
    counts: Table

    @cached_property
    def costs(self) -> Costs:
        return self.costs_at(self.offsets)

    @cached_property
    def lanes(self) -> Table:
        lanes: Table = (self.offsets != INACTIVE).sum(axis=1)
        return lanes

    def costs_at(self, offsets: Table) -> Costs:
        return costs_of(self.key.rule, offsets, self.key.site.bytes)

    def total(self, offsets: Table | None = None) -> int:
        return int((self.costs if offsets is None else self.costs_at(offsets)).actual @ self.counts)


class FirstRequest(NamedTuple):
    key: Key
    operation: Operation
    offsets: Table  # one row


class Recording(Observer):
    def __init__(self, simulation: Simulation, arrays: Arrays) -> None:
        self.simulation, self._arrays = simulation, arrays
        self.first_requests: dict[Operation, FirstRequest] = {}
        self._tables: defaultdict[Key, list[Table]] = defaultdict(list)
        self._repeats: defaultdict[tuple[Operation, tuple[Operation, ...]], int] = defaultdict(int)

    def variant(self, launch: Launch, blocks: Sequence[int]) -> dict[Key, Requests]:
        """The requests of another launch of the same kernel, from the first iterations of its loops."""
        other = Recording(self.simulation, self._arrays)
        outcome = self.simulation.run([other], blocks, launch=launch, budget=Budget(self.simulation.budget.work, 0))
        return {} if outcome.stop else other.requests

    def line_of(self, operation: Operation, callers: tuple[Operation, ...] = ()) -> Location | None:
        """Where no line is the user's, the outermost one."""
        outermost = next(iter(callers), operation).instruction.origin[-1:]
        return self.simulation.line_of(operation, callers) or next((frame.at for frame in outermost), None)

    def on_access(self, access: Access) -> None:
        space = _SPACES.get(access.space)
        if space is None or not self._is_wanted(access):
            return
        warps = np.cumsum(np.diff(access.threads >> 5, prepend=-1) != 0) - 1
        array, start = self._arrays.locate(access.region, int(access.offsets[0]))
        table = np.full((warps[-1] + 1, WARP_SIZE), INACTIVE)
        table[warps, access.threads % WARP_SIZE] = access.offsets - start
        site = Site(self.line_of(access.operation, access.callers), space, access.kind, access.size, array)
        key = Key(site, self._rule(access), _doubt(access))
        self._tables[key].append(table)
        self.first_requests.setdefault(access.operation, FirstRequest(key, access.operation, table[0]))

    def on_unknown_access(self, event: Event, kind: AccessKind, space: effects.Space, size: int, taint: int) -> None:
        if space in _SPACES and self._is_wanted(event):
            site = Site(self.line_of(event.operation, event.callers), _SPACES[space], kind, size, NAMELESS)
            is_skipped = event.doubt and event.doubt_taint == Unknown.SKIPPED and taint < Unknown.ARGUMENT
            self._tables.setdefault(Key(site, None, "skipped" if is_skipped else _REASONS[reason_of(taint)]), [])

    def _is_wanted(self, event: Event) -> bool:
        self._repeats[event.operation, event.callers] += 1
        return self._repeats[event.operation, event.callers] <= _MOST_REPEATS

    def _rule(self, access: Access) -> Rule | None:
        """None for an instruction whose cost was not measured, or fits no rule."""
        effect, opcode = access.effect, access.operation.opcode
        if isinstance(effect, AsyncCopy):
            return "global" if access.space == "global" and not effect.bypasses_l1 else None
        if access.space == "global":
            return "global"
        if isinstance(effect, Atomic):
            is_plain = access.size == BANK_WIDTH and _ODD_ATOMICS.isdisjoint((*opcode.modifiers, opcode.type))
            return "shared_atomic" if is_plain else None
        return "shared_load" if isinstance(effect, Load) else "shared"

    @cached_property
    def requests(self) -> dict[Key, Requests]:
        return {key: _distinct(key, tables) for key, tables in self._tables.items()}

    def iter_of_site(self, site: Site) -> Iterator[Requests]:
        return (requests for key, requests in self.requests.items() if key.site == site)


def _doubt(access: Access) -> UnknownCost | None:
    if access.misaligned is not None and not access.doubt:
        return "misaligned"
    if access.doubt and access.doubt_taint == Unknown.SKIPPED:
        return "skipped"
    return "lanes" if access.doubt == Doubt.WHICH else None


def _distinct(key: Key, tables: list[Table]) -> Requests:
    """Padding depends on a request's row in a shared array, so only global requests are compared up to a shift."""
    if not tables:
        return Requests(key, np.zeros((0, WARP_SIZE), np.intp), np.zeros(0, np.intp))
    offsets = compared = np.concatenate(tables)
    if key.site.space == "global":
        shifts = offsets.max(axis=1, keepdims=True) // PERIOD * PERIOD
        compared = np.where(offsets == INACTIVE, INACTIVE, offsets - shifts)
    rows = compared.view(f"V{compared.itemsize * WARP_SIZE}").ravel()
    _, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    return Requests(key, offsets[firsts[order]], counts[order])
