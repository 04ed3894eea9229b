"""A graph in which each value is one node, however it was computed.

Integer arithmetic is kept as a polynomial modulo its width, so that regrouping it gives the same node.
"""

from collections.abc import Hashable, Iterable

from inspector.ir import polynomials
from inspector.ir.polynomials import Polynomial, degree

STATE = -1  # the width of a node that stands for all that has happened up to some point
_MOST_TERMS = 24  # a longer sum is kept as it is grouped, so that time stays linear
_MOST_FACTORS = 8

# Label, width, operands, weights. With weights, the operands are a multiset and their order means nothing.
# It is a bare tuple since several are made and hashed for each instruction.
Node = tuple[Hashable, int, tuple[int, ...], tuple[int, ...] | None]
_ONE = 0  # the product of nothing


class Graph:
    """Nodes are numbered so that operands come first. Only what a loop carries round points forward."""

    def __init__(self) -> None:
        self.nodes: list[Node] = [("product", 0, (), None)]
        self.carried: dict[int, list[int]] = {}  # for each loop node, what arrives by the back edges
        self.roots: set[int] = set()  # all that the function does
        self._numbers: dict[Node, int] = {}

    def node(
        self, label: Hashable, width: int, operands: tuple[int, ...] = (), weights: tuple[int, ...] | None = None
    ) -> int:
        key = (label, width, operands, weights)
        fresh = len(self.nodes)
        number = self._numbers.setdefault(key, fresh)
        if number == fresh:
            self.nodes.append(key)
        return number

    def unordered(self, label: Hashable, width: int, operands: Iterable[int]) -> int:
        ordered = tuple(sorted(operands))
        return self.node(label, width, ordered, (1,) * len(ordered))

    def loop_node(self, width: int, operands: tuple[int, ...]) -> int:
        """Unlike any other until its back edges are known."""
        self.nodes.append(("loop", width, operands, None))
        self.carried[len(self.nodes) - 1] = []
        return len(self.nodes) - 1

    def label(self, value: int) -> Hashable:
        return self.nodes[value][0]

    def width(self, value: int) -> int:
        return self.nodes[value][1]

    def operands(self, value: int) -> tuple[int, ...]:
        return self.nodes[value][2]

    def constant(self, width: int, number: int) -> int:
        number %= 1 << width
        return self.node("sum", width, (_ONE,), (number,)) if number else self.node("sum", width, (), ())

    def constant_in(self, value: int) -> int | None:
        label, _, operands, weights = self.nodes[value]
        if label != "sum" or operands not in ((), (_ONE,)):
            return None
        return weights[0] if weights else 0

    def add(self, width: int, left: int, right: int, sign: int = 1) -> int:
        terms = polynomials.add(self.terms(left), self.terms(right), sign)
        return self.sum(width, terms if len(terms) <= _MOST_TERMS else {(left,): 1, (right,): sign})

    def scale(self, width: int, value: int, factor: int) -> int:
        return self.sum(width, polynomials.add({}, self.terms(value), factor))

    def multiply(self, width: int, left: int, right: int) -> int:
        lefts, rights = self.terms(left), self.terms(right)
        if len(lefts) * len(rights) > _MOST_TERMS or degree(lefts) + degree(rights) > _MOST_FACTORS:
            return self.unordered("product", width, (left, right))
        return self.sum(width, polynomials.multiply(lefts, rights))

    def negation(self, predicate: int) -> int:
        label, _, operands, _ = self.nodes[predicate]
        if (number := self.constant_in(predicate)) is not None:
            return self.constant(1, 1 - number)
        return operands[0] if label == "not" else self.node("not", 1, (predicate,))

    def positive(self, predicate: int) -> tuple[int, bool]:
        """The predicate without its negation, and whether it had none."""
        label, _, operands, _ = self.nodes[predicate]
        return (operands[0], False) if label == "not" else (predicate, True)

    def select(self, width: int, predicate: int, if_true: int, if_false: int) -> int:
        if (number := self.constant_in(predicate)) is not None:
            return if_true if number else if_false
        if_true, if_false = self.assuming(predicate, if_true), self.assuming(self.negation(predicate), if_false)
        if if_true == if_false:
            return if_true
        predicate, holds = self.positive(predicate)
        return self.node("select", width, (predicate, if_true, if_false) if holds else (predicate, if_false, if_true))

    def conjunction(self, *predicates: int) -> int:
        """However they are grouped."""
        parts = {part for predicate in predicates for part in self.conjuncts(predicate)}
        if len(parts) > _MOST_TERMS:
            parts = set(predicates)
        return parts.pop() if len(parts) == 1 else self.unordered("all", 1, parts)

    def conjuncts(self, predicate: int) -> tuple[int, ...]:
        return self.operands(predicate) if self.label(predicate) == "all" else (predicate,)

    def assuming(self, predicate: int, value: int) -> int:
        """What `value` is where the predicate holds."""
        known = set(self.conjuncts(predicate))
        while self.label(value) == "select":
            condition, if_true, if_false = self.operands(value)
            if known.issuperset(self.conjuncts(condition)):
                value = if_true
            elif self.negation(condition) in known:
                value = if_false
            else:
                break
        return value

    def terms(self, value: int) -> Polynomial[int]:
        nodes = self.nodes
        label, _, operands, weights = nodes[value]
        if label != "sum":
            return {operands if label == "product" else (value,): 1}
        return {
            nodes[term][2] if nodes[term][0] == "product" else (term,): weight
            for term, weight in zip(operands, weights or (), strict=True)
        }

    def sum(self, width: int, polynomial: Polynomial[int]) -> int:
        mask = (1 << width) - 1
        weights: dict[int, int] = {}
        for product, weight in polynomial.items():
            if weight & mask:
                term = self.unordered("product", width, product) if len(product) > 1 else (*product, _ONE)[0]
                weights[term] = weight & mask
        terms = tuple(sorted(weights))
        if len(terms) == 1 and weights[terms[0]] == 1 and self.nodes[terms[0]][1] == width:
            return terms[0]
        return self.node("sum", width, terms, tuple(map(weights.__getitem__, terms)))
