"""The integer operators, on lanes."""

import operator
from collections.abc import Callable

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES, SIGNED_DTYPES, Bits, LaneFunction, Operator, select
from inspector.ir.expr import Op
from inspector.ir.types import Type

COMPARISONS: dict[Op, LaneFunction] = {Op.EQ: operator.eq, Op.NE: operator.ne, Op.LT: operator.lt, Op.LE: operator.le}
_BITWISE: dict[Op, LaneFunction] = {Op.AND: operator.and_, Op.OR: operator.or_, Op.XOR: operator.xor}
_WRAPPING: dict[Op, LaneFunction] = {Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul}
_LOW_WORD = 0xFFFFFFFF


def integer_function(node: Operator) -> LaneFunction:
    op, operand_type = node.op, node.type
    if op is Op.RESIZE:
        return _resize(operand_type, node.bits)
    if op is Op.CONCAT:
        return _concat(node.bits)
    if op in COMPARISONS:
        return _comparison(op, operand_type)
    if op in _BITWISE:
        return _BITWISE[op]
    if operand_type is Type.U1:
        return _on_predicates(op)
    return _WRAPPING.get(op) or _BUILDERS[op](operand_type)


def _resize(source: Type, bits: int) -> LaneFunction:
    dtype = DTYPES[bits]
    if bits == 1:
        return lambda a: (a & 1).astype(dtype)
    if source.is_signed:
        signed = SIGNED_DTYPES[source.bits]
        return lambda a: a.view(signed).astype(dtype)
    return lambda a: a.astype(dtype)


def _concat(bits: int) -> LaneFunction:
    dtype, half = DTYPES[bits], bits // 2
    return lambda low, high: (high.astype(dtype) << half) | low


def _comparison(op: Op, operand_type: Type) -> LaneFunction:
    test = COMPARISONS[op]
    if not operand_type.is_signed or op in (Op.EQ, Op.NE):
        return test
    signed = SIGNED_DTYPES[operand_type.bits]
    return lambda a, b: test(a.view(signed), b.view(signed))


def _on_predicates(op: Op) -> LaneFunction:
    """NumPy's arithmetic on booleans does not wrap, so a single bit is computed as a byte."""
    if op in (Op.CLZ, Op.BREV):
        return operator.invert if op is Op.CLZ else lambda a: a
    on_bytes = _WRAPPING.get(op) or _BUILDERS[op](Type.U8)
    return lambda *operands: (on_bytes(*(a.view("u1") if a.dtype == bool else a for a in operands)) & 1).astype(bool)


def _by_signedness(function: LaneFunction, operand_type: Type) -> LaneFunction:
    if not operand_type.is_signed:
        return function
    signed, unsigned = SIGNED_DTYPES[operand_type.bits], DTYPES[operand_type.bits]
    return lambda a, b: function(a.view(signed), b.view(signed)).view(unsigned)


def _shift(shift: LaneFunction, operand_type: Type) -> LaneFunction:
    """NumPy, like PTX, shifts everything out when the distance is the width or more."""
    bits, dtype = operand_type.bits, DTYPES[operand_type.bits]
    typed = _by_signedness(shift, operand_type)

    def apply(value: Bits, distance: Bits) -> Bits:
        if distance.dtype != dtype:
            distance = (np.minimum(distance, bits) if distance.itemsize > dtype.itemsize else distance).astype(dtype)
        return typed(value, distance)

    return apply


def _multiply_high(operand_type: Type) -> LaneFunction:
    bits = operand_type.bits
    if bits == 64:
        return _multiply_high_s64 if operand_type.is_signed else _multiply_high_u64
    widen, dtype = _resize(operand_type, 2 * bits), DTYPES[bits]
    return lambda a, b: ((widen(a) * widen(b)) >> bits).astype(dtype)


def _multiply_high_u64(a: Bits, b: Bits) -> Bits:
    a_low, a_high, b_low, b_high = a & _LOW_WORD, a >> 32, b & _LOW_WORD, b >> 32
    first_cross = a_high * b_low + ((a_low * b_low) >> 32)
    second_cross = a_low * b_high + (first_cross & _LOW_WORD)
    return a_high * b_high + (first_cross >> 32) + (second_cross >> 32)


def _multiply_high_s64(a: Bits, b: Bits) -> Bits:
    return _multiply_high_u64(a, b) - (a >> 63) * b - (b >> 63) * a


def _division(operand_type: Type, wants_remainder: bool) -> LaneFunction:
    """Truncates toward zero. A zero divisor gives all ones, as on a GPU; PTX leaves that result unspecified."""
    dtype, signed = DTYPES[operand_type.bits], SIGNED_DTYPES[operand_type.bits]
    all_ones, sign_bit = ~dtype.type(0), operand_type.bits - 1

    def quotient(a: Bits, b: Bits) -> Bits:
        if not operand_type.is_signed:
            return a // b
        magnitude = np.abs(a.view(signed)).view(dtype) // np.abs(b.view(signed)).view(dtype)
        negative = ((a ^ b).view(signed) >> sign_bit).view(dtype)
        return (magnitude ^ negative) - negative

    if wants_remainder:
        return lambda a, b: select(b == 0, all_ones, a - quotient(a, b) * b)
    return lambda a, b: select(b == 0, all_ones, quotient(a, b))


def _count_leading_zeros(operand_type: Type) -> LaneFunction:
    distances = [1 << step for step in range(operand_type.bits.bit_length() - 1)]

    def count(a: Bits) -> Bits:
        for distance in distances:  # sets every bit below the leading one
            a = a | (a >> distance)
        return _count_ones(~a)

    return count


def _count_ones(a: Bits) -> Bits:
    return np.bitwise_count(a).astype(a.dtype)


def _reverse_bits(operand_type: Type) -> LaneFunction:
    all_ones = (1 << operand_type.bits) - 1
    widths = [1 << step for step in range(operand_type.bits.bit_length() - 1)]
    fields = [(width, all_ones // ((1 << width) + 1)) for width in widths]  # 0x55…, 0x33…, 0x0f… and so on

    def reverse(a: Bits) -> Bits:
        for width, even_fields in fields:
            a = ((a & even_fields) << width) | ((a >> width) & even_fields)
        return a

    return reverse


_BUILDERS: dict[Op, Callable[[Type], LaneFunction]] = {
    Op.MULHI: _multiply_high,
    Op.DIV: lambda operand_type: _division(operand_type, wants_remainder=False),
    Op.REM: lambda operand_type: _division(operand_type, wants_remainder=True),
    Op.MIN: lambda operand_type: _by_signedness(np.minimum, operand_type),
    Op.MAX: lambda operand_type: _by_signedness(np.maximum, operand_type),
    Op.SHL: lambda operand_type: _shift(operator.lshift, operand_type),
    Op.SHR: lambda operand_type: _shift(operator.rshift, operand_type),
    Op.POPC: lambda operand_type: _count_ones,
    Op.CLZ: _count_leading_zeros,
    Op.BREV: _reverse_bits,
}
