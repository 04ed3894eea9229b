"""Finds the branches at which the threads of a warp disagree."""

import numpy as np
from msgspec import Struct

from inspector.ir.operations import Operation
from inspector.sim.events import Event, Observer
from inspector.sim.threads import ThreadId
from inspector.sim.values import Tainted, Value, spread


class Divergence(Struct):
    first_warp: ThreadId  # the first thread of the first warp that diverged
    ways: tuple[int, int] | None  # how many of its threads skip and take the branch; None if unknown values decide
    warps: set[int]  # their numbers in the grid


class DivergenceCounter(Observer):
    def __init__(self) -> None:
        self.branches: dict[tuple[Operation, tuple[Operation, ...], bool], Divergence] = {}  # with whether it is known

    def on_branch(self, event: Event, taken: Value) -> None:
        if event.doubt or not event.operation.targets or not isinstance(taken, Tainted | np.ndarray):
            return
        if isinstance(taken, Tainted) and taken.is_uniform:
            return
        layout, warps, is_known = event.layout, event.threads >> 5, not isinstance(taken, Tainted)
        active = np.bincount(warps)
        chosen = np.bincount(
            warps, spread(taken.taint, warps.size) != 0 if isinstance(taken, Tainted) else taken
        ).astype(int)
        diverging = np.flatnonzero((chosen > 0) & (chosen < active) if is_known else (chosen > 0) & (active > 1))
        if not diverging.size:
            return
        first, per_block = int(diverging[0]), layout.launch.warps_per_block
        ways = (int(active[first] - chosen[first]), int(chosen[first])) if is_known else None
        new = Divergence(layout.identify(first << 5), ways, set())
        found = self.branches.setdefault((event.operation, event.callers, is_known), new)
        found.warps.update((layout.blocks[diverging // per_block] * per_block + diverging % per_block).tolist())
