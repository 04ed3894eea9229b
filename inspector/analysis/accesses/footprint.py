"""The distinct bytes of global memory that a launch accesses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import gcd
from typing import NamedTuple

import numpy as np

from inspector.analysis.accesses.costs import INACTIVE, Table
from inspector.analysis.accesses.recording import Recording
from inspector.analysis.accesses.sampling import Box, Sample
from inspector.analysis.accesses.trace import Accessed, Rows
from inspector.sim.memory import Region

_MOST_INTERVALS = 1 << 18


class _IrregularError(Exception):
    """The bytes of the blocks that were not simulated cannot be listed."""


class _Intervals(NamedTuple):
    """Ascending, and with gaps between them."""

    starts: Table
    ends: Table

    @property
    def size(self) -> int:
        return int((self.ends - self.starts).sum())

    def moved(self, distance: int) -> "_Intervals":
        return _Intervals(self.starts + distance, self.ends + distance)

    def repeated(self, step: int, count: int) -> "_Intervals":
        intervals, done = self, 1
        while step and done < count:
            more = min(done, count - done)
            intervals, done = _union([intervals, intervals.moved(more * step)]), done + more
            if intervals.starts.size > _MOST_INTERVALS:
                raise _IrregularError
        return intervals


def _union(parts: Iterable[_Intervals]) -> _Intervals:
    starts, ends = (np.sort(np.concatenate(column), kind="stable") for column in zip(*parts, strict=True))
    has_gap = starts[1:] > ends[:-1]
    return _Intervals(starts[np.append(True, has_gap)], ends[np.append(has_gap, True)])


class _Outline(NamedTuple):
    """What an estimate needs to know of one instruction's addresses."""

    position: int  # of the instruction
    first: int
    last: int
    step: int  # all its addresses differ by multiples of this
    size: int
    requested: float  # bytes, counting each as often as it is accessed


class Footprint:
    def __init__(self, recording: Recording, sample: Sample, *, is_exact: bool) -> None:
        """`is_exact` says that the sample accounts for every block and every iteration."""
        self._recording, self._sample = recording, sample
        self._rows = {
            key: rows
            for key, rows in recording.rows.items()
            if isinstance(key, Accessed) and key.space == "global" and key.region
        }
        try:
            self._listed = {key: self._list(key, rows) for key, rows in self._rows.items()} if is_exact else None
        except _IrregularError:
            self._listed = None

    @property
    def is_exact(self) -> bool:
        return self._listed is not None

    def bytes_of(self, accesses: Iterable[Accessed]) -> int:
        """Accesses whose addresses are unknown add nothing."""
        by_allocation: defaultdict[Region, list[Accessed]] = defaultdict(list)
        for access in accesses:
            if access.region and access in self._rows:
                by_allocation[access.region.alias_of or access.region].append(access)
        if self._listed is None:
            return sum(_estimate([self._outlines[each] for each in own]) for own in by_allocation.values())
        return sum(_union(self._listed[each] for each in own).size for own in by_allocation.values())

    def _list(self, access: Accessed, rows: Rows) -> _Intervals:
        repeated = (each for box in self._sample.alike for each in _iter_repeated(rows, box, access.size))
        return _union([_intervals_of(rows.offsets, access.size), *repeated])

    @cached_property
    def _outlines(self) -> dict[Accessed, _Outline]:
        return {access: self._outline(access, rows) for access, rows in self._rows.items()}

    def _outline(self, access: Accessed, rows: Rows) -> _Outline:
        is_active, highest = rows.offsets != INACTIVE, rows.offsets.max(axis=1)
        first, fullest = int(rows.offsets[is_active].min()), int(is_active.sum(axis=1).argmax())
        step = int(np.gcd.reduce(np.append(highest, rows.offsets[fullest, is_active[fullest]]) - first))
        requested = access.size * float(is_active.sum(axis=1) @ self._recording.counts_of(rows))
        return _Outline(access.operation.position, first, int(highest.max()), step, access.size, requested)


def _intervals_of(requests: Table, size: int) -> _Intervals:
    offsets = requests[requests != INACTIVE]
    return _union([_Intervals(offsets, offsets + size)])


def _iter_repeated(rows: Rows, box: Box, size: int) -> Iterator[_Intervals]:
    """Each request of the box's first block moves by a fixed step along each axis."""
    blocks = box.block(0, 0, 0), box.block(-1, -1, -1), *map(box.neighbour, range(3))
    first, last, *neighbours = tables = [rows.offsets[rows.blocks == block] for block in blocks]
    if len(set(map(len, tables))) > 1:
        raise _IrregularError
    counts, origins = np.array(list(map(len, box.ranges))), first.max(axis=1)
    steps = np.stack([each.max(axis=1) - origins for each in neighbours], axis=1)
    if (origins + steps @ (counts - 1) != last.max(axis=1)).any():
        raise _IrregularError
    for own_steps in np.unique(steps, axis=0):
        intervals = _intervals_of(first[(steps == own_steps).all(axis=1)], size)
        for step, count in sorted(zip(own_steps.tolist(), counts.tolist(), strict=True)):
            intervals = intervals.repeated(step, count)
        yield intervals


def _estimate(outlines: Sequence[_Outline]) -> int:
    """The sample has the first and last blocks and iterations. What lies between is taken to be accessed evenly."""
    positions, firsts, lasts, _, sizes, requested = map(np.array, zip(*outlines, strict=True))
    lasts = np.where(positions[:, None] == positions, lasts, INACTIVE).max(axis=1)
    period = gcd(*(outline.step for outline in outlines))
    within = _union([_Intervals(firsts % period, firsts % period + sizes)]).size if period else 0
    if within >= period:
        spanned = _union([_Intervals(firsts, lasts + sizes)]).size
    else:
        spanned = _union([_Intervals(firsts // period, lasts // period + 1)]).size * within
    return round(min(spanned, requested.sum()))
