"""The double-precision operations for which NumPy has no wider format to compute in."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from inspector.ir.arithmetic.lanes import Bits
from inspector.ir.arithmetic.rounding import Doubles, round_to_odd, two_sum
from inspector.ir.expr import Op

_SPLITTER = 2.0**27 + 1
_SAFE_MAGNITUDE = 2.0**400  # within this factor of 1, no partial product overflows or underflows

# Each has the sign of the exact result minus the rounded one, which is the first argument.
_RESIDUALS: dict[Op, Callable[..., Fraction]] = {
    Op.FMUL: lambda rounded, a, b: a * b - rounded,
    Op.FMA: lambda rounded, a, b, c: a * b + c - rounded,
    Op.FDIV: lambda rounded, a, b: a / b - rounded,
    Op.FSQRT: lambda rounded, a: a - rounded * rounded,
}


def fma(a: float, b: float, c: float) -> float:
    """Rounds to nearest. `math.fma` needs Python 3.13."""
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c + 0.0
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = (x.as_integer_ratio() for x in (a, b, c))
    numerator = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom
    try:
        return numerator / (a_bottom * b_bottom * c_bottom)
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def fma_lanes(a: Doubles, b: Doubles, c: Doubles) -> Doubles:
    """Boldo and Melquiond's emulation, which adds the two low-order terms with rounding to odd."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    product_error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, sum_error = two_sum(c, product)
    correction = round_to_odd(*two_sum(sum_error, product_error))
    fused = np.where(correction == 0, total, total + correction)  # adding a zero would lose the sign of -0
    is_extreme = ~(_is_moderate(a) & _is_moderate(b) & _is_moderate(c))
    if is_extreme.any():
        fused[is_extreme] = list(map(fma, *(x[is_extreme].tolist() for x in (a, b, c))))
    return fused


def _split(x: Doubles) -> tuple[Doubles, Doubles]:
    """Veltkamp's split into two halves whose products are exact."""
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


def _is_moderate(x: Doubles) -> Bits:
    magnitude = np.abs(x)
    return (magnitude < _SAFE_MAGNITUDE) & ((magnitude > 1 / _SAFE_MAGNITUDE) | (magnitude == 0))


def error_signs(op: Op, nearest: Doubles, *operands: Doubles) -> Doubles:
    """Which way each lane's exact result lies from the nearest double. Slow, but only directed rounding needs it."""

    def sign(rounded: float, *numbers: float) -> float:
        if not all(map(math.isfinite, numbers)) or math.isnan(rounded) or (op is Op.FDIV and not numbers[1]):
            return 0
        if math.isinf(rounded):
            return -rounded
        residual = _RESIDUALS[op](*map(Fraction, (rounded, *numbers)))
        return (residual > 0) - (residual < 0)

    signs = map(sign, *(x.ravel().tolist() for x in (nearest, *operands)))
    return np.fromiter(signs, np.float64).reshape(nearest.shape)
