"""Finds threads that bypassed a synchronization, stored a result on a path of their own, and exited."""

from collections.abc import Iterator

import numpy as np

from inspector.ir.operations import Operation
from inspector.sim.events import Access, Event
from inspector.sim.observers.check import Check, Witness, witness
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes, Mask


class SkipperCheck(Check):
    """The base of the checks of barriers and masks. The hardware does not wait for a thread that has exited."""

    def __init__(self) -> None:
        super().__init__()
        self.exited: dict[ThreadLayout, Mask] = {}  # only for the batches in which a thread has
        self.stores: dict[tuple[Operation, tuple[Operation, ...]], Event] = {}  # the latest of each operation

    def on_access(self, access: Access) -> None:
        if access.kind != "load" and access.space != "local" and not access.doubt:
            self.stores[access.operation, access.callers] = access

    def on_exit(self, layout: ThreadLayout, threads: Indexes) -> None:
        if layout not in self.exited:
            self.exited[layout] = np.zeros(layout.size, bool)
        self.exited[layout][threads] = True

    def on_batch_end(self, layout: ThreadLayout) -> None:
        self.exited.pop(layout, None)
        self.stores.clear()

    def iter_skippers(self, sync: Event, is_expected: Mask, team_size: int) -> Iterator[tuple[int, Witness]]:
        """Yields a lane of `sync`, and a store that only exited threads of its block or warp made."""
        teams = sync.threads // team_size
        for store in self.stores.values():
            if store.layout is not sync.layout:
                continue
            own_teams, has_exited = store.threads // team_size, self.exited[sync.layout][store.threads]
            is_skipper = has_exited & is_expected[store.threads]
            if is_skipper.any():
                is_skipper &= np.isin(own_teams, teams) & ~np.isin(own_teams, own_teams[~has_exited])
            if is_skipper.any():
                lane = int(is_skipper.argmax())
                yield int(np.searchsorted(teams, own_teams[lane])), witness(store, lane)
