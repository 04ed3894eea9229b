"""The happens-before relation of one launch.

Exact vector clocks for a million threads would not fit. Each thread instead remembers when it last took part in each
kind of synchronization. That can only find too much order, so it can hide a race but never invent one.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from inspector.ir.effects import Order, Scope
from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import AccessKind, Event, WarpArrival
from inspector.sim.observers.check import Check
from inspector.sim.threads import ThreadId, ThreadLayout
from inspector.sim.values import Indexes, Mask

NEVER_AGAIN = np.iinfo(np.intp).max


class BatchClocks:
    """For each thread of a batch, the time of its last synchronization of each kind."""

    def __init__(self, layout: ThreadLayout, first_thread: int) -> None:
        self.layout, self.first_thread = layout, first_thread
        self.barrier = np.full(layout.size, NEVER_AGAIN)  # a thread that has exited counts as having arrived
        self.barrier[layout.threads] = 0
        self.warp_sync = self.barrier.copy()
        self.acquire = np.zeros(layout.size, np.intp)
        self.fence = np.zeros(layout.blocks.size, np.intp)  # by block
        self.oldest_barrier = 0  # what came before this is ordered within every block
        self.has_acquired = self.has_unknown_waits = False


class HappensBefore(Check):
    """Threads are numbered through the whole launch, batch after batch. `now` advances with each access."""

    def __init__(self) -> None:
        super().__init__()
        self.now = 1
        self.clocks: dict[ThreadLayout, BatchClocks] = {}
        self._layouts: list[ThreadLayout] = []
        self._first_threads = [0]
        # For each block, the time of its last fence that a flag has since made visible to others.
        self._published = np.zeros(0, np.intp)

    def identify(self, thread: int) -> ThreadId:
        index = bisect_right(self._first_threads, thread) - 1
        return self._layouts[index].identify(thread - self._first_threads[index])

    def are_ordered(self, clocks: BatchClocks, times: Indexes, earlier: Indexes, threads: Indexes) -> Mask:
        """Whether accesses of the launch's threads `earlier` happen before the next ones of the batch's `threads`."""
        stride = clocks.layout.block_stride
        others = earlier - clocks.first_thread
        same_block = others // stride == threads // stride
        others = np.where(same_block, others, threads)
        ordered: Mask = same_block & (np.minimum(clocks.barrier[others], clocks.barrier[threads]) > times)
        same_warp = same_block & (others // WARP_SIZE == threads // WARP_SIZE)
        ordered |= same_warp & (np.minimum(clocks.warp_sync[others], clocks.warp_sync[threads]) > times)
        if clocks.has_acquired:
            ordered |= np.minimum(self._published[earlier // stride], clocks.acquire[threads]) > times
        return ordered

    def note_strong_access(self, event: Event, kind: AccessKind, order: Order) -> None:
        """An atomic or volatile access may read or set a flag. Which flag it is does not matter here."""
        clocks = self.clocks[event.layout]
        if order in ("release", "acq_rel"):
            self.on_fence(event, "device")
        if kind != "load":
            slots = event.layout.slots[event.threads]
            self._published[clocks.first_thread // event.layout.block_stride + slots] = clocks.fence[slots]
        if kind != "store":
            clocks.acquire[event.threads] = np.maximum(clocks.acquire[event.threads], self.now)
            clocks.has_acquired = True

    def order_before(self, layout: ThreadLayout, time: int, *, within_warps: bool) -> None:
        """Pretends that all threads of the batch took part in a barrier, or in `__syncwarp`, at this time."""
        times = self.clocks[layout].warp_sync if within_warps else self.clocks[layout].barrier
        np.maximum(times, time, out=times)

    def on_batch_start(self, layout: ThreadLayout) -> None:
        self.clocks[layout] = BatchClocks(layout, self._first_threads[-1])
        self._layouts.append(ThreadLayout(layout.launch, layout.blocks))  # without its cached arrays
        self._first_threads.append(self._first_threads[-1] + layout.size)
        blocks = self._first_threads[-1] // layout.block_stride
        if blocks > self._published.size:
            self._published = np.pad(self._published, (0, blocks))

    def on_batch_end(self, layout: ThreadLayout) -> None:
        del self.clocks[layout]

    def on_barrier(self, arrivals: Sequence[Event], is_whole_block: bool) -> None:
        clocks = self.clocks[arrivals[0].layout]
        for event in arrivals:
            clocks.barrier[event.threads] = self.now
        clocks.oldest_barrier = int(clocks.barrier.min())
        self._share_acquires(clocks, arrivals, clocks.layout.block_stride)

    def on_warp_sync(self, arrivals: Sequence[WarpArrival]) -> None:
        events = [arrival.event for arrival in arrivals]
        clocks = self.clocks[events[0].layout]
        for event in events:
            clocks.warp_sync[event.threads] = self.now
        self._share_acquires(clocks, events, WARP_SIZE)

    def _share_acquires(self, clocks: BatchClocks, events: Sequence[Event], team_size: int) -> None:
        if clocks.has_acquired:
            latest = clocks.acquire.reshape(-1, team_size).max(axis=1)
            for event in events:
                clocks.acquire[event.threads] = latest[event.threads // team_size]

    def on_fence(self, event: Event, scope: Scope) -> None:
        self.clocks[event.layout].fence[event.layout.slots[event.threads]] = self.now

    def on_unknown_order(self, event: Event) -> None:
        layout, clocks = event.layout, self.clocks[event.layout]
        threads = np.flatnonzero(np.isin(layout.slots, layout.slots[event.threads]))
        clocks.barrier[threads] = np.maximum(clocks.barrier[threads], self.now)
        clocks.oldest_barrier = int(clocks.barrier.min())
        self.note_strong_access(event, "atomic", "acq_rel")

    def on_unknown_wait(self, event: Event) -> None:
        """Whatever these threads do next may come after any other access. A barrier passes that on to their block."""
        clocks = self.clocks[event.layout]
        clocks.acquire[event.threads] = NEVER_AGAIN
        clocks.has_acquired = clocks.has_unknown_waits = True

    def follows_unknown_wait(self, event: Event) -> bool:
        clocks = self.clocks[event.layout]
        return clocks.has_unknown_waits and bool((clocks.acquire[event.threads] == NEVER_AGAIN).any())

    def on_exit(self, layout: ThreadLayout, threads: Indexes) -> None:
        clocks = self.clocks[layout]
        clocks.barrier[threads] = clocks.warp_sync[threads] = NEVER_AGAIN
