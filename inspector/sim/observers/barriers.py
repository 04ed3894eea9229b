"""Finds `__syncthreads()` calls that only some threads of a block reach."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from inspector.ir.loops import Loop
from inspector.ir.operations import Literal
from inspector.sim.events import Event
from inspector.sim.observers.check import Observation, Witness, witness
from inspector.sim.observers.skippers import SkipperCheck
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes


class DifferentBarriers(Observation):
    waiting: Witness
    other: Witness


class SkippedBarrier(Observation):
    waiting: Witness
    other: Witness  # at a store


class BarrierCheck(SkipperCheck):
    def __init__(self) -> None:
        super().__init__()
        self._uncounted: set[ThreadLayout] = set()  # batches in which only some threads passed unsimulated barriers

    def on_unknown_order(self, event: Event) -> None:
        layout = event.layout
        is_elsewhere = np.zeros(layout.size, bool)
        is_elsewhere[layout.threads] = ~self.exited[layout][layout.threads] if layout in self.exited else True
        is_elsewhere[event.threads] = False
        if is_elsewhere.any():
            self._uncounted.add(layout)

    def on_skip(self, event: Event, loop: Loop, iterations: Indexes | None) -> None:
        """Warps that skip different numbers of iterations no longer meet at the same barrier."""
        if iterations is not None and iterations.min() != iterations.max():
            self._uncounted.add(event.layout)

    def on_batch_end(self, layout: ThreadLayout) -> None:
        super().on_batch_end(layout)
        self._uncounted.discard(layout)

    def on_barrier(self, arrivals: Sequence[Event], is_whole_block: bool) -> None:
        first, layout = arrivals[0], arrivals[0].layout
        # Code that numbers its barriers lets different warps use them in different places on purpose.
        if is_whole_block and layout not in self._uncounted and first.operation.sources[0] == Literal("0"):
            for one, other in combinations(arrivals, 2):
                self._compare(one, other)
            if layout in self.exited:
                for lane, skipper in self.iter_skippers(first, self.exited[layout], layout.block_stride):
                    key = first.operation, skipper.operation
                    self.found.setdefault(key, SkippedBarrier(witness(first, lane), skipper))
        self.stores.clear()

    def _compare(self, one: Event, other: Event) -> None:
        key = frozenset(((one.operation, one.callers), (other.operation, other.callers)))
        if len(key) == 1 or key in self.found:
            return
        slots = one.layout.slots
        blocks, lanes, other_lanes = np.intersect1d(slots[one.threads], slots[other.threads], return_indices=True)
        if blocks.size:
            self.found[key] = DifferentBarriers(witness(one, lanes[0]), witness(other, other_lanes[0]))
