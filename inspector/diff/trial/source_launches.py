"""Test inputs from the launches in the source. Each side keeps its own grid, block and arguments."""

import random
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from inspector.analysis.launch.concrete import (
    Argument,
    ConcreteLaunch,
    concrete_launch,
    concrete_launches,
    written_launches,
)
from inspector.analysis.launch.picks import Picks
from inspector.diff.side import Side
from inspector.diff.trial.inputs import Pointer, SideLaunch, Value, float_argument
from inspector.diff.trial.subject import Subject
from inspector.model.source import Invocation

_SIZES = [1 << power for power in range(5, 17)]
_TYPICAL_SIZE, _RAGGED_SIZE = 1024, 1025
_LOOP_SIZE = 256  # the most that a size starts at if the grid does not depend on it
_ENOUGH_BLOCKS = 3
_FEW_VARIABLES, _TINY_INPUTS = 4, 6
_MAX_LAUNCHES = 3  # of one kernel
_UNKNOWN_MEMBER = 64  # an integer member of a struct that the host analysis does not know


class _Written(NamedTuple):
    host: Subject
    invocation: Invocation
    example: ConcreteLaunch

    def with_values(self, values: Mapping[str, int]) -> ConcreteLaunch:
        picks = Picks(self.host.kernel, self.host.program.ir, _TYPICAL_SIZE, values)
        return concrete_launch(self.example.site, self.invocation, picks)


