"""Launches to try. They come from a fixed seed, so a trial is the same each time."""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from inspector.diff.trial.arguments import Argument
from inspector.ir.evaluator.floats import FORMATS, writer
from inspector.ir.evaluator.inputs import Dim3, Launch, Member, Pointer

Knob = int | Literal["thread", "shape", "data"]  # what can be picked anew; a number is an argument's index
Style = Literal["positive", "floats", "small", "longs", "bits", "edges", "zeros"]

_DYNAMIC_SHARED_BYTES = 16384
_BLOCKS: dict[int, list[Dim3]] = {  # by the number of axes that the kernel reads
    1: [(64, 1, 1), (64, 1, 1), (128, 1, 1), (256, 1, 1), (32, 1, 1)],
    2: [(16, 16, 1), (32, 8, 1), (8, 8, 1), (32, 4, 1), (64, 2, 1)],
    3: [(8, 4, 2), (32, 2, 2), (64, 1, 1), (128, 1, 1)],
}
_SMALL, _MEDIUM, _LARGE = range(3, 10), range(33, 140), range(300, 6000)
_NEGATIVE, _TINY = range(-9, 0), range(3)
# A fresh case takes its integers from one row, and its memory from one of the next table.
_SIZES: list[list[range]] = [
    [_SMALL],
    [_MEDIUM],
    [_SMALL, _MEDIUM],
    [],
    [_NEGATIVE],
    [_SMALL, _MEDIUM, _LARGE],
    [_NEGATIVE, _SMALL, _MEDIUM],
    [_TINY, _SMALL, _MEDIUM],
    [],
    [_LARGE],
]
_STYLES: list[tuple[Style, ...]] = [
    *(("positive",), ("small",), ("floats",), ("bits",), ("positive", "small"), ("floats",)),
    *(("floats", "longs"), ("edges",), ("floats", "zeros", "edges"), ("bits", "small"), ("positive",)),
]
_TURNS = (1, 2, 3, 4, 5, 8, 17)  # a loop that is unrolled needs its step so many times
_SPECIAL_FLOATS = (0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 1e-3, 300.0, 1e6, 1e9)


class Case(NamedTuple):
    grid: Dim3
    block: Dim3
    block_index: Dim3
    thread_index: Dim3
    values: tuple[int | Pointer, ...]  # one for each argument
    styles: tuple[Style, ...]  # each allocation gets one of them
    seed: int  # of what memory holds
    is_hostile: bool = False  # pointers overlap, and other threads write global memory at each barrier
    filling: bytes = b""  # which memory holds over and over, in place of the styles

    @property
    def has_negatives(self) -> bool:
        return any(isinstance(value, int) and value < 0 for value in self.values)

    @property
    def thread(self) -> int:
        x, y, z = self.thread_index
        return x + self.block[0] * (y + self.block[1] * z)


class Aim(NamedTuple):
    """At a branch that has gone only one way."""

    case: Case  # that came to it
    knobs: Sequence[Knob]  # that may turn it
    constants: Sequence[int]  # that its condition is made with, nearest first


class Limits(NamedTuple):
    """What the source, the user and the two sides' code allow."""

    specials: Collection[str]  # that either side reads
    bounds: Sequence[int]  # the small constants that either side compares with
    blocks: Sequence[Dim3] = ()  # any, if there is none
    most_threads: int = 1024
    grid: Dim3 | None = None
    fixed: Mapping[str, int | float] = {}  # by name
    overlapping: Sequence[Argument] = ()  # the pointers that may share a buffer, its owner first
    step: int = 16  # by which they may be apart


