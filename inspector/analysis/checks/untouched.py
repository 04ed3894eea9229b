"""The elements that a grid which is too small for its data never touches. That may be intended, so it is no finding."""

from collections.abc import Iterable
from itertools import combinations_with_replacement
from math import prod

import numpy as np

from inspector.analysis.simulation.launches import Simulation
from inspector.analysis.threads.places import element_bytes
from inspector.model.coverage import UntouchedElements
from inspector.sim.events import Access, Observer
from inspector.sim.launch import Budget
from inspector.sim.memory import Region

_MOST_ELEMENTS = 1 << 24
_WHOLE_LAUNCH = Budget(300_000)


class Reach(Observer):
    """How far the accesses to each allocation go."""

    def __init__(self) -> None:
        self.ends: dict[Region, int] = {}
        self.of_last_thread: dict[Region, bool] = {}  # the regions that it accesses, and whether it writes them

    def on_access(self, access: Access) -> None:
        region, layout = access.region, access.layout
        if access.space != "global" or region is None or region.size is None:
            return
        self.ends[region] = max(self.ends.get(region, 0), int(access.offsets.max()) + access.size)
        if access.threads[-1] == layout.threads[-1] and layout.blocks[-1] == layout.launch.block_count - 1:
            self.of_last_thread[region] = self.of_last_thread.get(region) or access.kind == "store"


class _Touched(Observer):
    def __init__(self, region: Region, element: int, length: int) -> None:
        self._region, self._element = region, element
        self.is_touched = np.zeros(length, bool)

    def on_access(self, access: Access) -> None:
        if access.region is self._region and (valid := access.valid()):
            for part in range(0, valid.size, self._element):
                self.is_touched[(valid.offsets + part) // self._element] = True


def possible_lengths(arguments: Iterable[int]) -> set[int]:
    """The numbers of elements that a kernel's integer arguments could stand for."""
    numbers = list(arguments)
    return {*numbers, *map(prod, combinations_with_replacement(numbers, 2))}


def find_untouched(simulation: Simulation, reach: Reach) -> UntouchedElements | None:
    """For an array whose length the kernel is given, and at which even the last thread of the grid still works."""
    lengths = possible_lengths(each.known_integer for each in simulation.concrete.arguments if each.known_integer)
    for region in sorted(reach.of_last_thread, key=lambda region: not reach.of_last_thread[region]):
        index, size = simulation.argument_of.get(region), region.size or 0
        element = None if index is None else element_bytes(simulation.kernel, index)
        if not element or size / element not in lengths or not reach.ends[region] < size <= _MOST_ELEMENTS * element:
            continue
        if simulation.pointers[region].offset:
            continue
        touched = _Touched(region, element, size // element)
        if not simulation.run([touched], range(simulation.launch.block_count), budget=_WHOLE_LAUNCH).is_exact:
            return None
        missed = np.flatnonzero(~touched.is_touched)
        if missed.size and touched.is_touched.size - missed.size >= simulation.launch.block_size:
            return UntouchedElements(region.name, int(missed[0]), missed.size, touched.is_touched.size)
    return None
