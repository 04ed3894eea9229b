"""What a tensor core computes. PTX leaves the rounding open, so this follows Hopper, bit for bit."""

import numpy as np

from inspector.ir.arithmetic.doubles import fma_lanes
from inspector.ir.arithmetic.lanes import SIGNED_DTYPES, Bits
from inspector.ir.arithmetic.rounding import FORMATS, Doubles, decode, encode
from inspector.ir.expr import Rounding
from inspector.ir.types import Type

_KEPT_BITS = 25  # of each term's fraction, once the terms are aligned to the largest exponent
_F32_OVERFLOW = 2.0**128
_F32_NEGATIVE_ZERO = 1 << 31
_TF32_MASK = 0xFFFFE000
_NO_EXPONENT = -1000  # of zero, which takes no part in the alignment


def multiply_accumulate(a: Bits, b: Bits, c: Bits, types: tuple[Type, Type, Type], saturates: bool) -> Bits:
    """`a @ b.T + c` for each warp. The shapes are (warps, m, k), (warps, n, k) and (warps, m, n)."""
    a_type, b_type, total_type = types
    if not total_type.is_float:
        total = (_integers(a, a_type) @ _integers(b, b_type).mT + _integers(c, total_type)).astype(np.int64)
        return (np.clip(total, -(1 << 31), (1 << 31) - 1) if saturates else total).astype(np.uint32)
    if a_type is Type.TF32:
        a, b = a & _TF32_MASK, b & _TF32_MASK
    # One row for each k, each ready to broadcast to the shape of `c`.
    left = np.moveaxis(decode(a, a_type), -1, 0)[..., :, None]
    right = np.moveaxis(decode(b, b_type), -1, 0)[..., None, :]
    if total_type is Type.F64:
        for x, y in zip(left, right, strict=True):
            c = fma_lanes(*np.broadcast_arrays(x, y, decode(c, total_type))).view(np.uint64)
        return c
    if a_type.bits == 8:
        return _through_halves(left, right, c, total_type)
    return _fused_dot_add(left, right, c, a_type, total_type)


def _integers(bits: Bits, integer: Type) -> Bits:
    """As doubles, which hold these sums exactly and which NumPy multiplies faster."""
    return (bits.view(SIGNED_DTYPES[integer.bits]) if integer.is_signed else bits).astype(np.float64)


def _through_halves(left: Doubles, right: Doubles, c: Bits, total_type: Type) -> Bits:
    """ptxas converts 8-bit floats to halves, multiplies those in two steps, and adds the accumulator last."""
    total, is_first = np.zeros_like(c), np.arange(len(left)) % 4 < 2
    for chosen in (is_first, ~is_first):
        total = _fused_dot_add(left[chosen], right[chosen], total, Type.F16, total_type)
    return encode(decode(total, total_type) + decode(c, total_type), total_type)


def _fused_dot_add(left: Doubles, right: Doubles, c: Bits, factor_type: Type, total_type: Type) -> Bits:
    """The exact products and the addend are aligned, truncated and added. Only their sum is rounded."""
    addend = decode(c, total_type)
    largest = _exponents(addend, total_type)
    for x, y in zip(_exponents(left, factor_type), _exponents(right, factor_type), strict=True):
        np.maximum(largest, x + y, out=largest)
    scale = np.ldexp(1.0, _KEPT_BITS - np.maximum(largest, _NO_EXPONENT // 2))
    total, term = np.trunc(addend * scale) + 0.0, np.empty_like(addend)
    for x, y in zip(left, right, strict=True):
        np.multiply(x, y, out=term)
        term *= scale
        total += np.trunc(term, out=term)
    total /= scale
    if total_type is Type.F16:
        return encode(total, total_type)
    bits = encode(np.where(np.abs(total) >= _F32_OVERFLOW, total * np.inf, total), total_type, Rounding.ZERO)
    bits[bits == _F32_NEGATIVE_ZERO] = 0
    return bits


def _exponents(numbers: Doubles, number_type: Type) -> Bits:
    exponents = np.maximum(np.frexp(numbers)[1] - 1, FORMATS[number_type].min_exponent)
    return np.where(numbers == 0, _NO_EXPONENT, exponents).astype(np.int16)
