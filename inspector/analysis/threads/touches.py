"""Which elements of the kernel's arrays each thread of a few blocks accesses."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple, get_args

import numpy as np

from inspector.analysis.simulation.launches import Simulation
from inspector.analysis.threads.places import Thread, element_bytes
from inspector.ir.effects import Atomic, Load, Space, Store
from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Access, AccessKind, Event, Observer
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes

_MOST_TOUCHES = 5  # of one array, as in a stencil. Of more, the first stands for all


class Touch(NamedTuple):
    """A thread's first access by one instruction, through a pointer argument."""

    name: str
    kind: AccessKind
    offset: int  # in bytes
    element: int | None  # the bytes of one, if they are known. The offset is then that of its start


class TouchRecorder(Observer):
    """Watches a single batch."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._first: list[Access] = []  # each thread's first access by each operation
        self._has_accessed: dict[Operation, np.ndarray] = {}
        self._unnamed: list[Indexes] = []  # the threads with accesses that cannot be shown

    def on_batch_start(self, layout: ThreadLayout) -> None:
        self._layout = layout

    def on_access(self, access: Access) -> None:
        if access.space != "global":
            return
        index = self._simulation.argument_of.get(access.region) if access.region else None
        is_argument = index is not None and self._simulation.concrete.arguments[index].kind == "pointer"
        if access.doubt or not is_argument or not isinstance(access.effect, Load | Store | Atomic):
            self._unnamed.append(access.threads)
            return
        has_accessed = self._has_accessed.setdefault(access.operation, np.zeros(self._layout.size, bool))
        if (lanes := np.flatnonzero(~has_accessed[access.threads])).size:
            self._first.append(access.subset(lanes))
            has_accessed[access.threads] = True

    def on_unknown_access(self, event: Event, kind: AccessKind, space: Space, size: int, taint: int) -> None:
        if space in ("global", "generic"):
            self._unnamed.append(event.threads)

    def busiest(self, preferred: Thread) -> Thread:
        """`preferred`, unless it accesses nothing and another thread does."""
        work = Counter(thread for access in self._first for thread in access.threads.tolist())
        if work[self._number_of(preferred)] or not work:
            return preferred
        return Thread.of(self._layout.identify(max(work, key=lambda n: (work[n], n))), self._simulation.concrete)

    def of_warp(self, thread: Thread) -> dict[int, list[Touch]]:
        """For the threads of this thread's warp, by their number in the block."""
        found: defaultdict[int, list[Touch]] = defaultdict(list)
        for access in self._first:
            for lane in np.flatnonzero(access.threads // WARP_SIZE == self._number_of(thread) // WARP_SIZE).tolist():
                found[int(access.threads[lane]) % self._layout.block_stride].append(self._touch(access, lane))
        return {number: self._first_few(touches) for number, touches in found.items()}

    def has_other_accesses(self, thread: Thread, shown: list[Touch]) -> bool:
        number = self._number_of(thread)
        for access in self._first:
            for lane in np.flatnonzero(access.threads == number).tolist():
                touch = self._touch(access, lane)
                if touch not in shown or access.size > (touch.element or access.size):
                    return True
        return any(number in threads for threads in self._unnamed)

    def _number_of(self, thread: Thread) -> int:
        blocks = [
            self._layout.identify(start).block for start in range(0, self._layout.size, self._layout.block_stride)
        ]
        return blocks.index(thread.block) * self._layout.block_stride + thread.number

    def _touch(self, access: Access, lane: int) -> Touch:
        assert access.region
        index = self._simulation.argument_of[access.region]
        argument, element = self._simulation.concrete.arguments[index], element_bytes(self._simulation.kernel, index)
        offset = int(access.offsets[lane]) - (argument.offset or 0)
        return Touch(argument.name, access.kind, offset - offset % (element or 1), element)

    def _first_few(self, touches: Iterable[Touch]) -> list[Touch]:
        """Of each kind and array, in the order of the parameters. The copies in an unrolled loop would be noise."""
        names = [argument.name for argument in self._simulation.concrete.arguments]

        def group(touch: Touch) -> tuple[int, int]:
            return get_args(AccessKind).index(touch.kind), names.index(touch.name)

        most = 1 if self._simulation.function.loops else _MOST_TOUCHES
        groups = (list(each) for _, each in groupby(sorted(dict.fromkeys(touches), key=group), group))
        return [touch for each in groups for touch in (sorted(each) if len(each) <= most else each[:1])]
