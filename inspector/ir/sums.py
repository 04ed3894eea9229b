"""The polynomial view of an integer expression."""

from inspector.ir.expr import Expr, Op

# The coefficient of each product of factors. The empty product is the constant term.
Terms = dict[tuple[Expr, ...], int]


def terms_of(expression: Expr) -> Terms:
    """A simplified expression as a polynomial, modulo its width. Coefficients are signed."""
    op = expression.op
    if op is Op.SUM:
        assert isinstance(expression.attribute, tuple)
        return dict(zip(map(_factors_of, expression.operands), expression.attribute, strict=True))
    if op is Op.CONST:
        return {(): to_signed(value, expression.bits)} if (value := expression.value) else {}
    return {_factors_of(expression): 1}


def _factors_of(term: Expr) -> tuple[Expr, ...]:
    if term.op is Op.MUL:
        return term.operands
    return () if term.op is Op.CONST and term.attribute == 1 else (term,)


def add_terms(left: Terms, right: Terms, factor: int = 1) -> Terms:
    """`left + factor * right`"""
    total = left.copy()
    for product, coefficient in right.items():
        total[product] = total.get(product, 0) + factor * coefficient
        if not total[product]:
            del total[product]
    return total


def degree(terms: Terms) -> int:
    return max(map(len, terms), default=0)


def to_signed(value: int, bits: int) -> int:
    """The two's complement number that has the same low bits."""
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half
