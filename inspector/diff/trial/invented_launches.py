"""Test inputs for a kernel that has no launch. Both sides get the same grid, block and arguments."""

import random
from collections import defaultdict
from collections.abc import Sequence
from math import prod

from inspector.analysis.device.occupancy import MAX_THREADS
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.diff.trial.fields import Field
from inspector.diff.trial.inputs import Pointer, SideLaunch, Value, float_argument
from inspector.diff.trial.subject import Subject
from inspector.model.assumptions import Sizes

_BLOCKS: dict[int, list[Sizes]] = {  # by the number of thread axes that the kernel reads
    1: [(64, 1, 1), (256, 1, 1), (32, 1, 1), (128, 1, 1)],
    2: [(16, 16, 1), (32, 8, 1), (8, 8, 1), (32, 4, 1), (32, 1, 1)],
    3: [(8, 4, 2), (32, 2, 2), (64, 1, 1)],
}
_TINY, _SMALL, _MEDIUM, _NEGATIVE = range(3), range(3, 10), range(33, 140), range(-9, 0)
_LEAST, _LARGE = range(1, 4), range(5000, 12000)
_CHEAP = (range(2, 3), range(4, 5))
_RANGES = [
    [_MEDIUM],
    [_SMALL],
    [_SMALL, _MEDIUM],
    [_NEGATIVE],
    [_MEDIUM],
    [_TINY, _SMALL, _MEDIUM],
    [_NEGATIVE, _MEDIUM],
]
_SPECIAL_FLOATS = (0.0, 1.0, -1.0, 2.0, 1e-3, 300.0, 1e6)  # the last takes the slow path of sinf
_LARGEST_CONSTANT = 4096
_LARGEST_GRID = 1 << 14  # threads


