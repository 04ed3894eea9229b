"""What a register holds: an array with a lane for each thread, a scalar that all lanes share, or a `Tainted` one."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from inspector.ir.arithmetic.lanes import DTYPES, Bits

Indexes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Taint: TypeAlias = int | NDArray[np.uint8]  # an `Unknown` for each lane, or 0 where the value is known


class Unknown(IntEnum):
    """Why a value is not known. Where two reasons meet, the greater is kept."""

    UNMODELLED = 1  # it comes from a clock, a texture or an instruction that is not modelled
    SKIPPED = 2  # it was computed in loop iterations that were skipped
    ARGUMENT = 3
    DATA = 4
    UNINITIALIZED = 5  # a greater taint also says where it was read: see `Memory.uninitialized_origin`


class Tainted(Struct, gc=False):
    """A value that is unknown in at least one lane."""

    bits: Bits | None  # None if no lane's bits were computed, which never happens with concrete memory
    taint: Taint
    is_uniform: bool = False  # whether it is the same in all threads of a warp
    # Set if a predicated operation wrote it: that predicate, and the value that it has wherever the predicate holds.
    under_guard: "tuple[object, Value] | None" = None


Value: TypeAlias = Bits | Tainted


def with_taint(bits: Bits | None, taint: Taint, is_uniform: bool = False) -> Value:
    if bits is not None and not (taint if isinstance(taint, int) else taint.any()):
        return bits
    return Tainted(bits, taint, is_uniform)


def taint_of(value: Value) -> Taint:
    return value.taint if isinstance(value, Tainted) else 0


def bits_of(value: Value, dtype: Any) -> Bits:
    """The bits, with zero for those that were not computed."""
    if not isinstance(value, Tainted):
        return value
    return np.dtype(dtype).type(0) if value.bits is None else value.bits


def join_taints(one: Taint, other: Taint) -> Taint:
    if isinstance(one, int) and isinstance(other, int):
        return max(one, other)
    joined: NDArray[np.uint8] = np.maximum(one, other, dtype=np.uint8, casting="unsafe")
    return joined


def worst_taint(value: Value) -> int:
    taint = taint_of(value)
    return taint if isinstance(taint, int) else int(taint.max())


def reason_of(taint: int) -> Unknown:
    return Unknown(min(taint, Unknown.UNINITIALIZED))


def spread(bits: Bits | int, size: int, dtype: Any = None) -> NDArray[Any]:
    """An array with a lane for each of `size` threads."""
    return bits if isinstance(bits, np.ndarray) else np.full(size, bits, dtype)


def take(value: Value, lanes: Indexes) -> Value:
    if isinstance(value, np.ndarray):
        return value.take(lanes)
    if not isinstance(value, Tainted):
        return value
    bits = value.bits.take(lanes) if isinstance(value.bits, np.ndarray) else value.bits
    return with_taint(bits, value.taint if isinstance(value.taint, int) else value.taint.take(lanes), value.is_uniform)


def overlay(old: Value | None, size: int, lanes: Indexes, new: Value, width: int) -> Value:
    """`old`, which has `size` lanes, with `new` in the given ones. Neither is changed."""
    dtype = DTYPES[width]
    if not isinstance(old, Tainted) and not isinstance(new, Tainted):
        return _overlay_lanes(old, size, lanes, new, dtype)
    taint = _overlay_lanes(None if old is None else taint_of(old), size, lanes, taint_of(new), np.uint8)
    if _has_no_bits(new) and (old is None or _has_no_bits(old)):
        if isinstance(taint, int) or old is not None:
            return Tainted(None, taint)
        # Only the lanes that are uninitialized must stay apart.
        worst = worst_taint(new)
        return Tainted(None, worst if worst < Unknown.UNINITIALIZED else join_taints(taint, Unknown.DATA.value))
    bits = _overlay_lanes(None if old is None else bits_of(old, dtype), size, lanes, bits_of(new, dtype), dtype)
    return with_taint(bits, taint)


def _has_no_bits(value: Value) -> bool:
    return isinstance(value, Tainted) and value.bits is None


def _overlay_lanes(old: Any, size: int, lanes: Indexes, new: Any, dtype: Any) -> Any:
    if isinstance(old, np.ndarray):
        merged = old.copy()
    elif not isinstance(new, np.ndarray) and (old is None or old == new):
        return new
    else:
        merged = np.full(size, 0 if old is None else old, dtype)
    merged[lanes] = new
    return merged
