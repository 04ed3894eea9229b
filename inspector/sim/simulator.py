"""Runs a launch, one batch of blocks after another."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Broadcast, Observer
from inspector.sim.externals import EXTERNALS, External
from inspector.sim.images import Image
from inspector.sim.launch import Budget, DeadlockError, Launch, Outcome, StopError
from inspector.sim.scheduler import Scheduler
from inspector.sim.state import Batch, LaunchState

_BATCH_THREADS = 1 << 14  # enough to hide NumPy's overhead, and few enough for the registers to stay in the cache
_HUGE_LAUNCH = 1 << 26  # threads. It may not finish, so its last blocks, where indexes overflow, run first
_MOST_WAITING_THREADS = 1 << 19  # more than any GPU keeps resident


def simulate(
    image: Image,
    symbol: str,
    launch: Launch,
    observers: Sequence[Observer] = (),
    *,
    blocks: Sequence[int] | None = None,
    budget: Budget | None = None,
    externals: Mapping[str, External] | None = None,
    specials: Mapping[str, int] | None = None,
) -> Outcome:
    """Runs the blocks with these linear indexes, or all of them.

    `externals` adds to the functions that the driver provides, and `specials` gives 32-bit special registers that
    depend on the device, such as "nsmid".
    """
    functions = {**EXTERNALS, **(externals or {})}
    state = LaunchState(image, symbol, launch, Broadcast(observers), budget or Budget(), functions, specials or {})
    running: dict[Batch, Iterator[DeadlockError]] = {}
    try:
        with np.errstate(all="ignore"):
            _run_batches(state, range(launch.block_count) if blocks is None else blocks, running)
    except StopError as stop:
        state.outcome.stop = stop.with_traceback(None)
    for batch in running:
        state.observer.on_batch_end(batch.layout)
    return state.outcome


def _run_batches(state: LaunchState, blocks: Sequence[int], running: dict[Batch, Iterator[DeadlockError]]) -> None:
    """A batch that waits for another block's store is suspended, and the next one starts."""
    size = max(1, _BATCH_THREADS // (state.launch.warps_per_block * WARP_SIZE))
    starts: Iterable[int] = range(0, len(blocks), size)
    if len(blocks) * state.launch.block_size > _HUGE_LAUNCH:
        last = (len(blocks) - 1) // size * size
        starts = chain([last], range(0, last, size))
    unstarted = (blocks[start : start + size] for start in starts)
    stalled: deque[tuple[Batch, DeadlockError, int]] = deque()  # each with the count of stores when it stalled
    while True:
        if stalled and stalled[0][2] != state.stores:
            batch = stalled.popleft()[0]
        elif len(stalled) * _BATCH_THREADS < _MOST_WAITING_THREADS and (following := next(unstarted, None)):
            batch = Batch(state, np.array(following, np.intp))
            running[batch] = Scheduler(batch).run()
            state.observer.on_batch_start(batch.layout)
        elif stalled:
            raise stalled[0][1]
        else:
            return
        if deadlock := next(running[batch], None):
            stalled.append((batch, deadlock, state.stores))
        else:
            del running[batch]
            state.outcome.blocks += batch.layout.blocks.size
            state.observer.on_batch_end(batch.layout)
