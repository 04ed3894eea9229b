"""Chooses the blocks that stand for a whole grid.

The grid is a box of blocks. A box is probed at its corners, next to its first corner and in its middle. If the probes
behave alike, so do the rest, or so it is assumed. Otherwise the box is divided, until the budget is spent.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import prod
from typing import NamedTuple, Protocol

from inspector.analysis.simulation.blocks import is_small
from inspector.analysis.simulation.launches import Simulation
from inspector.sim.launch import Dim3, Outcome
from inspector.sim.threads import flatten

_SMALL_BOX = 4  # blocks; all of them are simulated
_LEAST_ROUNDS = 3  # however long each takes
_THREADS_PER_ROUND = 1 << 15


class Recording(Protocol):
    simulation: Simulation
    outcomes: list[Outcome]
    signatures: dict[int, int]  # of the blocks that were run; equal for those that behave alike

    def run(self, blocks: Sequence[int]) -> None: ...


class Box(NamedTuple):
    ranges: tuple[range, ...]  # of block indexes, along x, y and z
    grid: Dim3

    @property
    def size(self) -> int:
        return prod(map(len, self.ranges))

    def block(self, *steps: int) -> int:
        """The linear index of the block that is so many steps from the first corner, along x, y and z."""
        x, y, z = (indexes[step] for indexes, step in zip(self.ranges, steps, strict=True))
        return flatten((x, y, z), self.grid)

    def neighbour(self, axis: int) -> int:
        return self.block(*(int(own == axis and len(self.ranges[own]) > 1) for own in range(3)))

    @property
    def blocks(self) -> set[int]:
        return {self.block(*steps) for steps in product(*(range(len(indexes)) for indexes in self.ranges))}

    @property
    def representatives(self) -> set[int]:
        """Their mean is right for work that grows evenly along each axis."""
        if self.size <= _SMALL_BOX:
            return self.blocks
        middle = self.block(*(len(indexes) // 2 for indexes in self.ranges))
        return {middle, *(self.block(*steps) for steps in product((0, -1), repeat=3))}

    @property
    def probes(self) -> set[int]:
        return self.representatives | {self.neighbour(axis) for axis in range(3)}


class Sample(NamedTuple):
    alike: list[Box]  # the probes of each behave alike
    whole: list[Box]  # every block of these was simulated
    uneven: list[Box]

    @property
    def weights(self) -> dict[int, float]:
        weights = Counter[int]({block: 1 for box in self.whole for block in box.blocks})
        for box in (*self.alike, *self.uneven):
            blocks = box.representatives
            weights.update(dict.fromkeys(blocks, box.size / len(blocks)))
        return dict(weights)


def take_sample(recording: Recording, work: float) -> Sample:
    """Simulates blocks until they account for the grid, or until about `work` is spent."""
    launch = recording.simulation.launch
    grid = Box(tuple(map(range, launch.grid)), launch.grid)
    if is_small(launch):
        return complete_sample(recording)
    sample, fresh = Sample([], [], []), [grid]
    while fresh:
        _simulate(recording, {block for box in fresh for block in box.probes})
        for box in fresh:
            is_alike = len({recording.signatures[block] for block in box.probes}) == 1
            (sample.whole if box.size <= _SMALL_BOX else sample.alike if is_alike else sample.uneven).append(box)
        is_spent = len(recording.outcomes) >= _LEAST_ROUNDS and work_spent(recording) > work
        fresh = [] if is_spent or recording.outcomes[-1].stop else _divide_largest(sample.uneven, recording)
    return sample


def complete_sample(recording: Recording) -> Sample:
    extents = recording.simulation.launch.grid
    grid = Box(tuple(map(range, extents)), extents)
    _simulate(recording, grid.blocks)
    return Sample([], [grid], [])


def work_spent(recording: Recording) -> float:
    return sum(outcome.work for outcome in recording.outcomes)


def _simulate(recording: Recording, blocks: set[int]) -> None:
    if missing := blocks - recording.signatures.keys():
        recording.run(sorted(missing))


def _divide_largest(uneven: list[Box], recording: Recording) -> list[Box]:
    """Takes as many boxes out of `uneven` as one round can probe the parts of."""
    uneven.sort(key=lambda box: box.size)
    parts: list[Box] = []
    room = _THREADS_PER_ROUND // recording.simulation.launch.block_size
    while uneven and sum(len(part.probes) for part in parts) < room:
        parts += _divide(uneven.pop(), recording.signatures)
    return parts


def _divide(box: Box, signatures: dict[int, int]) -> Iterator[Box]:
    axes = [axis for axis in range(3) if _varies_along(box, axis, signatures)]
    axes = axes or [max(range(3), key=lambda axis: len(box.ranges[axis]))]
    pieces = [[indexes] for indexes in box.ranges]
    for axis in axes:
        indexes, count = box.ranges[axis], 4 if len(axes) == 1 else 2
        cuts = {len(indexes) * piece // count for piece in range(count)}
        if indexes.stop == box.grid[axis]:  # the blocks at the edges of the grid are the likeliest to differ
            is_first_special = signatures[box.block(0, 0, 0)] != signatures[box.neighbour(axis)]
            cuts = {0, int(is_first_special), len(indexes) - 1}
        pieces[axis] = [indexes[start:stop] for start, stop in pairwise([*sorted(cuts), len(indexes)])]
    return (Box(ranges, box.grid) for ranges in product(*pieces))


def _varies_along(box: Box, axis: int, signatures: dict[int, int]) -> bool:
    corners = [steps for steps in product((0, -1), repeat=3) if steps[axis] == 0]
    pairs = [(box.block(*steps), box.block(*steps[:axis], -1, *steps[axis + 1 :])) for steps in corners]
    return any(signatures[one] != signatures[other] for one, other in (*pairs, (pairs[0][0], box.neighbour(axis))))
