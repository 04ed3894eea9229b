"""Finds the function on lanes that a node computes."""

from functools import cache

from inspector.ir.arithmetic.floats import float_function
from inspector.ir.arithmetic.integers import integer_function
from inspector.ir.arithmetic.lanes import LaneFunction, Operator, operator_of, select
from inspector.ir.expr import Expr, Op


def vector_function(node: Expr) -> LaneFunction:
    """The function from a computing node's operands to its value. Call it under `np.errstate(all="ignore")`.

    It never changes an operand, but its result may be one of them.
    """
    return lane_function(operator_of(node))


@cache
def lane_function(operator: Operator) -> LaneFunction:
    if operator.op is Op.SELECT:
        return select
    if operator.type.is_float or operator.op is Op.CONVERT:
        return float_function(operator)
    return integer_function(operator)
