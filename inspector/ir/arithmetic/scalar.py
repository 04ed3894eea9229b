"""The operators as Python source over plain integers, for one thread. A call into NumPy costs too much for one lane.

Integer operators are inline, common float operators have helpers, and the others call their function on lanes.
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
from inspector.ir.integer_source import INTEGER_NAMESPACE, fold_integers, integer_template
from inspector.ir.types import Type

ScalarFunction = Callable[..., int]

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)
_ARITHMETIC = {Op.FADD: operator.add, Op.FSUB: operator.sub, Op.FMUL: operator.mul}
_STRUCT_CODES = {Type.F32: ("I", "f"), Type.F64: ("Q", "d")}

_HELPERS: dict[str, ScalarFunction] = {}
# The globals of code that `scalar_source` returns. A copy stays valid, because only `helpers` grows.
SCALAR_NAMESPACE: dict[str, Any] = {**INTEGER_NAMESPACE, "helpers": _HELPERS}


def scalar_source(node: Expr, operands: Sequence[str]) -> str:
    """A parenthesized expression for the node's bits. A predicate is 0, 1 or a bool."""
    if node.op is Op.SHL and (distance := node.operands[1].value) is not None:
        return f"((({operands[0]}) << {min(distance, node.bits)}) & {(1 << node.bits) - 1:#x})"
    if template := integer_template(node.op, node.type, node.bits):
        return "(" + template.format(*(f"({operand})" for operand in operands)) + ")"
    return f"helpers[{_helper_name(operator_of(node))!r}]({', '.join(operands)})"


def fold(node: Expr, values: Sequence[int]) -> int:
    """The node's bits, given those of its operands."""
    folded = fold_integers(node, values)
    return int(_HELPERS[_helper_name(operator_of(node))](*values)) if folded is None else folded


@cache
def _helper_name(node: Operator) -> str:
    """Adds the helper on first use."""
    name = f"{node.op} {node.type.name} {node.attribute}"
    through_lanes = _through_lanes(node)
    _HELPERS[name] = _float_helper(node, through_lanes) or through_lanes
    return name


def _through_lanes(node: Operator) -> ScalarFunction:
    function, to_bits = lane_function(node), DTYPES[node.type.bits].type

    @np.errstate(all="ignore")
    def apply(*values: int) -> int:
        return int(function(*map(to_bits, values)))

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
