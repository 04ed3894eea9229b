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
        terms = polynomials.add(self._terms(left), self._terms(right), sign)
        return self._sum(width, terms if len(terms) <= _MOST_TERMS else {(left,): 1, (right,): sign})

    def scale(self, width: int, value: int, factor: int) -> int:
        return self._sum(width, polynomials.add({}, self._terms(value), factor))

    def multiply(self, width: int, left: int, right: int) -> int:
        lefts, rights = self._terms(left), self._terms(right)
        if len(lefts) * len(rights) > _MOST_TERMS or degree(lefts) + degree(rights) > _MOST_FACTORS:
            return self.unordered("product", width, (left, right))
        return self._sum(width, polynomials.multiply(lefts, rights))

    def is_clear_of(self, value: int, mask: int) -> bool:
        """Whether the bits of `mask` are known to be 0, as the low bits of a scaled index are."""
        step = 1 << mask.bit_length()
        return not any(weight % step if product else weight & mask for product, weight in self._terms(value).items())

    def resize(self, value: int, width: int, signed: bool = False) -> int:
        label, own_width, operands, _ = self.nodes[value]
        if own_width == width:
            return value
        if own_width > width:
            return self._truncate(value, width)
        if (number := self.constant_in(value)) is not None:
            return self.constant(width, _signed(number, own_width) if signed else number)
        if label == "zero-extend" or (label == "sign-extend" and signed):
            return self.node(label, width, operands)
        return self.node("sign-extend" if signed else "zero-extend", width, (value,))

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
        if if_true == if_false:
            return if_true
        if (number := self.constant_in(predicate)) is not None:
            return if_true if number else if_false
        predicate, holds = self.positive(predicate)
        return self.node("select", width, (predicate, if_true, if_false) if holds else (predicate, if_false, if_true))

    def _terms(self, value: int) -> Polynomial[int]:
        nodes = self.nodes
        label, _, operands, weights = nodes[value]
        if label != "sum":
            return {operands if label == "product" else (value,): 1}
        return {
            nodes[term][2] if nodes[term][0] == "product" else (term,): weight
            for term, weight in zip(operands, weights or (), strict=True)
        }

    def _sum(self, width: int, polynomial: Polynomial[int]) -> int:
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

    def _truncate(self, value: int, width: int) -> int:
        """Dropping high bits goes through sums and products."""
        total = self.constant(width, 0)
        for factors, weight in self._terms(value).items():
            product = self.constant(width, weight)
            for factor in factors:
                product = self.multiply(width, product, self._truncate_factor(factor, width))
            total = self.add(width, total, product)
        return total

    def _truncate_factor(self, factor: int, width: int) -> int:
        label, _, operands, _ = self.nodes[factor]
        if label in ("zero-extend", "sign-extend"):
            return self.resize(operands[0], width, signed=label == "sign-extend")
        if isinstance(label, tuple) and label[0] == "address":  # as `mov.u32` gives it
            return self.node(label, width)
        return self.node("truncate", width, operands if label == "truncate" else (factor,))


def _signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits
