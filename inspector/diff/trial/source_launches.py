"""Test inputs from the launches in the source. Each side keeps its own grid, block and arguments."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

from inspector.analysis.launch.concrete import Argument, ConcreteLaunch, concrete_launches
from inspector.diff.side import Side
from inspector.diff.trial.inputs import Pointer, SideLaunch, Value, float_argument
from inspector.diff.trial.subject import Subject

_SIZES = [1 << power for power in range(5, 17)]
_TYPICAL_SIZE, _RAGGED_SIZE = 1024, 1025
_LOOP_SIZE = 256  # the most that a size starts at if the grid does not depend on it
_ENOUGH_BLOCKS = 3
_MAX_LAUNCHES = 3  # of one kernel
_UNKNOWN_MEMBER = 64  # an integer member of a struct that the host analysis does not know


class SourceLaunch:
    """One launch in the source of each side. If only one side has a launch, both use it."""

    def __init__(self, subjects: Sequence[Subject], hosts: Sequence[Subject], indexes: Sequence[int]) -> None:
        self._subjects, self._hosts, self._indexes = subjects, hosts, indexes
        old, new = (_variables(launch) for launch in self._concrete(_TYPICAL_SIZE))
        renamed = dict(zip((n for n in old if n not in new), (n for n in new if n not in old), strict=False))
        self._variables = [(name, renamed.get(name, name)) for name in dict.fromkeys((*old, *new))]
        self._variables = [names for names in self._variables if names[0] not in renamed.values()]

    def iter_launches(self) -> Iterator[list[SideLaunch]]:
        """Round sizes first, then ones that leave a ragged last block, then larger ones for longer loops."""
        size = next((size for size in _SIZES if self._has_enough_blocks(size)), _SIZES[1])
        in_grid = {each.name for launch in self._concrete(_TYPICAL_SIZE) for each in launch.grid_premises}
        ragged = [names for names in self._variables if not self._rounds_down(names[0], size)]
        for seed, (scale, excess) in enumerate([(1, 0), (1, 3), (0, 5), (1, 4), (4, 1), (2, 0), (16, 7), (128, 3)]):
            values = {}
            for index, names in enumerate(self._variables):
                base = size if in_grid.intersection(names) else min(size, _LOOP_SIZE)
                if names in ragged and excess:
                    values[names] = scale * (base + base // 4) + excess + 12 * (index % 3)
                else:
                    values[names] = max(scale, 1) * base * (1 + index % 2 if seed else 1)
            by_name = {name: value for names, value in values.items() for name in names}
            launches = self._concrete(_TYPICAL_SIZE, by_name)
            if all(map(_is_computed, launches)):
                yield [_side_launch(*pair, seed) for pair in zip(self._subjects, launches, strict=True)]

    def _concrete(self, size: int, values: Mapping[str, int] | None = None) -> list[ConcreteLaunch]:
        found = [_launches_of(host, size, values) for host in self._hosts]
        return [own[min(index, len(own) - 1)] for own, index in zip(found, self._indexes, strict=True)]

    def _has_enough_blocks(self, size: int) -> bool:
        """A grid that does not depend on the sizes is ignored."""
        launches = self._concrete(_TYPICAL_SIZE, {name: size for names in self._variables for name in names})
        counts = [prod(launch.grid) for launch in launches if launch.grid_premises]
        return all(map(_is_computed, launches)) and bool(counts) and min(counts) >= _ENOUGH_BLOCKS

    def _rounds_down(self, name: str, size: int) -> bool:
        """Whether the old grid is like `n / 256`, which tells that the size is always a multiple of the block."""
        grids = (
            self._concrete(_TYPICAL_SIZE, {name: value})[0].grid
            for value in (4 * size - 1, 4 * size, 4 * size + 1, 8 * size)
        )
        return any(
            below < exact == above and double == 2 * exact for below, exact, above, double in zip(*grids, strict=True)
        )


def source_launches(subjects: Sequence[Subject]) -> list[SourceLaunch]:
    """Empty if neither side has a launch whose sizes the host analysis can compute."""
    launches = [_launches_of(subject, _RAGGED_SIZE) for subject in subjects]
    old, new = ([n for n, each in enumerate(own) if _is_computed(each)] for own in launches)
    if old and new:
        pairs = list(zip(old, new, strict=True)) if len(old) == len(new) else [(old[0], new[0])]
        pairs.sort(key=lambda pair: not _is_edited(launches[0][pair[0]], launches[1][pair[1]]))
        return [SourceLaunch(subjects, subjects, pair) for pair in pairs[:_MAX_LAUNCHES]]
    if subjects[0].fields != subjects[1].fields:
        return []
    host = subjects[0] if old else subjects[1]
    return [SourceLaunch(subjects, [host, host], [index, index]) for index in (old or new)[:_MAX_LAUNCHES]]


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


def _launches_of(
    subject: Subject, size: int = _TYPICAL_SIZE, values: Mapping[str, int] | None = None
) -> list[ConcreteLaunch]:
    return concrete_launches(subject.side.inspection, subject.kernel, subject.program.ir, size, values or {})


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
