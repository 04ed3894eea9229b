"""Brings expressions into a normal form, in which equal values are usually the same node.

Integer arithmetic becomes a polynomial modulo its width: a `SUM` of `MUL`s, each with any number of operands. A
predicate is built from `EQ`, `LT`, floating-point `LE`, `AND` with any number of operands, and negation, which is
`XOR` with `TRUE`. Every rule is exact for every input. Floating-point arithmetic is never regrouped.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import reduce

from inspector.ir.expr import Expr, Op
from inspector.ir.integer_source import fold_integers
from inspector.ir.ranges import exact_terms, infer_bounds, possible_ones, range_of
from inspector.ir.sums import Terms, add_terms, degree, terms_of, to_signed
from inspector.ir.types import Type, integer_type

# The simplifier sorts the operands of these operators, so their order means nothing.
COMMUTATIVE = frozenset({Op.MUL, Op.MULHI, Op.AND, Op.OR, Op.XOR, Op.MIN, Op.MAX, Op.EQ})

_NOT_ARITHMETIC = frozenset({Op.CONST, Op.READ, Op.TO_GENERIC, Op.FROM_GENERIC, Op.IS_IN_SPACE, Op.OPAQUE})

# A larger polynomial is kept as it is grouped, so that time stays linear.
_MAX_TERMS = 24
_MAX_FACTORS = 8

Operands = tuple[Expr, ...]


def substitute(expression: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replaces leaves, and simplifies the result."""
    return Simplifier().simplify(expression, replacements)


def is_negation(predicate: Expr) -> bool:
    return predicate.op is Op.XOR and predicate.bits == 1 and predicate.operands[1].op is Op.CONST


def conjuncts(predicate: Expr) -> Operands:
    return predicate.operands if predicate.op is Op.AND else (predicate,)


def is_extension(node: Expr) -> bool:
    return node.op is Op.RESIZE and node.bits > node.operands[0].bits