class SourceLaunch:
    """One launch in the source of each side. If only one side has a launch, both use it."""

    def __init__(self, subjects: Sequence[Subject], written: Sequence[_Written]) -> None:
        self._subjects, self._written = subjects, written
        typical = self._concrete({})
        self._in_grid = {premise.name for launch in typical for premise in launch.grid_premises}
        old, new = map(_variables, typical)
        renamed = dict(zip((n for n in old if n not in new), (n for n in new if n not in old), strict=False))
        self._variables = [(name, renamed.get(name, name)) for name in dict.fromkeys((*old, *new))]
        self._variables = [names for names in self._variables if names[0] not in renamed.values()]

    def iter_launches(self) -> Iterator[list[SideLaunch]]:
        for seed, values in enumerate(self._iter_values()):
            by_name = {name: value for names, value in values.items() for name in names}
            launches = self._concrete(by_name)
            if all(map(_is_computed, launches)):
                yield [_side_launch(*pair, seed) for pair in zip(self._subjects, launches, strict=True)]

    def _iter_values(self) -> Iterator[dict[tuple[str, str], int]]:
        """Round sizes, then ones that leave a ragged last block, then larger ones for longer loops.

        Where there are many, as in a convolution, they multiply, and some are strides or paddings. So tiny ones come
        first, of which one at a time is large.
        """
        size = next((size for size in _SIZES if self._has_enough_blocks(size)), _SIZES[1])
        ragged = [names for names in self._variables if not self._rounds_down(names[0], size)]
        if len(self._variables) > _FEW_VARIABLES:
            rng = random.Random(0)
            for large in rng.sample(self._variables, min(len(self._variables), _TINY_INPUTS)):
                chosen = {names: rng.randint(33, 70) if names == large else rng.randint(1, 5) for names in ragged}
                yield dict.fromkeys(self._variables, size) | chosen
        for seed, (scale, excess) in enumerate([(1, 0), (1, 3), (0, 5), (1, 4), (4, 1), (2, 0), (16, 7), (128, 3)]):
            values = {}
            for index, names in enumerate(self._variables):
                base = size if self._in_grid.intersection(names) else min(size, _LOOP_SIZE)
                if names in ragged and excess:
                    values[names] = scale * (base + base // 4) + excess + 12 * (index % 3)
                else:
                    values[names] = max(scale, 1) * base * (1 + index % 2 if seed else 1)
            yield values

    def _concrete(self, values: Mapping[str, int]) -> list[ConcreteLaunch]:
        return [written.with_values(values) for written in self._written]

    def _has_enough_blocks(self, size: int) -> bool:
        """A grid that does not depend on the sizes is ignored."""
        launches = self._concrete({name: size for names in self._variables for name in names})
        counts = [prod(launch.grid) for launch in launches if launch.grid_premises]
        return all(map(_is_computed, launches)) and bool(counts) and min(counts) >= _ENOUGH_BLOCKS

    def _rounds_down(self, name: str, size: int) -> bool:
        """Whether the old grid is like `n / 256`, which tells that the size is always a multiple of the block."""
        if name not in self._in_grid:
            return False
        values = 4 * size - 1, 4 * size, 4 * size + 1, 8 * size
        grids = (self._written[0].with_values({name: value}).grid for value in values)
        return any(
            below < exact == above and double == 2 * exact for below, exact, above, double in zip(*grids, strict=True)
        )


def source_launches(subjects: Sequence[Subject]) -> list[SourceLaunch]:
    """Empty if neither side has a launch whose sizes the host analysis can compute."""
    old, new = map(_written_launches, subjects)
    if old and new:
        pairs = list(zip(old, new, strict=True)) if len(old) == len(new) else [(old[0], new[0])]
        pairs.sort(key=lambda pair: not _is_edited(pair[0].example, pair[1].example))
        return [SourceLaunch(subjects, pair) for pair in pairs[:_MAX_LAUNCHES]]
    if subjects[0].fields != subjects[1].fields:
        return []
    return [SourceLaunch(subjects, [each, each]) for each in (old or new)[:_MAX_LAUNCHES]]


def _written_launches(host: Subject) -> list[_Written]:
    launches = written_launches(host.side.inspection, Picks(host.kernel, host.program.ir, _RAGGED_SIZE))
    return [_Written(host, invocation, example) for invocation, example in launches if _is_computed(example)]


def is_launched_differently(sides: Sequence[Side], symbols: Sequence[str]) -> bool:
    """Whether the host gives the same problem to the two sides in different launches."""
    if not all(
        side.inspection.launches and symbol in side.kernels for side, symbol in zip(sides, symbols, strict=True)
    ):
        return False
    old, new = (
        concrete_launches(side.inspection, side.kernels[symbol], None, _RAGGED_SIZE)
        for side, symbol in zip(sides, symbols, strict=True)
    )
    return len(old) == len(new) and any(map(_is_edited, old, new))


def _is_edited(old: ConcreteLaunch, new: ConcreteLaunch) -> bool:
    """Other arguments may just mean another problem size, unless the buffers are known to have kept their sizes."""
    if not (_is_computed(old) and _is_computed(new)):
        return False
    values = [[(each.value, each.offset) for each in launch.arguments] for launch in (old, new)]
    if values[0] == values[1]:
        return (old.grid, old.block, old.shared_bytes) != (new.grid, new.block, new.shared_bytes)
    sizes = [[each.allocation.bytes for each in launch.arguments if each.allocation] for launch in (old, new)]
    return any(sizes[0]) and sizes[0] == sizes[1]


def _is_computed(launch: ConcreteLaunch) -> bool:
    premises = (*launch.grid_premises, *launch.block_premises)
    return launch.site is not None and not any(each.is_picked and each.name == "--grid" for each in premises)


def _variables(launch: ConcreteLaunch) -> list[str]:
    """The run-time values that a test may choose. Those that set the block size keep the value that was picked."""
    fixed = {premise.name for premise in launch.block_premises}
    picked = (premise.name for premise in launch.premises if premise.is_picked)
    return [name for name in dict.fromkeys(picked) if name not in fixed and not name.startswith("--")]


def _side_launch(subject: Subject, launch: ConcreteLaunch, seed: int) -> SideLaunch:
    values: dict[str, Value] = {}
    buffers: dict[object, str] = {}  # by allocation
    sizes = {}
    for field in subject.fields:
        argument = _argument_at(launch.arguments[field.parameter], field.offset)
        if argument and argument.value is not None:
            values[field.key] = argument.value
        elif field.kind == "float":
            values[field.key] = float_argument(field.key, seed)
        elif field.kind != "pointer":
            values[field.key] = seed % 2 if field.kind == "flag" else _UNKNOWN_MEMBER
        elif argument and argument.allocation and argument.offset is not None:
            buffer = buffers.setdefault(argument.allocation, field.key)
            values[field.key] = Pointer(buffer, argument.offset)
            if argument.allocation.bytes is not None:
                sizes[buffer] = argument.allocation.bytes
        else:
            values[field.key] = Pointer(field.key)
    is_shared_unknown = any(each.is_picked and each.name == "--shared" for each in launch.shared_premises)
    shared_bytes = None if is_shared_unknown else launch.shared_bytes
    return SideLaunch(launch.grid, launch.block, shared_bytes, values, sizes, launch.at)


def _argument_at(parameter: Argument, offset: int) -> Argument | None:
    return dict(parameter.members).get(offset) if parameter.kind == "other" else parameter
