"""Rewrites that give all the spellings of an integer computation one form, at the cost of readability.

Each rule is exact for every input. It returns None if it does not apply, and the general simplifier takes over.
"""

import re
from collections.abc import Callable
from functools import reduce

from inspector.diff.prove.bits import BitSimplifier, trailing_zeros
from inspector.ir.expr import Expr, Op
from inspector.ir.integer_source import integer_template
from inspector.ir.ranges import possible_ones, type_range
from inspector.ir.simplify import Operands
from inspector.ir.types import integer_type

_MAX_FIELDS = 4


class Canonicalizer(BitSimplifier):
    def apply(self, node: Expr, operands: Operands) -> Expr:
        rule = _RULES.get(node.op)
        return (rule and rule(self, node, operands)) or super().apply(node, operands)

    def apply_unsigned(self, node: Expr, narrowed: Operands) -> Expr:
        """The operator of `node` on fewer bits, with its result extended again."""
        bits = narrowed[0].bits
        return self.resize(super().apply(Expr(node.op, bits, type=integer_type(bits)), narrowed), node.bits)

    def can_fold(self, node: Expr) -> bool:
        """Only integers: ptxas may fuse floating-point constants, and approximate results are not known."""
        return super().can_fold(node) and integer_template(node.op, node.type, node.bits) is not None

    def equal(self, left: Expr, right: Expr) -> Expr:
        for value, other in ((left, right), (right, left)):
            if other.value is not None and (zeros := _low_zeros(value)) and not other.value % (1 << zeros):
                return self.equal(self.upper(value, zeros), self.upper(other, zeros))
        left, right = self.narrowed((left, right), is_signed=False) or (left, right)
        return super().equal(left, right)

    def less(self, left: Expr, right: Expr, is_signed: bool) -> Expr:
        if left.value not in (None, type_range(left.bits, is_signed)[1]) and right.value is None:
            successor = self.add(left, self.constant(1, left.bits))
            return self.negate(self.less(right, successor, is_signed))  # c < x is !(x < c + 1)
        narrowed = self.narrowed((left, right), is_signed)
        if narrowed is None:
            return super().less(left, right, is_signed)
        left, right = narrowed
        bound = right.value
        if bound and bound.bit_count() == 1:  # no higher bit is set
            high = self.upper(left, bound.bit_length() - 1)
            return self.equal(high, self.constant(0, high.bits))
        if bound and (zeros := _low_zeros(left)):
            scaled = self.resize(self.upper(left, zeros), left.bits)
            return self.less(scaled, self.constant(-(-bound >> zeros), left.bits), is_signed=False)
        return super().less(left, right, is_signed=False)


def _low_zeros(value: Expr) -> int:
    """How many low bits are known to be 0. None are counted in a constant."""
    ones = possible_ones(value) if value.value is None else 0
    return trailing_zeros(ones) if ones else 0


def _multiply(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr:
    return graph.trimmed(reduce(graph.multiply, operands))


def _shift_left(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    distance = operands[1].value
    return None if distance is None else graph.place(operands[0], min(distance, node.bits), node.bits)


def _shift_right(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    distance = operands[1].value
    if distance is None or distance >= node.bits:
        return None
    return graph.resize(graph.upper(operands[0], distance), node.bits, node.is_signed)


def _and(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    """A constant mask keeps a few fields."""
    left, right = operands
    if node.bits == 1:
        return graph.conjoin(graph.assuming(right, left), graph.assuming(left, right))
    value, mask = (left, right.value) if left.value is None else (right, left.value)
    runs = [run.span() for run in re.finditer("1+", f"{mask or 0:b}"[::-1])]
    if mask is None or len(runs) > _MAX_FIELDS:
        return None
    fields = (graph.place(graph.field(value, start, end), start, node.bits) for start, end in runs)
    return reduce(graph.add, fields, graph.constant(0, node.bits))


def _set_bits(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    """OR and XOR add two values that have no bit in common."""
    left, right = operands
    return graph.add(left, right) if node.bits > 1 and not possible_ones(left) & possible_ones(right) else None


def _extreme(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    narrowed = graph.narrowed(operands, node.is_signed)
    return graph.apply_unsigned(node, narrowed) if narrowed else None


def _divide(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    """By a constant only: the result of a division by zero may depend on the type."""
    dividend, divisor = operands[0], operands[1].value
    narrowed = graph.narrowed(operands, node.is_signed) if divisor else None
    if not (divisor and narrowed):
        return None
    if divisor.bit_count() == 1 and (shift := divisor.bit_length() - 1):
        part = graph.upper(dividend, shift) if node.op is Op.DIV else graph.resize(dividend, shift)
        return graph.resize(part, node.bits)
    return graph.apply_unsigned(node, narrowed)


def _convert(graph: Canonicalizer, node: Expr, operands: Operands) -> Expr | None:
    """An integer that is not negative converts alike from every type."""
    narrowed = graph.narrowed(operands, node.is_signed) if node.type and not node.type.is_float else None
    return graph.node(Op.CONVERT, node.bits, narrowed, integer_type(64), node.attribute) if narrowed else None


_RULES: dict[Op, Callable[[Canonicalizer, Expr, Operands], Expr | None]] = {
    Op.MUL: _multiply,
    Op.SHL: _shift_left,
    Op.SHR: _shift_right,
    Op.AND: _and,
    **dict.fromkeys((Op.OR, Op.XOR), _set_bits),
    **dict.fromkeys((Op.MIN, Op.MAX), _extreme),
    **dict.fromkeys((Op.DIV, Op.REM), _divide),
    Op.CONVERT: _convert,
}
