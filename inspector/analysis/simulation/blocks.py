"""Chooses the blocks of a large grid in which a bug would show: the corners, and both sides of each guard's edge."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np

from inspector.analysis.simulation.launches import Simulation
from inspector.ir.operations import Operation
from inspector.sim.events import Access, Observer
from inspector.sim.launch import Dim3, Launch, Outcome
from inspector.sim.threads import flatten

_SMALL_LAUNCH = 4096  # threads; such a launch is simulated whole
_SEARCH_WIDTH = 6  # blocks that each round of the search for an edge tries


class _AccessesByBlock(Observer):
    def __init__(self) -> None:
        self.operations: defaultdict[int, set[Operation]] = defaultdict(set)

    def on_access(self, access: Access) -> None:
        if access.space == "global":
            layout = access.layout
            is_whole = access.threads.size == layout.threads.size
            for block in (
                layout.blocks if is_whole else layout.blocks[np.unique(layout.slots[access.threads])]
            ).tolist():
                self.operations[block].add(access.operation)


def is_small(launch: Launch) -> bool:
    return launch.block_count * launch.block_size <= _SMALL_LAUNCH


def corner_blocks(launch: Launch) -> list[int]:
    """The corners of the grid, and the first block's neighbours, which are likeliest to race with it."""
    corners = product(*({0, extent - 1} for extent in launch.grid))
    neighbours = (_moved((0, 0, 0), axis, min(1, extent - 1)) for axis, extent in enumerate(launch.grid))
    return sorted({flatten((x, y, z), launch.grid) for x, y, z in (*corners, *neighbours)})


def run_telling_blocks(
    simulation: Simulation, make_observers: Callable[[], Sequence[Observer]]
) -> tuple[list[Outcome], int]:
    """Simulates a small launch whole, and otherwise the chosen blocks. Returns the outcomes and the count of blocks."""
    launch = simulation.launch
    if is_small(launch):
        return [simulation.run(make_observers(), range(launch.block_count))], launch.block_count
    accesses, blocks = _AccessesByBlock(), corner_blocks(launch)
    outcomes = [simulation.run([*make_observers(), accesses], blocks)]
    if not outcomes[0].stop and (edges := _edge_blocks(simulation, accesses, set(blocks))):
        outcomes.append(simulation.run(make_observers(), edges))
        blocks += edges
    return outcomes, len(set(blocks))


def _edge_blocks(simulation: Simulation, accesses: _AccessesByBlock, done: set[int]) -> list[int]:
    """Where the last block along an axis makes other accesses than the second, a guard's edge lies between them."""
    grid = simulation.launch.grid
    edges = [_edge(simulation, accesses, axis) if extent > 3 else [extent - 1] for axis, extent in enumerate(grid)]
    return sorted({flatten((x, y, z), grid) for x, y, z in product(*edges)} - done)


def _edge(simulation: Simulation, accesses: _AccessesByBlock, axis: int) -> list[int]:
    grid = simulation.launch.grid

    def block_at(position: int) -> int:
        return flatten(_moved((0, 0, 0), axis, position), grid)

    def differs(one: int, other: int) -> bool:
        return accesses.operations[block_at(one)] != accesses.operations[block_at(other)]

    low, high = 1, grid[axis] - 1
    if not differs(low, high):
        return [high]
    while high - low > 1:
        # A grid is usually at most one block too large, so the block before the last is always tried.
        tried = sorted({high - 1, *np.linspace(low, high, _SEARCH_WIDTH + 2, dtype=int).tolist()} - {low, high})
        if simulation.run([accesses], [block_at(position) for position in tried]).stop:
            break
        low, high = [pair for pair in pairwise([low, *tried, high]) if differs(*pair)][-1]
    return [low, high]


def _moved(block: Dim3, axis: int, position: int) -> Dim3:
    x, y, z = (position if own == axis else index for own, index in enumerate(block))
    return x, y, z
