"""Lets other features observe the launches of a run.

@contextmanager
def watch(live: LiveLaunch) -> Iterator[Sequence[Observer]]:
    counter = Counter()   # memory holds the launch's inputs here
    yield [counter]
    ...                   # and its results here, with `live.outcome`

run_sources(paths, request, options, watch=watch)
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from msgspec import Struct

from inspector.model.program import Kernel
from inspector.model.run import RunLaunch
from inspector.runtime.memory import DeviceMemory
from inspector.sim.events import Observer
from inspector.sim.images import PtxImage
from inspector.sim.launch import Launch, Outcome


class LiveLaunch(Struct):
    """An accepted launch by the host or by a kernel, while it is being simulated."""

    record: RunLaunch  # as in `Run.launches`
    kernel: Kernel
    image: PtxImage
    launch: Launch  # each argument is `bytes`
    memory: DeviceMemory
    outcome: Outcome | None = None  # once the kernel has run


Watcher: TypeAlias = Callable[[LiveLaunch], AbstractContextManager[Sequence[Observer]]]


def watch_nothing(live: LiveLaunch) -> AbstractContextManager[Sequence[Observer]]:
    return nullcontext(())
