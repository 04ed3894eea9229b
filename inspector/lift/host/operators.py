"""GIMPLE's operators as expressions."""

from inspector.ir.expr import Conversion, Expr, Op, Rounding, binary, compare, constant, invert, resize, select
from inspector.ir.types import Type
from inspector.lift.host.statements import EXACT

_INTEGER = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV, "%": Op.REM, "MIN": Op.MIN, "MAX": Op.MAX}
_INTEGER |= {"&": Op.AND, "|": Op.OR, "^": Op.XOR, "<<": Op.SHL, ">>": Op.SHR}
_ROUNDED = {"+": Op.FADD, "-": Op.FSUB, "*": Op.FMUL, "/": Op.FDIV}
_UNROUNDED = {"MIN": Op.FMIN, "MAX": Op.FMAX, "negate": Op.FNEG, "ABS": Op.FABS}
COMPARISONS = {"==": Op.EQ, "!=": Op.NE, "<": Op.LT, "<=": Op.LE, ">": Op.LT, ">=": Op.LE}


def operation(operator: str, operands: list[Expr], operand_type: Type) -> Expr | None:
    """None for an operator that is not modelled."""
    first, bits = operands[0], operand_type.bits
    if operator in COMPARISONS:
        left, right = operands[::-1] if operator.startswith(">") else operands
        return compare(COMPARISONS[operator], left, right, operand_type)
    if operand_type.is_float:
        op = _ROUNDED.get(operator) or _UNROUNDED.get(operator)
        rounding = Rounding.NEAREST if operator in _ROUNDED else None
        return Expr(op, bits, tuple(operands), operand_type, rounding) if op else None
    negated = binary(Op.SUB, constant(0, bits), first)
    match operator:
        case "negate":
            return negated
        case "~":
            return invert(first)
        case "ABS" | "ABSU":
            return select(compare(Op.LT, first, 0, operand_type), negated, first)
        case "/[ex]":
            return Expr(Op.DIV, bits, tuple(operands), operand_type, EXACT)
    return binary(_INTEGER[operator], first, operands[1], operand_type.is_signed) if operator in _INTEGER else None


def conversion(value: Expr, source: Type, target: Type) -> Expr:
    """C++'s conversion between two arithmetic types."""
    if not source.is_float and not target.is_float:
        return resize(value, target.bits, source.is_signed)
    if source is target:
        return value
    if source.bits < 32:
        return conversion(resize(value, 32, source.is_signed), Type.S32, target)
    if target.bits < 32:
        return resize(conversion(value, source, Type.S32), target.bits)
    rounding = Rounding.NEAREST if target.is_float else Rounding.ZERO
    return Expr(Op.CONVERT, target.bits, (value,), source, Conversion(target, rounding))
