"""What the simulated blocks of a launch did, with their requests grouped by line and array."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from inspector.analysis.accesses import trace
from inspector.analysis.accesses.arrays import Arrays
from inspector.analysis.accesses.copy_costs import copy_costs
from inspector.analysis.accesses.costs import INACTIVE, PERIOD, SECTOR, Cost, Costs, Rule, Table, costs_of, shifted
from inspector.analysis.accesses.lines import KernelLines
from inspector.analysis.accesses.records import Site, UnknownCost
from inspector.analysis.accesses.trace import Accessed, Guarded, Issued, Rows, Trace, Weights
from inspector.analysis.simulation.launches import Simulation
from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE
from inspector.sim.launch import Budget, Launch, Outcome

Hashes = NDArray[np.uint64]
Change = Callable[[Table], Table]  # of an array's layout

_MULTIPLIERS = np.random.default_rng(0).integers(0, 1 << 63, WARP_SIZE, np.uint64) * 2 + 1


class Key(NamedTuple):
    site: Site
    rule: Rule | None
    unknown: UnknownCost | None
    is_certain: bool
    has_addresses: bool
    start: int


class Requests(Struct, dict=True):
    """The distinct requests of one key, in the order in which they were first made."""

    key: Key
    offsets: Table  # from the array's start; it has no rows if the addresses are unknown
    other_sides: Table  # of a `cp.async`; otherwise it has no columns
    counts: Weights  # how often the launch makes each
    count: float  # of them all

    @cached_property
    def costs(self) -> Costs:
        return self.costs_at(self.offsets)

    @cached_property
    def lanes(self) -> Table:
        lanes: Table = (self.offsets != INACTIVE).sum(axis=1)
        return lanes

    def costs_at(self, offsets: Table, rows: slice = slice(None)) -> Costs:
        """`offsets` replace those of the given rows."""
        (site, rule, *_), others = self.key, self.other_sides[rows]
        if not others.size:
            return costs_of(rule, offsets, site.bytes)
        if site.space == "global":
            return copy_costs(offsets, others, site.bytes, bypasses_l1=rule == "copy_from_l2").sectors
        destinations = shifted(offsets, self.key.start)
        return copy_costs(others, destinations, site.bytes, bypasses_l1=rule == "copy_from_l2").wavefronts

    def is_split(self, row: int) -> bool:
        """Whether this side of a copy costs more than a plain access to the same addresses would."""
        if not self.other_sides.size:
            return False
        site = self.key.site
        plain = costs_of("global" if site.space == "global" else "shared", self.offsets[row : row + 1], site.bytes)
        return bool(self.costs.actual[row] > plain.actual[0])

    def cost_after(self, row: int, change: Change) -> Cost | None:
        rows = slice(row, row + 1)
        return self.costs_at(change(self.offsets[rows]), rows).of(0)

    def total(self, change: Change | None = None) -> float:
        """A request whose cost the change makes unknown counts as before."""
        costs = self.costs_at(change(self.offsets)).actual if change else self.costs.actual
        return float(np.where(costs * self.costs.actual, costs, self.costs.actual) @ self.counts)

    @property
    def excess(self) -> float:
        return float(np.maximum(self.costs.actual - self.costs.ideal, 0) @ self.counts)


class FirstRequest(NamedTuple):
    key: Key
    operation: Operation
    offsets: Table  # one row


class Recording:
    """Simulate some blocks, set their `weights`, and then read the results."""

    def __init__(self, simulation: Simulation, arrays: Arrays, lines: KernelLines) -> None:
        self.simulation, self.lines, self._arrays = simulation, lines, arrays
        self.outcomes: list[Outcome] = []
        self.unbounded: set[Operation] = set()
        self.signatures: dict[int, int] = {}  # equal for blocks that take the same paths, at the same costs
        self.weights: Mapping[int, float] = {}  # how many blocks each simulated one stands for
        self._parts: defaultdict[trace.Key, list[Rows]] = defaultdict(list)

    def run(self, blocks: Sequence[int], launch: Launch | None = None, budget: Budget | None = None) -> None:
        """`blocks` must be ascending."""
        log = Trace(self.simulation.function, self._arrays.locate)
        self.outcomes.append(self.simulation.run([log], blocks, launch=launch, budget=budget))
        self.unbounded |= log.unbounded
        rows = log.rows()
        for key, each in rows.items():
            self._parts[key].append(each)
        self.signatures.update(zip(blocks, _signatures(rows, blocks).tolist(), strict=True))

    def variant(self, launch: Launch) -> dict[Key, Requests]:
        """The requests of the first block in another launch of the kernel, from the first iterations of its loops."""
        other = Recording(self.simulation, self._arrays, self.lines)
        other.run([0], launch, Budget(self.simulation.budget.work, 0))
        other.weights = {0: 1}
        return {} if other.outcomes[0].stop else other.requests

    @cached_property
    def rows(self) -> dict[trace.Key, Rows]:
        return {key: Rows.joined(parts) for key, parts in self._parts.items()}

    def counts_of(self, rows: Rows) -> Weights:
        """How often the whole launch does what each row says."""
        blocks, weights = self._weights
        counts: Weights = rows.repeats * weights[np.searchsorted(blocks, rows.blocks)]
        return counts

    @cached_property
    def _weights(self) -> tuple[Table, Weights]:
        blocks = sorted(self.signatures)
        return np.array(blocks), np.array([self.weights.get(block, 0) for block in blocks], np.float64)

    @cached_property
    def accesses(self) -> dict[Accessed, Key]:
        return {each: self._key_of(each) for each in self._parts if isinstance(each, Accessed)}

    def _key_of(self, access: Accessed) -> Key:
        chain = self.lines.chain_of(access.operation, access.callers)
        site = Site(next(iter(chain), None), chain[1:], access.space, access.kind, access.size, access.array)
        return Key(site, access.rule, access.unknown, access.is_certain, access.has_addresses, access.start)

    @cached_property
    def requests(self) -> dict[Key, Requests]:
        parts: defaultdict[Key, list[Rows]] = defaultdict(list)
        for access, key in self.accesses.items():
            parts[key].append(self.rows[access])
        return {key: self._distinct(key, Rows.joined(each)) for key, each in parts.items()}

    def _distinct(self, key: Key, rows: Rows) -> Requests:
        counts = self.counts_of(rows)
        if not key.has_addresses:
            no_rows = np.zeros((0, WARP_SIZE), np.intp)
            return Requests(key, no_rows, no_rows, np.zeros(0), float(counts.sum()))
        hashes = _hash_requests(rows.values, key.site.space)
        _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        offsets, other_sides = np.hsplit(rows.values[firsts[order]], [WARP_SIZE])
        return Requests(
            key, offsets, other_sides, np.bincount(inverse, counts)[order].astype(float), float(counts.sum())
        )

    @cached_property
    def first_requests(self) -> dict[Operation, FirstRequest]:
        found: dict[Operation, FirstRequest] = {}
        for access, key in self.accesses.items():
            if access.has_addresses:
                found.setdefault(access.operation, FirstRequest(key, access.operation, self.rows[access].offsets[0]))
        return found


def _hash_requests(requests: Table, space: str) -> Hashes:
    own, other = requests[:, :WARP_SIZE], requests[:, WARP_SIZE:]
    if not other.size:
        return _hash_offsets(own, SECTOR if space == "global" else None)
    source, destination = (own, other) if space == "global" else (other, own)
    return 3 * _hash_offsets(source, PERIOD) + _hash_offsets(destination, None)


def _hash_offsets(offsets: Table, period: int | None) -> Hashes:
    """Padding depends on a request's row in a shared array, so only global requests are compared up to a shift."""
    if period:
        highest = offsets.max(axis=1, keepdims=True)
        is_broadcast = ((offsets == INACTIVE) | (offsets == highest)).all(axis=1, keepdims=True)
        offsets = shifted(offsets, -np.where(is_broadcast & (period == SECTOR), highest, highest & -period))
    hashes: Hashes = np.maximum(offsets, INACTIVE + 1).view(np.uint64) @ _MULTIPLIERS
    return hashes


def _signatures(all_rows: dict[trace.Key, Rows], blocks: Sequence[int]) -> Hashes:
    signatures = np.zeros(len(blocks), np.uint64)
    if not all_rows:
        return signatures
    rows = Rows.joined([each._replace(values=_hash_rows(key, each)) for key, each in all_rows.items()])
    mixed = (rows.values + rows.warps.astype(np.uint64)) * _MULTIPLIERS[0]
    mixed = (mixed ^ (mixed >> 32)) * _MULTIPLIERS[1] * (2 * rows.repeats).astype(np.uint64)
    np.add.at(signatures, np.searchsorted(blocks, rows.blocks), mixed)
    return signatures


def _hash_rows(key: trace.Key, rows: Rows) -> Hashes:
    operation = key.operations[0] if isinstance(key, Issued) else key.operation
    if isinstance(key, Accessed) and key.has_addresses:
        hashes = _hash_requests(rows.values, key.space)
    else:
        hashes = (rows.values[:, 0] if isinstance(key, Guarded) else rows.values) * _MULTIPLIERS[2]
    return hashes + np.uint64(operation.position << 32)
