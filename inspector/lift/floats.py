"""Floating-point instructions and modifiers that PTX and SASS share, composed from the IR's operators."""

from collections.abc import Hashable

from inspector.ir.expr import Conversion, Expr, Flushing, Op, Rounding, binary, compare, constant, invert, select
from inspector.ir.types import Type

ONE = {Type.F16: 0x3C00, Type.BF16: 0x3F80, Type.F32: 0x3F800000, Type.F64: 0x3FF << 52}
INFINITY = {Type.F16: 0x7C00, Type.BF16: 0x7F80, Type.F32: 0x7F800000, Type.TF32: 0x7F800000, Type.F64: 0x7FF << 52}

# Each is true exactly when the other is false. Those on the left are also true if an operand is NaN.
_COMPLEMENTS = {"equ": "ne", "neu": "eq", "ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt", "nan": "num"}
FLOAT_COMPARISONS = (*_COMPLEMENTS, *_COMPLEMENTS.values())


def floating(op: Op, number_type: Type, *operands: Expr, attribute: Hashable = None) -> Expr:
    return Expr(op, number_type.bits, operands, number_type, attribute)


def convert(value: Expr, source: Type, target: Type, rounding: Rounding = Rounding.NEAREST) -> Expr:
    return Expr(Op.CONVERT, target.bits, (value,), source, Conversion(target, rounding))


def flush(value: Expr, number_type: Type) -> Expr:
    return floating(Op.FLUSH, number_type, value)


def flushing(value: Expr, number_type: Type) -> Expr:
    """The result of an operator with `.ftz`. A sum that is subnormal is exact, so it needs no special rounding."""
    if value.op in (Op.FMUL, Op.FMA, Op.FDIV) and isinstance(value.attribute, Rounding):
        return floating(value.op, number_type, *value.operands, attribute=Flushing(value.attribute))
    return flush(value, number_type)


def sign_of(value: Expr) -> Expr:
    return binary(Op.AND, value, 1 << (value.bits - 1))


def magnitude_of(value: Expr) -> Expr:
    return binary(Op.AND, value, (1 << (value.bits - 1)) - 1)


def is_nan(value: Expr, number_type: Type) -> Expr:
    return compare(Op.NE, value, value, number_type)


def canonical_nan(bits: int) -> Expr:
    return constant((1 << (bits - 1)) - 1, bits)


def saturate(value: Expr, number_type: Type) -> Expr:
    """Clamps to [0, 1]. NaN becomes 0."""
    positive = floating(Op.FMAX, number_type, value, constant(0, value.bits))
    return floating(Op.FMIN, number_type, positive, constant(ONE[number_type], value.bits))


def relu(value: Expr) -> Expr:
    """Of a result, whose NaN is the canonical one and so has no sign."""
    return select(compare(Op.NE, sign_of(value), 0), constant(0, value.bits), value)


def compare_floats(name: str, left: Expr, right: Expr, number_type: Type) -> Expr:
    """`name` is one of `FLOAT_COMPARISONS`."""
    if name == "neu":
        return compare(Op.NE, left, right, number_type)
    if name == "nan":
        return binary(Op.OR, is_nan(left, number_type), is_nan(right, number_type))
    if name == "num":
        return invert(compare_floats("nan", left, right, number_type))
    if name in _COMPLEMENTS:
        return invert(compare_floats(_COMPLEMENTS[name], left, right, number_type))
    if name == "ne":
        return binary(Op.OR, compare(Op.LT, left, right, number_type), compare(Op.LT, right, left, number_type))
    if name in ("gt", "ge"):
        name, left, right = name.replace("g", "l"), right, left
    return compare(Op(name), left, right, number_type)
