"""The value graph of a function: expressions in a normal form, with opaque nodes for effects and control flow."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from inspector.diff.prove.rules import Canonicalizer
from inspector.ir.expr import Expr, Op, Rounding
from inspector.ir.simplify import COMMUTATIVE, Operands, is_negation

# The widths of nodes that are not numbers.
STATE = -1  # all that has happened up to some point
AGGREGATE = 0  # several values, such as a vector or a call's parameter

_COMMUTATIVE_FLOATS = frozenset({Op.FADD, Op.FMUL, Op.FMA, Op.FMIN, Op.FMAX})  # in their first two operands


class _Unordered(NamedTuple):
    """The attribute of an opaque node whose operands are a multiset."""

    name: str


class Shape(NamedTuple):
    """What two nodes of different graphs must share to be congruent, apart from their operands."""

    label: Hashable
    weights: tuple[int, ...] | None  # one for each operand, if their order means nothing


class ValueGraph(Canonicalizer):
    """It is acyclic, except for what loops carry."""

    def __init__(self) -> None:
        super().__init__()
        self.carried: dict[Expr, list[Expr]] = {}  # for each loop node, what arrives by the back edges
        self.roots: set[Expr] = set()  # all that the function does

    def apply(self, node: Expr, operands: Operands) -> Expr:
        if node.op not in _COMMUTATIVE_FLOATS:
            return super().apply(node, operands)
        # If both operands of a sum are products, ptxas fuses one of them, and their order decides which.
        if node.op is not Op.FADD or not all(map(_is_fusable_product, operands)):
            operands = self.commuted(operands)
        return self.node(node.op, node.bits, operands, node.type, node.attribute)

    def commuted(self, operands: Operands) -> Operands:
        """The operands, with the first two as one unordered pair."""
        return self.unordered("either order", AGGREGATE, operands[:2]), *operands[2:]

    def opaque(self, label: Hashable, bits: int, *operands: Expr) -> Expr:
        return self.node(Op.OPAQUE, bits, operands, None, label)

    def unordered(self, name: str, bits: int, operands: Iterable[Expr]) -> Expr:
        return self.opaque(_Unordered(name), bits, *self.ordered(operands))

    def loop_node(self, bits: int, *operands: Expr) -> Expr:
        """A node that is unlike any other until its back edges are known."""
        node = self.opaque(("loop", len(self.carried)), bits, *operands)
        self.carried[node] = []
        return node

    def shape(self, node: Expr) -> Shape:
        if node.op is Op.SUM:
            assert isinstance(node.attribute, tuple)
            return Shape((node.op, node.bits), node.attribute)
        if node in self.carried:
            return Shape(("loop", node.bits), None)
        is_unordered = node.op in COMMUTATIVE or isinstance(node.attribute, _Unordered)
        weights = (1,) * len(node.operands) if is_unordered else None
        return Shape((node.op, node.bits, node.type, node.attribute), weights)


def without_negation(predicate: Expr) -> Expr:
    return predicate.operands[0] if is_negation(predicate) else predicate


def _is_fusable_product(value: Expr) -> bool:
    while value.op in (Op.FNEG, Op.FABS, Op.FLUSH):
        value = value.operands[0]
    return value.op is Op.FMUL and value.attribute is Rounding.FUSABLE