class InventedLaunches:
    """Proposes launches from a fixed seed: fresh ones, and variations of those that reached new code."""

    def __init__(self, subjects: Sequence[Subject], *, is_cautious: bool) -> None:
        """`is_cautious` avoids negative arguments and overflow, since compilers differ on undefined behaviour."""
        self._fields = list({field.key: field for subject in subjects for field in subject.fields}.values())
        self._specials = subjects[0].special_registers | subjects[1].special_registers
        self._is_cautious = is_cautious
        self._random = random.Random(0)
        self._count = 0
        compared = (number for subject in subjects for _, number in subject.iter_comparisons())
        self._constants = sorted({n for n in compared if isinstance(n, int) and 0 <= n <= _LARGEST_CONSTANT}) or [1]
        examples = [concrete_launches(s.side.inspection, s.kernel, s.program.ir)[0] for s in reversed(subjects)]
        self._blocks = self._candidate_blocks(subjects, examples)
        assumptions = subjects[1].side.inspection.assumptions
        self._given, self._grid, self._shared_bytes = (
            dict(assumptions.values),
            assumptions.grid,
            assumptions.shared_bytes,
        )

    def _candidate_blocks(self, subjects: Sequence[Subject], examples: Sequence[ConcreteLaunch]) -> list[Sizes]:
        pairs = zip(reversed(subjects), examples, strict=True)
        required = [
            each.block for subject, each in pairs if each.block_origin != "picked" or subject.kernel.required_block
        ]
        if required:
            return required[:1]
        axes = [n for n, axis in enumerate("xyz", 1) if self._specials & {f"%tid.{axis}", f"%ntid.{axis}"}]
        most = min(subject.kernel.launch_bound or MAX_THREADS for subject in subjects)
        is_constrained = any(subject.kernel.launch_bound or subject.has_shared_memory for subject in subjects)
        # An example's block is worth trying first if it was inferred from a launch bound or a shared array.
        examples = examples if is_constrained else []
        candidates = dict.fromkeys((*(each.block for each in examples), *_BLOCKS[max(axes, default=1)]))
        return [block for block in candidates if prod(block) <= most]

    def reject_block(self) -> None:
        """Moves on to the next candidate, because the old side misbehaved with this one."""
        self._blocks.append(self._blocks.pop(0))

    def fresh(self) -> SideLaunch:
        """The first one makes every size two whole blocks, which suits kernels that have no bounds check.

        A cautious search needs few inputs, so it starts with cheap ones that still repeat each loop.
        """
        lead_in = _CHEAP if self._is_cautious else ()
        index, self._count = self._count - len(lead_in), self._count + 1
        if index < 0:
            return self._launch({field.key: self._value(field, [lead_in[index]]) for field in self._fields})
        if self._is_cautious and index % 2:
            return self._with_one_large_size()
        ranges = [own for own in _RANGES[(index - 1) % len(_RANGES)] if not (self._is_cautious and own == _NEGATIVE)]
        if index % 8 == 0:
            whole = (2 + index // 8) * min(self._blocks[0][0], 32 if index else 1024)
            ranges = [range(whole, whole + 1)]
        return self._launch({field.key: self._value(field, ranges or [_MEDIUM]) for field in self._fields})

    def _with_one_large_size(self) -> SideLaunch:
        """It reaches the unrolled part of a loop that strides over the block or the grid."""
        large = self._random.choice([None, *(field for field in self._fields if field.kind in ("signed", "unsigned"))])
        return self._launch({f.key: self._value(f, [_LARGE if f is large else _LEAST]) for f in self._fields})

    def varied(self, launch: SideLaunch) -> SideLaunch:
        values = dict(launch.values)
        scalars = [field for field in self._fields if field.kind != "pointer"]
        pool = self._fields if self._is_cautious and self._random.random() < 0.2 else scalars
        for field in self._random.sample(pool, min(len(pool), self._random.choice([1, 1, 2, 3, 6]))):
            values[field.key] = self._other_value(field, values[field.key])
        return self._launch(values)

    def aliased(self, launch: SideLaunch, offset: int) -> SideLaunch | None:
        """Makes pointers overlap where C++ allows it: they have one type, and none is `__restrict__`."""
        by_type: defaultdict[str, list[str]] = defaultdict(list)
        for field in self._fields:
            if field.kind == "pointer" and not field.is_restrict:
                by_type[field.pointee].append(field.key)
        keys = max(by_type.values(), key=len, default=[])
        if len(keys) < 2:
            return None
        if not any(name.startswith("%tid") for name in self._specials):  # its threads would only race with each other
            launch = launch._replace(block=(1, 1, 1))
        return launch._replace(values={**launch.values, **dict.fromkeys(keys[:-1], Pointer(keys[-1], offset))})

    def _value(self, field: Field, ranges: Sequence[range]) -> Value:
        if field.kind == "pointer":
            return Pointer(field.key)
        if field.kind == "float":
            return float_argument(field.key, self._count) * (-1 if _NEGATIVE in ranges else 1)
        if field.kind == "flag":
            return self._random.getrandbits(1)
        choices = self._random.choice(ranges)
        number = self._random.choice(choices)
        if choices == _MEDIUM and self._random.random() < 0.4:  # strides in bytes must keep accesses aligned
            number -= number % 16
        return abs(number) if field.kind == "unsigned" else number

    def _other_value(self, field: Field, present: Value) -> Value:
        rng = self._random
        if field.kind == "pointer":  # optional arguments are null
            return 0 if present else Pointer(field.key)
        if field.kind == "float":
            return rng.choice(_SPECIAL_FLOATS)
        if field.kind == "flag":
            return int(not present)
        near_constant = rng.choice(self._constants) * rng.choice([1, 1, 2, 5]) + rng.choice([0, 0, 1, -1])
        return max(0, rng.choice([near_constant, near_constant, 1 << rng.randrange(15), self._random.choice(_TINY)]))

    def _launch(self, values: dict[str, Value]) -> SideLaunch:
        """The grid has a thread for each element of the largest size, so that a grid-stride loop changes nothing."""
        if self._is_cautious:
            values = _without_overflow(values)
        values |= {field.key: self._given[field.name] for field in self._fields if field.name in self._given}
        block = self._blocks[0]
        sizes = [] if self._is_cautious else [value for value in values.values() if isinstance(value, int)]
        largest = max(sizes, default=0)
        grid = [1, 1, 1]
        for index, axis in enumerate("xyz"):
            if f"%ctaid.{axis}" in self._specials:
                needed = -(-largest // block[index]) if block[index] > 1 else 0
                grid[index] = max(1, min(max(needed, 2), _LARGEST_GRID // (prod(block) * prod(grid))))
        return SideLaunch(self._grid or (grid[0], grid[1], grid[2]), block, self._shared_bytes, values)


def _without_overflow(values: dict[str, Value]) -> dict[str, Value]:
    """Halves the largest sizes until the element count of any four-dimensional array fits an `int`."""
    sizes = {key: value for key, value in values.items() if isinstance(value, int) and value > 1}
    while prod(sorted(sizes.values())[-4:]) >= 1 << 31:
        sizes[max(sizes, key=sizes.__getitem__)] //= 2
    return values | sizes
