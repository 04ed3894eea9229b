"""The new value that an atomic operation stores, for PTX and SASS."""

from inspector.ir.effects import Space
from inspector.ir.expr import Expr, Op, Rounding, binary, compare, concat, constant, select
from inspector.ir.operations import UnreadableError
from inspector.ir.types import Type
from inspector.lift.floats import floating, flush
from inspector.lift.integers import split

ATOMIC_OPERATIONS = ("add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas")
_FLOAT_OPS = {"add": Op.FADD, "min": Op.FMIN, "max": Op.FMAX}


def atomic_update(name: str, element: Type, space: Space, old: Expr, *operands: Expr) -> Expr:
    """`name` is one of `ATOMIC_OPERATIONS`. Only "cas" has two operands."""
    value = operands[0]
    if name == "exch":
        return value
    if name == "cas":
        return select(compare(Op.EQ, old, value), operands[1], old)
    if name == "inc":
        return select(compare(Op.LT, old, value), binary(Op.ADD, old, 1), constant(0, old.bits))
    if name == "dec":
        wraps = binary(Op.OR, compare(Op.EQ, old, 0), compare(Op.LT, value, old))
        return select(wraps, value, binary(Op.SUB, old, 1))
    if not element.is_float:
        return binary(Op(name), old, value, element.is_signed)
    if name not in _FLOAT_OPS:
        raise UnreadableError(f"an atomic {name} of floating-point numbers")
    if name == "add" and element is Type.F32 and space != "shared":  # a generic address is taken to be a global one
        total = floating(Op.FADD, element, flush(old, element), flush(value, element), attribute=Rounding.NEAREST)
        return flush(total, element)
    rounding = Rounding.NEAREST if name == "add" else None
    pairs = zip(split(old, element.bits), split(value, element.bits), strict=True)
    return concat(*(floating(_FLOAT_OPS[name], element, *pair, attribute=rounding) for pair in pairs))