class Picker:
    def __init__(self, arguments: Sequence[Argument], limits: Limits) -> None:
        self.arguments, self.limits = arguments, limits
        self.random = random.Random(0)
        self._count = 0
        read = [axis for axis in "xyz" if not {f"%tid.{axis}", f"%ntid.{axis}"}.isdisjoint(limits.specials)]
        usual = _BLOCKS["xyz".index(read[-1]) + 1 if read else 1]
        allowed = [block for block in usual if math.prod(block) <= limits.most_threads]
        self._blocks = limits.blocks or allowed or [(limits.most_threads, 1, 1)]

    def fresh(self) -> Case:
        rng, count = self.random, self._count
        self._count += 1
        sizes = _SIZES[count % len(_SIZES)]
        case = Case((1, 1, 1), (1, 1, 1), (0, 0, 0), (0, 0, 0), (), _STYLES[count % len(_STYLES)], count)
        case = self._placed(self._shaped(case), is_near=not count or (_LARGE not in sizes and rng.random() < 0.4))
        if not sizes:  # at the edge of a guard, where `<` is not `<=`
            index = case.block_index[0] * case.block[0] + case.thread_index[0]
            sizes = [range(index, index + 1), range(index, index + 2)] * 2
            sizes += (range(bound - 1, bound + 2) for bound in rng.choices(self.limits.bounds or [0], k=1))
        case = case._replace(values=tuple(self._value(argument, sizes) for argument in self.arguments))
        return self._hostile(case, rng.choice([0, 0, 1, -1]) * (count > 6)) if count % 7 in (2, 5) else case

    def adopted(self, case: Case) -> Case:
        """Another instantiation's, made to keep to this one's limits."""
        if case.block not in self._blocks:
            case = self._placed(self._shaped(case), is_near=True)
        pairs = zip(self.arguments, case.values, strict=True)
        values = tuple(Pointer(argument.name) if isinstance(value, Pointer) else value for argument, value in pairs)
        apart = case._replace(values=values, is_hostile=False)
        return self._hostile(apart, 0) if case.is_hostile else apart

    def avoid(self, block: Dim3) -> None:
        """It is too large for the kernel's arrays."""
        self._blocks = [other for other in self._blocks if math.prod(other) < math.prod(block)] or self._blocks

    def varied(self, aim: Aim) -> Case:
        """With a few of the knobs turned."""
        case, knobs, constants = aim
        rng, values = self.random, list(case.values)
        for knob in rng.sample(knobs, min(len(knobs), rng.choice([1, 1, 2, 3, 5]))):
            if knob == "thread":
                case = self._placed(case, is_near=rng.random() < 0.5)
            elif knob == "shape":
                case = self._placed(self._shaped(case), is_near=True)
            elif knob == "data":
                case = case._replace(styles=rng.choice(_STYLES), seed=rng.getrandbits(30))
            else:
                values[knob] = self._other_value(self.arguments[knob], values[knob], constants)
        return case._replace(values=tuple(values))

    def between(self, short: Case, long: Case) -> Case | None:
        """Where a case ran too long, one with its integers halfway back. None if they are close already."""
        values = list(long.values)
        for index, (argument, low, high) in enumerate(zip(self.arguments, short.values, long.values, strict=True)):
            if argument.kind.endswith("signed") and isinstance(low, int) and isinstance(high, int):
                values[index] = math.isqrt(max(low, 1) * high) if high > 3 * max(low, 1) else high
        return None if tuple(values) == long.values else long._replace(values=tuple(values))

    def launch(self, case: Case) -> Launch:
        members: list[dict[int, Member]] = [
            {} for _ in range(max((a.parameter + 1 for a in self.arguments), default=0))
        ]
        for argument, value in zip(self.arguments, case.values, strict=True):
            members[argument.parameter][argument.offset] = Member(argument.size, value)
        return Launch(case.grid, case.block, members, _DYNAMIC_SHARED_BYTES)

    def _shaped(self, case: Case) -> Case:
        x, y, z = (
            self.random.randint(1, most) if f"%ctaid.{axis}" in self.limits.specials else 1
            for axis, most in zip("xyz", (3, 2, 2), strict=True)
        )
        return case._replace(
            grid=self.limits.grid or (x, y, z),
            block=self.random.choice(self._blocks) if self._count > 1 else self._blocks[0],
        )

    def _placed(self, case: Case, is_near: bool) -> Case:
        """A thread near the first passes most guards."""
        rng = self.random
        if is_near:
            x, y, z = (min(size - 1, rng.choice([0, 0, 1, 2])) for size in case.block)
            return case._replace(thread_index=(x, y, z), block_index=(0, 0, 0))
        x, y, z = (
            rng.choice([0, size - 1, *rng.choices(range(size), k=2), rng.randrange(min(size, 32))])
            for size in case.block
        )
        if self.limits.bounds and rng.random() < 0.3:
            x = (rng.choice(self.limits.bounds) + rng.choice([-1, 0, 0, 1])) % case.block[0]
        i, j, k = map(rng.randrange, case.grid)
        return case._replace(thread_index=(x, y, z), block_index=(i, j, k))

    def _hostile(self, case: Case, distance: int) -> Case:
        sharing = self.limits.overlapping
        values = (
            Pointer(sharing[0].name, distance * self.limits.step * (argument != sharing[0]))
            if argument in sharing
            else value
            for argument, value in zip(self.arguments, case.values, strict=True)
        )
        return case._replace(values=tuple(values), is_hostile=True) if sharing else case

    def _value(self, argument: Argument, sizes: Sequence[range]) -> int | Pointer:
        rng = self.random
        if argument.kind == "pointer":
            return Pointer(argument.name)
        if argument.kind == "float":
            return self._encoded(
                argument, rng.uniform(0.3, 3) * (-1 if _NEGATIVE in sizes and rng.random() < 0.5 else 1)
            )
        if argument.kind == "flag":
            return self._encoded(argument, rng.getrandbits(1))
        choices = rng.choice(sizes)
        number, is_roomy = rng.choice(choices), len(choices) > 32
        return self._encoded(argument, number - number % 16 if is_roomy and rng.random() < 0.4 else number)

    def _other_value(self, argument: Argument, present: int | Pointer, constants: Sequence[int]) -> int | Pointer:
        rng = self.random
        if argument.kind == "pointer":
            return 0 if present else Pointer(argument.name)
        if argument.kind == "flag":
            return self._encoded(argument, int(not present))
        if argument.kind == "float" and rng.random() < 0.7:
            return self._encoded(argument, rng.choice(_SPECIAL_FLOATS))
        if argument.kind != "float" and isinstance(present, int) and rng.random() < 0.6:
            if constants and rng.random() < 0.6:
                near = constants[int(len(constants) * rng.random() ** 2)]
                turns = rng.choice(_TURNS) if near > 16 and rng.random() < 0.7 else 1
                return self._encoded(argument, near * turns + rng.choice([0, 0, 1, -1, 7]))
            return self._encoded(argument, rng.choice([max(present, 1) * rng.choice(_TURNS), 1 << rng.randrange(12)]))
        return self._value(argument, [_NEGATIVE, _TINY, _TINY, _SMALL, _SMALL, _MEDIUM, _MEDIUM, _LARGE, _LARGE])

    def _encoded(self, argument: Argument, number: float) -> int:
        """What the user fixed comes first."""
        number = self.limits.fixed.get(argument.name, number)
        if argument.kind == "float":
            return writer(FORMATS.get(f"f{8 * argument.size}", FORMATS["f64"]))(number)
        if argument.name in self.limits.fixed:
            return int(number)
        largest = (1 << 8 * argument.size - 1) - 1
        return min(abs(int(number)) if argument.kind == "unsigned" else int(number), largest)