class Simplifier:
    """Makes each node once, so `is` compares two of its results. Only `simplify` accepts nodes from elsewhere."""

    def __init__(self) -> None:
        self.nodes: list[Expr] = []  # in the order in which they were made, so operands come first
        self.numbers: dict[Expr, int] = {}  # each node's place in that list
        self._table: dict[Hashable, Expr] = {}
        self._own: set[int] = set()  # by identity, because comparing two equal graphs may take exponential time
        self._resized: dict[tuple[Expr, int, bool], Expr] = {}
        self.false, self.true = self.constant(0, 1), self.constant(1, 1)

    def simplify(self, expression: Expr, replacements: Mapping[Expr, Expr] | None = None) -> Expr:
        """`replacements` gives values to leaves."""
        done: dict[int, Expr] = {}
        pending = [expression]
        while pending:
            node = pending.pop()
            if not replacements and id(node) in self._own:
                done[id(node)] = node
            elif replacements and not node.operands and node in replacements:
                done[id(node)] = self.simplify(replacements[node])
            elif missing := [operand for operand in node.operands if id(operand) not in done]:
                pending += (node, *reversed(missing))
            elif id(node) not in done:
                done[id(node)] = self.apply(node, tuple(done[id(operand)] for operand in node.operands))
        return done[id(expression)]

    def apply(self, node: Expr, operands: Operands) -> Expr:
        """The operator of `node`, applied to operands that are already simplified."""
        if node.op is Op.SYMBOL:
            return self._symbol(node)
        if not operands:
            return self.node(node.op, node.bits, attribute=node.attribute)
        rule = _RULES.get(node.op)
        if simplified := rule and rule(self, node, operands):
            return simplified
        if node.op in COMMUTATIVE:
            operands = self.ordered(operands)
        built = self.node(node.op, node.bits, operands, node.type, node.attribute)
        return self._fold(built) if self.can_fold(built) else built

    def can_fold(self, node: Expr) -> bool:
        if node.op in _NOT_ARITHMETIC or any(operand.op is not Op.CONST for operand in node.operands):
            return False
        return node.op not in (Op.DIV, Op.REM) or node.operands[1].value != 0  # that result is unspecified

    def _fold(self, node: Expr) -> Expr:
        values = [operand.value or 0 for operand in node.operands]
        folded = fold_integers(node, values)
        if folded is None:
            from inspector.ir.arithmetic.scalar import fold  # it loads NumPy, which most commands never need

            folded = fold(node, values)
        return self.constant(folded, node.bits)

    def node(
        self, op: Op, bits: int, operands: Operands = (), type: Type | None = None, attribute: Hashable = None
    ) -> Expr:
        """The node with exactly these fields, and the bounds that follow from them."""
        key = op, bits, operands, type, attribute
        node = self._table.get(key)
        if node is None:
            node = Expr(*key)
            bounds = infer_bounds(node)
            if bounds and bounds[0] == bounds[1]:
                node = self.constant(bounds[0], bits)
            else:
                node = self._register(Expr(*key, bounds) if bounds else node)
            self._table[key] = node
        return node

    def _symbol(self, leaf: Expr) -> Expr:
        if leaf.bounds and leaf.bounds[0] == leaf.bounds[1]:
            return self.constant(leaf.bounds[0], leaf.bits)
        return self.nodes[self.numbers[leaf]] if leaf in self.numbers else self._register(leaf)

    def _register(self, node: Expr) -> Expr:
        self.numbers[node] = len(self.nodes)
        self.nodes.append(node)
        self._own.add(id(node))
        return node

    def ordered(self, operands: Iterable[Expr]) -> Operands:
        return tuple(sorted(operands, key=self.numbers.__getitem__))

    def constant(self, value: int, bits: int) -> Expr:
        key = Op.CONST, bits, (), None, value % (1 << bits)
        return self._table.get(key) or self._table.setdefault(key, self._register(Expr(*key)))

    def polynomial(self, terms: Terms, bits: int) -> Expr:
        coefficients: dict[Expr, int] = {}
        for product, coefficient in terms.items():
            if product and (coefficient := to_signed(coefficient, bits)):
                coefficients[self.node(Op.MUL, bits, product) if len(product) > 1 else product[0]] = coefficient
        offset = to_signed(terms.get((), 0), bits)
        if not coefficients:
            return self.constant(offset, bits)
        if offset:
            coefficients[self.constant(1, bits)] = offset
        operands = self.ordered(coefficients)
        if len(operands) == 1 and coefficients[operands[0]] == to_signed(1, bits):
            return operands[0]
        return self.node(Op.SUM, bits, operands, None, tuple(map(coefficients.__getitem__, operands)))

    def add(self, left: Expr, right: Expr, factor: int = 1) -> Expr:
        """`left + factor * right`"""
        terms = add_terms(terms_of(left), terms_of(right), factor)
        if len(terms) > _MAX_TERMS:
            terms = add_terms(_as_one_term(left), _as_one_term(right), factor)
        return self.polynomial(terms, left.bits)

    def scale(self, value: Expr, factor: int) -> Expr:
        return self.polynomial(add_terms({}, terms_of(value), factor), value.bits)

    def multiply(self, left: Expr, right: Expr) -> Expr:
        lefts, rights = terms_of(left), terms_of(right)
        if len(lefts) * len(rights) > _MAX_TERMS or degree(lefts) + degree(rights) > _MAX_FACTORS:
            return self.node(Op.MUL, left.bits, self.ordered((left, right)))
        terms: Terms = {}
        for first, a in lefts.items():
            for second, b in rights.items():
                product = self.ordered(first + second) if first and second else first or second
                terms[product] = terms.get(product, 0) + a * b
        return self.polynomial(terms, left.bits)

    def map_factors(self, terms: Terms, bits: int, convert: Callable[[Expr], Expr]) -> Expr:
        """The same polynomial in other factors, which have `bits` bits."""
        total = self.constant(terms.get((), 0), bits)
        for factors, coefficient in terms.items():
            if factors and coefficient % (1 << bits):
                product = convert(factors[0])
                for factor in factors[1:]:
                    product = self.multiply(product, convert(factor))
                total = self.add(total, product, coefficient)
        return total

    def resize(self, value: Expr, bits: int, is_signed: bool = False) -> Expr:
        """Truncation always distributes over a polynomial, and extension does if the polynomial cannot wrap around."""
        if value.bits == bits:
            return value
        key = value, bits, is_signed and bits > value.bits
        if key not in self._resized:
            if bits < value.bits:
                resized = self.map_factors(terms_of(value), bits, lambda factor: self.truncate_factor(factor, bits))
            elif exact := exact_terms(terms_of(value), value.bits, is_signed):
                resized = self.map_factors(exact[0], bits, lambda factor: self._extend_factor(factor, bits))
            else:
                resized = self._resize_node(value, bits, is_signed)
            self._resized[key] = resized
        return self._resized[key]

    def truncate_factor(self, factor: Expr, bits: int) -> Expr:
        if is_extension(factor) or (factor.op is Op.CONCAT and bits <= factor.operands[0].bits):
            return self.resize(factor.operands[0], bits, factor.is_signed)
        return self._resize_node(factor.operands[0] if factor.op is Op.RESIZE else factor, bits, is_signed=False)

    def _extend_factor(self, factor: Expr, bits: int) -> Expr:
        """The result is the integer within the factor's bounds."""
        is_signed = bool(factor.bounds and factor.bounds[0] < 0)
        if is_extension(factor):
            return self.resize(factor.operands[0], bits, factor.is_signed)
        if factor.op is Op.RESIZE and factor.operands[0].bounds == factor.bounds:  # the truncation lost nothing
            return self.resize(factor.operands[0], bits, is_signed)
        return self._resize_node(factor, bits, is_signed)

    def _resize_node(self, value: Expr, bits: int, is_signed: bool) -> Expr:
        return self.node(Op.RESIZE, bits, (value,), integer_type(value.bits, is_signed))

    def negate(self, predicate: Expr) -> Expr:
        if predicate.op is Op.CONST:
            return self.false if predicate.value else self.true
        if is_negation(predicate):
            return predicate.operands[0]
        return self.node(Op.XOR, 1, (predicate, self.true), Type.U1)

    def conjoin(self, *predicates: Expr) -> Expr:
        parts = {part for predicate in predicates for part in conjuncts(predicate)} - {self.true}
        if len(parts) > _MAX_TERMS:
            parts = set(predicates)
        if self.false in parts or any(is_negation(part) and part.operands[0] in parts for part in parts):
            return self.false
        if len(parts) <= 1:
            return parts.pop() if parts else self.true
        return self.node(Op.AND, 1, self.ordered(parts), Type.U1)

    def select(self, condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
        if condition.op is Op.CONST:
            return if_true if condition.value else if_false
        if_true, if_false = self.assuming(condition, if_true), self.assuming(self.negate(condition), if_false)
        if if_true is if_false:
            return if_true
        operands = (
            (condition.operands[0], if_false, if_true) if is_negation(condition) else (condition, if_true, if_false)
        )
        return self.node(Op.SELECT, if_true.bits, operands)

    def assuming(self, predicate: Expr, value: Expr) -> Expr:
        """What `value` is wherever the predicate holds."""
        known = set(conjuncts(predicate))
        while value.op is Op.SELECT:
            condition, if_true, if_false = value.operands
            if known.issuperset(conjuncts(condition)):
                value = if_true
            elif self.negate(condition) in known:
                value = if_false
            else:
                break
        return value

    def equal(self, left: Expr, right: Expr) -> Expr:
        """Compares integers."""
        difference = add_terms(terms_of(left), terms_of(right), -1)
        if not degree(difference):
            return self.false if difference.get((), 0) % (1 << left.bits) else self.true
        for value, other in ((left, right), (right, left)):
            if any(range_of(value, is_signed)[1] < range_of(other, is_signed)[0] for is_signed in (False, True)):
                return self.false
            if other.op is Op.CONST and value.bits == 1:
                return value if other.value else self.negate(value)
            if other.value in (0, 1) and value.op is Op.RESIZE and value.type is Type.U1:
                return self.equal(value.operands[0], self.resize(other, 1))
        return self.node(Op.EQ, 1, self.ordered((left, right)), integer_type(left.bits))

    def less(self, left: Expr, right: Expr, is_signed: bool) -> Expr:
        """Compares integers."""
        lefts, rights = range_of(left, is_signed), range_of(right, is_signed)
        if lefts[1] < rights[0]:
            return self.true
        if lefts[0] >= rights[1] or left is right:
            return self.false
        return self.node(Op.LT, 1, (left, right), integer_type(left.bits, is_signed))


def _as_one_term(value: Expr) -> Terms:
    return {(value,): 1} if value.op is Op.SUM else terms_of(value)


# A rule gets the original node for its width, type and attribute. It returns None if it does not apply.
_Rule = Callable[[Simplifier, Expr, Operands], Expr | None]


def _sum(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr:
    assert isinstance(node.attribute, tuple)
    total = simplifier.constant(0, node.bits)
    for operand, coefficient in zip(operands, node.attribute, strict=True):
        total = simplifier.add(total, operand, coefficient)
    return total


def _multiply(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr:
    return reduce(simplifier.multiply, operands)


def _shift(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    value, distance = operands[0], operands[1].value
    if node.op is Op.SHL and distance is not None:
        return simplifier.scale(value, 1 << min(distance, node.bits))
    return value if distance == 0 else None


def _divide(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    return operands[0] if operands[1].value == 1 else None


def _extreme(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    for lesser, greater in (operands, operands[::-1]):
        if lesser is greater or range_of(lesser, node.is_signed)[1] <= range_of(greater, node.is_signed)[0]:
            return lesser if node.op is Op.MIN else greater
    return None


def _and(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    if node.bits == 1:
        return simplifier.conjoin(*operands)
    for value, mask in (operands, operands[::-1]):
        if value is mask or (mask.value is not None and not possible_ones(value) & ~mask.value):
            return value
    return None


def _or(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    if node.bits == 1:
        return simplifier.negate(simplifier.conjoin(*map(simplifier.negate, operands)))
    for value, other in (operands, operands[::-1]):
        if value is other or other.value == 0:
            return value
    return None


def _xor(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    for value, other in (operands, operands[::-1]):
        if other.value == 0:
            return value
        if other.value == (1 << node.bits) - 1:
            return simplifier.negate(value) if node.bits == 1 else simplifier.add(other, value, -1)
    return None


def _concatenate(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    """Rejoins the halves of one value, as SASS splits every 64-bit value."""
    low, high = operands
    shift = high.operands[0] if high.op is Op.RESIZE else high
    if high.value == 0:
        return simplifier.resize(low, node.bits)
    if shift.op is not Op.SHR:
        return None
    shifted, distance = shift.operands[0], shift.operands[1].value
    if shift is high and shift.is_signed and shifted is low and distance == low.bits - 1:
        return simplifier.resize(low, node.bits, is_signed=True)
    if shifted.bits == node.bits and distance == low.bits and simplifier.resize(shifted, low.bits) is low:
        return shifted
    return None


def _compare(simplifier: Simplifier, node: Expr, operands: Operands) -> Expr | None:
    left, right = operands
    if node.op is Op.NE:
        return simplifier.negate(simplifier.apply(Expr(Op.EQ, 1, type=node.type), operands))
    if node.type and node.type.is_float:
        return None
    if node.op is Op.EQ:
        return simplifier.equal(left, right)
    if node.op is Op.LT:
        return simplifier.less(left, right, node.is_signed)
    return simplifier.negate(simplifier.less(right, left, node.is_signed))


_RULES: dict[Op, _Rule] = {
    Op.ADD: lambda simplifier, node, operands: simplifier.add(operands[0], operands[1]),
    Op.SUB: lambda simplifier, node, operands: simplifier.add(operands[0], operands[1], -1),
    Op.SUM: _sum,
    Op.MUL: _multiply,
    **dict.fromkeys((Op.SHL, Op.SHR), _shift),
    Op.DIV: _divide,
    **dict.fromkeys((Op.MIN, Op.MAX), _extreme),
    Op.AND: _and,
    Op.OR: _or,
    Op.XOR: _xor,
    **dict.fromkeys((Op.EQ, Op.NE, Op.LT, Op.LE), _compare),
    Op.CONCAT: _concatenate,
    Op.SELECT: lambda simplifier, node, operands: simplifier.select(*operands),
    Op.RESIZE: lambda simplifier, node, operands: simplifier.resize(operands[0], node.bits, node.is_signed),
}
