"""The operators as Python source over plain integers, for one thread. A call into NumPy costs too much for one lane.

Only the common operators have source of their own. The others call their function on lanes.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from struct import Struct
from typing import Any

import numpy as np

from inspector.ir.arithmetic.doubles import fma
from inspector.ir.arithmetic.lanes import DTYPES, Operator, operator_of
from inspector.ir.arithmetic.rounding import FORMATS
from inspector.ir.arithmetic.vector import lane_function
from inspector.ir.expr import Expr, Op, Rounding
from inspector.ir.types import Type

ScalarFunction = Callable[..., int]

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)
_ARITHMETIC = {Op.FADD: operator.add, Op.FSUB: operator.sub, Op.FMUL: operator.mul}
_STRUCT_CODES = {Type.F32: ("I", "f"), Type.F64: ("Q", "d")}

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


_HELPERS: dict[str, ScalarFunction] = {}
# The globals of code that `scalar_source` returns. A copy stays valid, because only `helpers` grows.
SCALAR_NAMESPACE: dict[str, Any] = {"divide": _divide, "remainder": _remainder, "helpers": _HELPERS}


def scalar_source(node: Expr, operands: Sequence[str]) -> str:
    """A parenthesized expression for the node's bits. A predicate is 0, 1 or a bool."""
    template = _template(operator_of(node), tuple(operand.bits for operand in node.operands))
    if node.op is Op.SHL and (distance := node.operands[1].value) is not None:
        template = f"({{0}} << {min(distance, node.bits)}) & {(1 << node.bits) - 1:#x}"
    return "(" + template.format(*(f"({operand})" for operand in operands)) + ")"


def fold(node: Expr, values: Sequence[int]) -> int:
    """The node's bits, given those of its operands."""
    return int(_compiled(operator_of(node), tuple(operand.bits for operand in node.operands))(*values))


@cache
def _compiled(node: Operator, widths: tuple[int, ...]) -> ScalarFunction:
    names = "abc"[: len(widths)]
    source = f"lambda {', '.join(names)}: {_template(node, widths).format(*names)}"
    function: ScalarFunction = eval(source, dict(SCALAR_NAMESPACE))
    return function


@cache
def _template(node: Operator, widths: tuple[int, ...]) -> str:
    placeholders = [f"{{{index}}}" for index in range(len(widths))]
    template = _ANY_SIGN.get(node.op) or (_SIGNED if node.type.is_signed else _UNSIGNED).get(node.op)
    if template and (not node.type.is_float or node.op is Op.SELECT):
        mask, sign = hex((1 << node.bits) - 1), hex(1 << (node.type.bits - 1))
        return template.format(*placeholders, mask=mask, sign=sign, bits=node.bits, half=node.bits // 2)
    name = f"{node.op} {node.type.name} {widths} {node.attribute}"
    through_lanes = _through_lanes(node, widths)
    _HELPERS[name] = _float_helper(node, through_lanes) or through_lanes
    return f"helpers[{name!r}]({', '.join(placeholders)})"


def _through_lanes(node: Operator, widths: tuple[int, ...]) -> ScalarFunction:
    function, dtypes = lane_function(node), [DTYPES[width].type for width in widths]

    @np.errstate(all="ignore")
    def apply(*values: int) -> int:
        return int(function(*(dtype(value) for dtype, value in zip(dtypes, values, strict=True))))

    return apply


def _float_helper(node: Operator, through_lanes: ScalarFunction) -> ScalarFunction | None:
    """Computes ordinary cases with Python's doubles, and leaves NaNs and overflow to `through_lanes`."""
    if node.type not in _STRUCT_CODES or node.attribute not in (None, Rounding.NEAREST, Rounding.FUSABLE):
        return None
    as_bits, as_number = _STRUCT_CODES[node.type]
    count = 3 if node.op is Op.FMA else 2
    pack_operands, unpack_operands = Struct(as_bits * count).pack, Struct(as_number * count).unpack
    if node.op in _COMPARISONS:
        test = getattr(operator, node.op)
        return lambda a, b: test(*unpack_operands(pack_operands(a, b)))
    function: Callable[..., float] | None = _ARITHMETIC.get(node.op)
    if node.op is Op.FMA:
        function = fma if node.type is Type.F64 else _fma_for_f32
    if not function:
        return None
    pack, unpack, largest = Struct(as_number).pack, Struct(as_bits).unpack, FORMATS[node.type].largest

    def apply(*values: int) -> int:
        number = function(*unpack_operands(pack_operands(*values)))
        bits: int = unpack(pack(number))[0] if -largest <= number <= largest else through_lanes(*values)
        return bits

    return apply


def _fma_for_f32(a: float, b: float, c: float) -> float:
    """A double that rounds to the right float: an inexact sum is moved off any tie, toward the exact value."""
    product = a * b
    total = product + c
    c_part = total - product
    error = (product - (total - c_part)) + (c - c_part)
    if error and not total / math.ulp(total) % 2:
        return math.nextafter(total, math.inf * error)
    return total
