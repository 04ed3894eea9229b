"""The threads of a batch that wait at block-level barriers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from inspector.ir.effects import Barrier
from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Event
from inspector.sim.execution import CompiledSegment
from inspector.sim.groups import Group
from inspector.sim.state import Batch
from inspector.sim.values import Indexes, Mask, Tainted, Unknown, Value, bits_of, spread, worst_taint
from inspector.sim.warps import lane_bits


class Arrival(Struct, eq=False):
    group: Group
    compiled: CompiledSegment
    barrier: Barrier
    event: Event
    expected: int | None  # threads; None for all of the block's that are alive
    vote: Value | None


class Barriers:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._layout = batch, batch.layout
        self._waiting: defaultdict[int, list[Arrival]] = defaultdict(list)  # by barrier number

    @property
    def first_waiting(self) -> Arrival | None:
        return next((each for queue in self._waiting.values() for each in queue if each.barrier.waits), None)

    def arrive(
        self, group: Group, compiled: CompiledSegment, barrier: Barrier, number: int, expected: int | None
    ) -> None:
        event = group.event(compiled.last)
        vote = compiled.evaluate(barrier.vote, group) if barrier.vote else None
        self._batch.observer.on_barrier_arrive(event)
        self._waiting[number].append(Arrival(group, compiled, barrier, event, expected, vote))

    def iter_released(self) -> Iterator[Arrival]:
        """Opens each barrier in the blocks where it is complete."""
        for number, queue in list(self._waiting.items()):
            is_open = self._complete_blocks(queue) if queue else None
            if is_open is None or not is_open.any():
                continue
            released, self._waiting[number] = [], []
            for arrival in queue:
                passing, staying = self._split(arrival, is_open)
                released += [passing] if passing else []
                self._waiting[number] += [staying] if staying else []
            is_whole_block = all(arrival.expected is None for arrival in released)
            self._batch.observer.on_barrier([arrival.event for arrival in released], is_whole_block)
            if any(arrival.vote is not None for arrival in released):
                self._count_votes(released)
            yield from (arrival for arrival in released if arrival.barrier.waits)

    def _per_block(self, threads: Indexes) -> Indexes:
        return np.bincount(self._layout.slots[threads], minlength=self._layout.blocks.size)

    def _complete_blocks(self, queue: list[Arrival]) -> Mask:
        batch, blocks = self._batch, self._layout.blocks.size
        if sum(arrival.event.threads.size for arrival in queue) == batch.alive_count and not queue[-1].expected:
            return np.ones(blocks, bool)
        is_present = np.zeros(self._layout.size, bool)
        for arrival in queue:
            is_present[arrival.event.threads] = True
        is_missing = (lane_bits(batch.is_alive & ~is_present) != 0).reshape(blocks, -1)  # by block and warp
        has_come = (lane_bits(is_present) != 0).reshape(blocks, -1)
        if expected := queue[-1].expected:  # the hardware counts whole warps
            is_complete: Mask = (has_come & ~is_missing).sum(axis=1) * WARP_SIZE >= expected
        else:
            is_complete = has_come.any(axis=1) & ~is_missing.any(axis=1)
        return is_complete

    def _split(self, arrival: Arrival, is_open: Mask) -> tuple[Arrival | None, Arrival | None]:
        passes = is_open[self._layout.slots[arrival.event.threads]] if not is_open.all() else np.True_
        if passes.all() or not passes.any():
            return (arrival, None) if passes.any() else (None, arrival)
        if arrival.barrier.waits:
            arrival.group.write_back()
        return self._part(arrival, arrival.event.threads[passes]), self._part(arrival, arrival.event.threads[~passes])

    def _part(self, arrival: Arrival, threads: Indexes) -> Arrival:
        group, compiled, barrier = arrival.group.sibling(threads), arrival.compiled, arrival.barrier
        vote = compiled.evaluate(barrier.vote, group) if barrier.vote else None
        return Arrival(group, compiled, barrier, group.event(compiled.last), arrival.expected, vote)

    def _count_votes(self, released: list[Arrival]) -> None:
        votes = [(arrival.group, arrival.vote) for arrival in released if arrival.vote is not None]
        taint = min(max(worst_taint(vote) for _, vote in votes), Unknown.DATA.value)
        counts = np.zeros((2, self._layout.blocks.size), np.intp)
        for group, vote in votes:
            is_true = spread(bits_of(vote, bool), group.count)
            counts += [self._per_block(group.threads[is_true]), self._per_block(group.threads[~is_true])]
        for group, _ in votes:
            if taint and not self._batch.state.is_concrete:
                group.effect_results = [Tainted(None, taint, is_uniform=True)] * 2
            else:
                group.effect_results = list(counts.astype(np.uint32)[:, self._layout.slots[group.threads]])
