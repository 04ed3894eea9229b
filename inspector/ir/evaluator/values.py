"""What a register holds.

A value is an `int`. One that is known is its bits, unsigned; a pointer is its address in `memory.AddressSpace`. One
that is not known is negative, and `~value` is the set of reasons below. A register holds one value where its lanes are
sure to agree, and otherwise a list of 32, which is never changed in place.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat

WARP_SIZE = 32
FULL_MASK = (1 << WARP_SIZE) - 1

Lanes = int | list[int]

DATA = ~1  # loaded from memory
ARGUMENT = ~2  # a kernel's argument that the caller left open
OPAQUE = ~4  # a floating-point result, a clock, or whatever else is not computed
SKIPPED = ~8  # written in a loop's turns that were not followed
UNDEFINED = ~16  # never written


def depends_on(value: int, reason: int) -> bool:
    return value < 0 and bool(~value & ~reason)


def unknown_among(values: Sequence[int]) -> int:
    """An unknown with the reasons of all that are unknown. It is -1, with no reason, if all are known."""
    found = -1
    for value in values:
        if value < 0:
            found &= value
    return found


@lru_cache(maxsize=4096)
def lanes_of(mask: int) -> tuple[int, ...]:
    return tuple(lane for lane in range(WARP_SIZE) if mask >> lane & 1)


@lru_cache(maxsize=64)
def varying(unknown: int) -> list[int]:
    """An unknown that may differ from lane to lane."""
    return [unknown] * WARP_SIZE


def in_lane(value: Lanes, lane: int) -> int:
    return value if isinstance(value, int) else value[lane]


def spread(value: Lanes) -> list[int]:
    return [value] * WARP_SIZE if isinstance(value, int) else value


def merged(new: Lanes, old: Lanes, mask: int) -> Lanes:
    """`new` in the lanes of `mask`, and `old` in the others."""
    if old == UNDEFINED or (isinstance(new, int) and new == old and new >= 0):
        return new
    result, news = spread(old).copy(), spread(new)
    for lane in lanes_of(mask):
        result[lane] = news[lane]
    return result


def lanewise(function: Callable[..., int], operands: Sequence[Lanes], partial: bool = False) -> Lanes:
    """An unknown operand gives an unknown result, unless the function is `partial` and so sees to that itself."""
    is_uniform, least = True, 0
    for operand in operands:
        if isinstance(operand, int):
            least |= operand
        else:
            is_uniform = False
            least |= min(operand)
    if is_uniform:
        return function(*operands) if least >= 0 or partial else unknown_among(operands)  # type: ignore[arg-type]
    columns = [repeat(operand) if isinstance(operand, int) else operand for operand in operands]
    if least >= 0 or partial:
        return list(map(function, *columns))
    if any((operand if isinstance(operand, int) else max(operand)) < 0 for operand in operands):
        return varying(unknown_among([o if isinstance(o, int) else min(o) for o in operands]))
    return [function(*row) if min(row) >= 0 else unknown_among(row) for row in zip(*columns, strict=False)]


def signed(value: int, bits: int) -> int:
    """A known value, read as two's complement."""
    sign = 1 << bits - 1
    return ((value & 2 * sign - 1) ^ sign) - sign
