"""How a value is held for many threads at once."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from inspector.ir.expr import Expr, Op
from inspector.ir.types import Type

# A NumPy array with one lane per thread, or a NumPy scalar that is the same in all lanes. Its dtype is in `DTYPES`.
# NumPy's stubs cannot follow a value that may be either.
Bits: TypeAlias = Any
LaneFunction: TypeAlias = Callable[..., Bits]

DTYPES: dict[int, np.dtype[Any]] = {1: np.dtype(bool), **{bits: np.dtype(f"u{bits // 8}") for bits in (8, 16, 32, 64)}}
SIGNED_DTYPES: dict[int, np.dtype[Any]] = {bits: np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)}


class Operator(NamedTuple):
    """A node without its operands: all that decides which function it computes."""

    op: Op
    type: Type
    bits: int
    attribute: Hashable


def operator_of(node: Expr) -> Operator:
    return Operator(node.op, node.type or Type.U1, node.bits, node.attribute)


def on_arrays(function: LaneFunction) -> LaneFunction:
    """Lets a function that needs arrays of one shape take scalars too."""

    def apply(*operands: Bits) -> Bits:
        if not any(operand.ndim for operand in operands):
            return function(*(operand.reshape(1) for operand in operands))[0]
        return function(*np.broadcast_arrays(*operands))

    return apply


def select(condition: Bits, if_true: Bits, if_false: Bits) -> Bits:
    if condition.ndim:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false
