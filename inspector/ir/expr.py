"""Builds expressions exactly as they are written. `simplify` brings them into a normal form."""

import math
import struct
from collections.abc import Hashable
from enum import StrEnum

from msgspec import Struct

from inspector.ir.operations import Register
from inspector.ir.types import Type, integer_type
from inspector.model.expression import Expr as Expr
from inspector.model.expression import Op as Op

_FLOAT_FORMATS = {32: ">f", 64: ">d"}


class Rounding(StrEnum):
    NEAREST = "rn"
    ZERO = "rz"
    DOWN = "rm"
    UP = "rp"
    FUSABLE = "fusable"  # to nearest, but ptxas may fuse this multiply or add into an FMA


class Flushing(Struct, frozen=True):
    """In place of a `Rounding`: the result becomes zero if it is below the normal range at full precision.

    `Op.FLUSH` of the rounded result would keep a few such values, which round up to the smallest normal number.
    """

    rounding: Rounding


class Conversion(Struct, frozen=True):
    target: Type
    rounding: Rounding = Rounding.NEAREST


class Variable(Struct, frozen=True):
    """Anything that has an address: a variable, a parameter or a function."""

    name: str
    space: str | None = None  # None for a name of the module, which only the module can resolve
    size: int | None = None
    index: int | None = None  # the position of one of the function's own parameters or results
    is_result: bool = False


def constant(value: int, bits: int) -> Expr:
    return Expr(Op.CONST, bits, attribute=value % (1 << bits))


def float_constant(number: float, float_type: Type) -> Expr:
    """An F32 or F64 constant, rounded to nearest."""
    try:
        data = struct.pack(_FLOAT_FORMATS[float_type.bits], number)
    except OverflowError:
        return float_constant(number * math.inf, float_type)
    return constant(int.from_bytes(data), float_type.bits)


def number_of(expression: Expr, number_type: Type) -> int | float | None:
    """The value of a constant, read as an integer, F32 or F64. None if the expression is not constant."""
    value, bits = expression.value, expression.bits
    if value is None:
        return None
    if number_type.is_float:
        return float(struct.unpack(_FLOAT_FORMATS[bits], value.to_bytes(bits // 8))[0])
    return value - (1 << bits) if number_type.is_signed and value >> (bits - 1) else value


TRUE, FALSE = constant(1, 1), constant(0, 1)


def read(register: Register) -> Expr:
    return Expr(Op.REGISTER, register.width, attribute=register)


def special(name: str, bits: int = 32) -> Expr:
    return Expr(Op.SPECIAL, bits, attribute=name)


def result(index: int, bits: int) -> Expr:
    return Expr(Op.RESULT, bits, attribute=index)


def symbol(key: Hashable, declared: Type, low: int | None = None, high: int | None = None) -> Expr:
    """A free variable. A missing end of its range is the type's own limit."""
    if low is None and high is None:
        return Expr(Op.SYMBOL, declared.bits, (), declared, key)
    least = -(1 << (declared.bits - 1)) if declared.is_signed else 0
    bounds = least if low is None else low, least + (1 << declared.bits) - 1 if high is None else high
    return Expr(Op.SYMBOL, declared.bits, (), declared, key, bounds)


def symbols(expression: Expr) -> list[Expr]:
    """The free variables that an expression depends on."""
    return [node for node in expression.walk() if node.op is Op.SYMBOL]


def binary(op: Op, left: Expr, right: Expr | int, is_signed: bool = False) -> Expr:
    """An integer operator. A plain `int` becomes a constant as wide as `left`."""
    right = constant(right, left.bits) if isinstance(right, int) else right
    return Expr(op, left.bits, (left, right), integer_type(left.bits, is_signed))


def compare(op: Op, left: Expr, right: Expr | int, operand_type: Type | None = None) -> Expr:
    """Without a type, the operands are unsigned."""
    right = constant(right, left.bits) if isinstance(right, int) else right
    return Expr(op, 1, (left, right), operand_type or integer_type(left.bits))


def invert(value: Expr) -> Expr:
    return binary(Op.XOR, value, -1)


def select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return Expr(Op.SELECT, if_true.bits, (condition, if_true, if_false))


def resize(value: Expr, bits: int, is_signed: bool = False) -> Expr:
    if value.bits == bits:
        return value
    return Expr(Op.RESIZE, bits, (value,), integer_type(value.bits, is_signed and bits > value.bits))


def extract(value: Expr, start: int, bits: int) -> Expr:
    """The field of `bits` bits that begins at bit `start`."""
    return resize(binary(Op.SHR, value, start) if start else value, bits)


def concat(*parts: Expr) -> Expr:
    """Joins 1, 2, 4 or 8 values of one width. The first is the least significant."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    low, high = concat(*parts[:half]), concat(*parts[half:])
    return Expr(Op.CONCAT, 2 * low.bits, (low, high))
