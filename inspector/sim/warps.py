"""Warp-level operations. Threads may meet at different positions, so an exchange works on tables of the whole batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.arithmetic.vector import vector_function
from inspector.ir.effects import Match, Shuffle, WarpReduce, WarpSync
from inspector.ir.expr import Expr
from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Doubt, WarpArrival
from inspector.sim.expressions import compile_expression
from inspector.sim.groups import Group
from inspector.sim.memory import Region, UninitializedOrigin
from inspector.sim.values import (
    Indexes,
    Mask,
    Tainted,
    Unknown,
    Value,
    bits_of,
    overlay,
    spread,
    taint_of,
    take,
    with_taint,
    worst_taint,
)

Masks = NDArray[np.uint32]

# Stands for the registers of lanes that a shuffle reads although they do not take part.
INACTIVE_LANES = Region("local", "inactive lanes", 0, None)
_LANE_BITS = np.uint32(1) << np.arange(WARP_SIZE, dtype=np.uint32)
_EXCHANGE_WORK = 30


class CompiledSync:
    def __init__(self, operation: Operation, effect: WarpSync) -> None:
        self.operation, self.effect = operation, effect
        self._evaluators = {id(operand): compile_expression(operand) for operand in effect.iter_operands()}

    def evaluate(self, operand: Expr, group: Group) -> Value:
        return self._evaluators[id(operand)](group)

    def masks(self, group: Group) -> Masks | None:
        """The lanes that each thread names, or None if those are simply the ones that arrive together."""
        mask = self.evaluate(self.effect.mask, group) if self.effect.mask else None
        if mask is None or (isinstance(mask, Tainted) and not group.batch.state.is_concrete):
            return None
        return spread(bits_of(mask, np.uint32), group.count)


class Participant(Struct, eq=False):
    group: Group
    sync: CompiledSync
    masks: Masks | None

    def absent(self, missing: Masks) -> Masks:
        """The lanes that each thread waits for, given those of each warp that are alive but not present."""
        absent: Masks = missing.take(self.group.threads >> 5) & (np.uint32(0) if self.masks is None else self.masks)
        return absent


def lane_bits(is_member: Mask) -> Masks:
    """For each warp, the lanes that are members."""
    return np.packbits(is_member, bitorder="little").view(np.uint32)


def presence(participants: Sequence[Participant]) -> Mask:
    is_present = np.zeros(participants[0].group.batch.layout.size, bool)
    for participant in participants:
        is_present[participant.group.threads] = True
    return is_present


class Exchange:
    """One meeting of threads at operations of one kind."""

    def __init__(self, participants: Sequence[Participant]) -> None:
        self.participants = participants
        self.batch = participants[0].group.batch
        self.is_present = presence(participants)

    def run(self) -> None:
        """Gives each group its results."""
        batch, arrivals = self.batch, []
        missing = lane_bits(batch.is_alive & ~self.is_present)
        for participant in self.participants:
            group, effect = participant.group, participant.sync.effect
            batch.state.outcome.work += _EXCHANGE_WORK + group.count / 64
            arrival = WarpArrival(group.event(participant.sync.operation), participant.masks)
            if missing.any() and not group.doubt and (absent := participant.absent(missing)).any():
                arrival.absent = absent
            if compute := EXCHANGES.get(type(effect)):
                group.effect_results = compute(self, participant, effect)
            if group.doubt == Doubt.WHICH or (effect.mask and participant.masks is None):
                group.effect_results = [Tainted(None, group.doubt_taint or Unknown.DATA.value)] * len(
                    effect.result_bits
                )
            arrivals.append(arrival)
        batch.observer.on_warp_sync(arrivals)

    def table(self, operand_of: Callable[[Any], Expr]) -> Value:
        """One operand of every participant, with a lane for each thread of the batch."""
        size, table = self.batch.layout.size, None
        for participant in self.participants:
            group, operand = participant.group, operand_of(participant.sync.effect)
            value = participant.sync.evaluate(operand, group)
            table = value if group.count == size else overlay(table, size, group.threads, value, operand.bits)
        assert table is not None
        return table

    def members(self, participant: Participant) -> Masks:
        """For each thread, the lanes that take part with it."""
        present: Masks = lane_bits(self.is_present).take(participant.group.threads >> 5)
        return present if participant.masks is None else present & participant.masks

    def unknown_results(self, table: Tainted, effect: WarpSync) -> list[Value] | None:
        if self.batch.state.is_concrete:
            return None
        return [Tainted(None, min(worst_taint(table), Unknown.DATA.value), is_uniform=True)] * len(effect.result_bits)


def _shuffle(exchange: Exchange, participant: Participant, effect: Shuffle) -> list[Value]:
    group, state = participant.group, exchange.batch.state
    chosen = participant.sync.evaluate(effect.source_lane, group)
    if isinstance(chosen, Tainted) and not state.is_concrete:
        return [Tainted(None, worst_taint(chosen))]
    lanes = spread(bits_of(chosen, np.uint32), group.count).astype(np.intp) % WARP_SIZE
    sources = (group.threads & -WARP_SIZE) | lanes
    value = take(exchange.table(lambda each: each.value), sources)
    if isinstance(value, Tainted) and value.bits is None:
        value = Tainted(None, value.taint, group.is_warp_uniform(lanes))
    is_inactive = exchange.members(participant) & _LANE_BITS[lanes] == 0
    if not is_inactive.any():
        return [value]
    first = is_inactive.argmax()
    thread, callers = exchange.batch.layout.identify(group.threads[first]), group.frame.callers
    origin = UninitializedOrigin(participant.sync.operation, callers, INACTIVE_LANES, thread, int(lanes[first]), 1)
    taint = Unknown.DATA.value if group.doubt else state.memory.taint_for(origin)
    undefined = Tainted(np.uint32(0) if state.is_concrete else None, taint)
    return [overlay(value, group.count, np.flatnonzero(is_inactive), undefined, effect.value.bits)]


def _rows(exchange: Exchange, table: Value, width: int) -> NDArray[Any]:
    return spread(bits_of(table, DTYPES[width]), exchange.batch.layout.size).reshape(-1, WARP_SIZE)


def _teams(exchange: Exchange, participant: Participant) -> tuple[Indexes, Mask, Indexes]:
    """The distinct sets of lanes that take part together: each one's warp and lanes, and each thread's set."""
    keys = (participant.group.threads >> 5 << WARP_SIZE) | exchange.members(participant)
    distinct, team_of = np.unique(keys, return_inverse=True)
    return distinct >> WARP_SIZE, distinct.astype(np.uint32)[:, None] & _LANE_BITS != 0, team_of


def _reduce(exchange: Exchange, participant: Participant, effect: WarpReduce) -> list[Value]:
    table, width = exchange.table(lambda each: each.value), effect.value.bits
    if isinstance(table, Tainted) and (unknown := exchange.unknown_results(table, effect)):
        return unknown
    warps, is_member, team_of = _teams(exchange, participant)
    combine = vector_function(Expr(effect.op, width, (effect.value, effect.value), effect.type))
    values, taints = _rows(exchange, table, width)[warps], spread(taint_of(table), exchange.is_present.size, np.uint8)
    worst = np.where(is_member, taints.reshape(-1, WARP_SIZE)[warps], np.uint8(0)).max(axis=1)
    while values.shape[1] > 1:
        (left, right), (has_left, has_right) = np.hsplit(values, 2), np.hsplit(is_member, 2)
        both = np.reshape(combine(left.ravel(), right.ravel()), left.shape)
        values, is_member = np.where(has_left & has_right, both, np.where(has_left, left, right)), has_left | has_right
    return [with_taint(values[team_of, 0], worst[team_of])]


def _match(exchange: Exchange, participant: Participant, effect: Match) -> list[Value]:
    table, threads = exchange.table(lambda each: each.value), participant.group.threads
    if isinstance(table, Tainted) and exchange.unknown_results(table, effect):
        return [Tainted(None, worst_taint(table))] * 2
    rows, members = _rows(exchange, table, effect.value.bits), exchange.members(participant)
    is_equal = rows[threads >> 5] == rows.ravel()[threads, None]
    return [lane_bits(is_equal.ravel()) & members, members]


EXCHANGES: dict[type[WarpSync], Callable[[Exchange, Participant, Any], list[Value]]] = {
    Shuffle: _shuffle,
    WarpReduce: _reduce,
    Match: _match,
}
