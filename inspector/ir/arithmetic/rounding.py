"""Floating-point formats: from bits to doubles, and back with one correct rounding."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from inspector.ir.arithmetic.lanes import DTYPES, Bits
from inspector.ir.expr import Rounding
from inspector.ir.types import Type

Doubles: TypeAlias = NDArray[np.float64]


class Format(NamedTuple):
    dtype_name: str
    fraction_bits: int
    min_exponent: int  # of a normal number
    largest: float
    nan: int  # the one NaN that a GPU's arithmetic produces. Only doubles keep an operand's payload

    @property
    def dtype(self) -> np.dtype[Any]:
        return float_dtype(self.dtype_name)


@cache
def float_dtype(name: str) -> np.dtype[Any]:
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes  # only when it is needed, because loading it takes half a second

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


FORMATS = {
    Type.F64: Format("float64", 52, -1022, float(np.finfo(np.float64).max), 0xFFF8 << 48),
    Type.F32: Format("float32", 23, -126, (2 - 2**-23) * 2.0**127, 0x7FFFFFFF),
    Type.TF32: Format("float32", 10, -126, (2 - 2**-10) * 2.0**127, 0x7FFFE000),
    Type.F16: Format("float16", 10, -14, 65504.0, 0x7FFF),
    Type.BF16: Format("bfloat16", 7, -126, (2 - 2**-7) * 2.0**127, 0x7FFF),
    Type.E4M3: Format("float8_e4m3fn", 3, -6, 448.0, 0x7F),
    Type.E5M2: Format("float8_e5m2", 2, -14, 57344.0, 0x7F),
}
TO_INTEGRAL: dict[Rounding, Callable[[Doubles], Doubles]] = {
    Rounding.NEAREST: np.rint,
    Rounding.ZERO: np.trunc,
    Rounding.DOWN: np.floor,
    Rounding.UP: np.ceil,
}


def decode(bits: Bits, number_type: Type) -> Bits:
    """The numbers as doubles. That is exact, since a double holds every value of every format."""
    if number_type.bits <= 16:
        return _all_values(number_type).take(bits)
    return bits.view(FORMATS[number_type].dtype).astype(np.float64, copy=False)


@cache
def _all_values(number_type: Type) -> Bits:
    patterns = np.arange(1 << number_type.bits, dtype=DTYPES[number_type.bits])
    return patterns.view(FORMATS[number_type].dtype).astype(np.float64)


def encode(
    nearest: Doubles, number_type: Type, rounding: Rounding = Rounding.NEAREST, error: Doubles | None = None
) -> Bits:
    """Rounds a number that is given as the nearest double, and the sign of what that double falls short by."""
    if number_type is Type.F64:
        return (nearest if error is None else _round_double(nearest, error, rounding)).view(np.uint64)
    form = FORMATS[number_type]
    value = nearest if error is None else round_to_odd(nearest, error)
    if rounding is not Rounding.NEAREST or number_type not in (Type.F32, Type.F16):
        value = _round_narrow(value, number_type, rounding)
    bits = value.astype(form.dtype).view(DTYPES[number_type.bits])
    bits[np.isnan(value)] = form.nan
    return bits


def two_sum(a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    """Knuth's TwoSum: the rounded sum, and exactly what it lacks. The error is NaN if the sum is not finite."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def round_to_odd(nearest: Doubles, error: Doubles) -> Doubles:
    """Marks an inexact value in its last bit, so that rounding it to fewer bits is not a double rounding."""
    is_inexact = np.abs(error) > 0
    is_too_large = is_inexact & (np.signbit(error) != np.signbit(nearest))
    odd: Doubles = ((nearest.view(np.uint64) - is_too_large) | is_inexact).view(np.float64)
    return odd


def _round_double(nearest: Doubles, error: Doubles, rounding: Rounding) -> Doubles:
    if rounding is Rounding.NEAREST:
        return nearest
    goes_up = np.signbit(nearest) if rounding is Rounding.ZERO else np.bool_(rounding is Rounding.UP)
    is_on_wrong_side = np.where(goes_up, error > 0, error < 0)
    return np.where(is_on_wrong_side, np.nextafter(nearest, np.where(goes_up, np.inf, -np.inf)), nearest)


def _round_narrow(value: Doubles, number_type: Type, rounding: Rounding) -> Doubles:
    form = FORMATS[number_type]
    last_place = np.maximum(np.frexp(value)[1] - 1, form.min_exponent) - form.fraction_bits
    rounded: Doubles = np.ldexp(TO_INTEGRAL[rounding](np.ldexp(value, -last_place)), last_place)
    if number_type.bits == 8:  # PTX converts to these only with saturation
        return np.clip(rounded, -form.largest, form.largest)
    lowest = -form.largest if rounding in (Rounding.ZERO, Rounding.UP) else -np.inf
    highest = form.largest if rounding in (Rounding.ZERO, Rounding.DOWN) else np.inf
    return np.where(np.isinf(value), value, np.clip(rounded, lowest, highest))
