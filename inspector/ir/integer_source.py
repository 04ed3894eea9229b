"""The integer operators as Python source over plain integers. `arithmetic` has the rest, but it imports NumPy."""

from collections.abc import Callable, Sequence
from functools import cache

from inspector.ir.expr import Expr, Op
from inspector.ir.types import Type

# In these templates, {0}, {1} and {2} are the operands. None appears twice, so an operand may be any expression.
_ANY_SIGN = {
    Op.ADD: "({0} + {1}) & {mask}",
    Op.SUB: "({0} - {1}) & {mask}",
    Op.MUL: "({0} * {1}) & {mask}",
    Op.AND: "{0} & {1}",
    Op.OR: "{0} | {1}",
    Op.XOR: "{0} ^ {1}",
    Op.SHL: "({0} << min({1}, {bits})) & {mask}",
    Op.POPC: "{0}.bit_count()",
    Op.CLZ: "{bits} - {0}.bit_length()",
    Op.BREV: "int(format({0}, '0{bits}b')[::-1], 2)",
    Op.EQ: "{0} == {1}",
    Op.NE: "{0} != {1}",
    Op.SELECT: "{1} if {0} else {2}",
    Op.CONCAT: "{0} | ({1} << {half})",
}
_UNSIGNED = {
    Op.MULHI: "({0} * {1}) >> {bits}",
    Op.DIV: "divide({0}, {1}) & {mask}",
    Op.REM: "remainder({0}, {1}) & {mask}",
    Op.MIN: "min({0}, {1})",
    Op.MAX: "max({0}, {1})",
    Op.SHR: "{0} >> {1}",
    Op.LT: "{0} < {1}",
    Op.LE: "{0} <= {1}",
    Op.RESIZE: "{0} & {mask}",
}
# Flipping the sign bit gives signed numbers their order, and subtracting it after that gives their values.
_SIGNED = {
    Op.MULHI: "((({0} ^ {sign}) - {sign}) * (({1} ^ {sign}) - {sign}) >> {bits}) & {mask}",
    Op.DIV: "divide(({0} ^ {sign}) - {sign}, ({1} ^ {sign}) - {sign}) & {mask}",
    Op.REM: "remainder(({0} ^ {sign}) - {sign}, ({1} ^ {sign}) - {sign}) & {mask}",
    Op.MIN: "min({0} ^ {sign}, {1} ^ {sign}) ^ {sign}",
    Op.MAX: "max({0} ^ {sign}, {1} ^ {sign}) ^ {sign}",
    Op.SHR: "((({0} ^ {sign}) - {sign}) >> {1}) & {mask}",
    Op.LT: "({0} ^ {sign}) < ({1} ^ {sign})",
    Op.LE: "({0} ^ {sign}) <= ({1} ^ {sign})",
    Op.RESIZE: "(({0} ^ {sign}) - {sign}) & {mask}",
}


def _divide(a: int, b: int) -> int:
    if not b:
        return -1
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(a: int, b: int) -> int:
    return a - _divide(a, b) * b if b else -1


INTEGER_NAMESPACE = {"divide": _divide, "remainder": _remainder}


@cache
def integer_template(op: Op, operand_type: Type | None, bits: int) -> str | None:
    """None for an operator that does not compute on integers."""
    operand_type = operand_type or Type.U1
    template = _ANY_SIGN.get(op) or (_SIGNED if operand_type.is_signed else _UNSIGNED).get(op)
    if not template or (operand_type.is_float and op is not Op.SELECT):
        return None
    mask, sign = hex((1 << bits) - 1), hex(1 << (operand_type.bits - 1))
    return template.format("{0}", "{1}", "{2}", mask=mask, sign=sign, bits=bits, half=bits // 2)


def fold_integers(node: Expr, values: Sequence[int]) -> int | None:
    """The node's bits, given those of its operands. None if it does not compute on integers."""
    template = integer_template(node.op, node.type, node.bits)
    return int(_compiled(template)(*values)) if template else None


@cache
def _compiled(template: str) -> Callable[..., int]:
    source = "lambda a, b=0, c=0: " + template.format("a", "b", "c")
    function: Callable[..., int] = eval(source, dict(INTEGER_NAMESPACE))
    return function
