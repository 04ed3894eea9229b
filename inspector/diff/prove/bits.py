"""A normal form for bit fields, however they were cut out: by a mask, a shift, a conversion or a vector's elements.

Here a value may have any width. A field is the upper part of a truncated value, and adjacent fields are a sum.
"""

from collections.abc import Sequence

from inspector.ir.expr import Expr, Op
from inspector.ir.ranges import exact_terms, range_of
from inspector.ir.simplify import Simplifier, is_extension
from inspector.ir.sums import Terms, terms_of


class BitSimplifier(Simplifier):
    def field(self, value: Expr, start: int, end: int) -> Expr:
        return self.upper(self.resize(value, end), start)

    def upper(self, value: Expr, start: int) -> Expr:
        """The bits from `start` up. There must be at least one."""
        bits = value.bits - start
        if not start:
            return value
        if value.value is not None:
            return self.constant(value.value >> start, bits)
        if is_extension(value):
            (inner,) = value.operands
            if start >= inner.bits and not value.is_signed:
                return self.constant(0, bits)
            return self.resize(self.upper(inner, min(start, inner.bits - 1)), bits, value.is_signed)
        if value.op is Op.UPPER:
            return self.upper(value.operands[0], _start_of(value) + start)
        return self._upper_of_sum(value, start) if value.op is Op.SUM else self.node(Op.UPPER, bits, (value,))

    def concatenate(self, parts: Sequence[Expr]) -> Expr:
        """The first part is the least significant."""
        whole = parts[-1]
        for low in reversed(parts[:-1]):
            bits = whole.bits + low.bits
            start = _start_of(whole) - low.bits if whole.op is Op.UPPER else -1
            if start >= 0 and self.field(whole.operands[0], start, start + low.bits) is low:
                whole = self.upper(whole.operands[0], start)
            elif is_extension(whole) and whole.is_signed and whole.operands[0] is self.upper(low, low.bits - 1):
                whole = self.resize(low, bits, is_signed=True)
            else:
                whole = self.add(self.resize(low, bits), self.place(whole, low.bits, bits))
        return whole

    def narrowed(self, values: Sequence[Expr], is_signed: bool) -> tuple[Expr, ...] | None:
        """The values in the fewest bits that hold them all. None if one may be negative, so that its type matters."""
        bits = max(range_of(value)[1].bit_length() for value in values) or 1
        if is_signed and bits == values[0].bits:
            return None
        return tuple(self.resize(value, bits) for value in values)

    def place(self, part: Expr, start: int, bits: int) -> Expr:
        """`part` at bit `start` of a value whose other bits are 0."""
        return self.trimmed(self.scale(self.resize(part, bits), 1 << start))

    def trimmed(self, value: Expr) -> Expr:
        """Removes from each field of a sum the bits that its coefficient shifts out at the top."""
        if value.op is not Op.SUM:
            return value
        bits = value.bits
        for product, coefficient in terms_of(value).items():
            kept = bits - trailing_zeros(coefficient)
            term = product[0] if len(product) == 1 else None
            if term and is_extension(term) and not term.is_signed and term.operands[0].bits >= kept:
                field = terms_of(self.resize(term.operands[0], kept))
                replacement = self.map_factors(field, bits, lambda factor: self._any_extension(factor, bits))
                value = self.add(value, self.add(replacement, term, -1), coefficient)
        return value

    def truncate_factor(self, factor: Expr, bits: int) -> Expr:
        if factor.op is Op.ADDRESS:  # as `mov.u32` gives it
            return self.node(Op.ADDRESS, bits, attribute=factor.attribute)
        if factor.op is Op.UPPER:
            return self.field(factor.operands[0], _start_of(factor), _start_of(factor) + bits)
        return super().truncate_factor(factor, bits)

    def _any_extension(self, factor: Expr, bits: int) -> Expr:
        """The simplest wider value that has the factor as its low bits."""
        if factor.op is Op.RESIZE:
            return self.resize(factor.operands[0], bits, factor.is_signed)
        return self.resize(factor, bits)

    def _upper_of_sum(self, value: Expr, start: int) -> Expr:
        """Terms with `cut` low zeros get no carry from below if the other terms together stay under that bit."""
        bits, terms = value.bits, terms_of(value)
        cuts = {min(start, trailing_zeros(coefficient)) for coefficient in terms.values()}
        for cut in sorted((cuts | {start}) - {0}, reverse=True):
            exact = exact_terms(_terms_below(terms, cut), bits, is_signed=False)
            if exact and not exact[1][1] >> cut:
                return self.upper(self._sum_above(terms, cut, bits), start - cut)
        rest = self.polynomial(_terms_below(terms, start), bits)
        carry = self.node(Op.UPPER, bits - start, (value,)) if rest is value else self.upper(rest, start)
        return self.add(self._sum_above(terms, start, bits), carry)

    def _sum_above(self, terms: Terms, cut: int, bits: int) -> Expr:
        """The sum of what `_terms_below` leaves out, shifted down."""
        above = {product: weight >> cut for product, weight in terms.items() if not (product and weight % (1 << cut))}
        return self.map_factors(above, bits - cut, lambda factor: self.truncate_factor(factor, bits - cut))


def _terms_below(terms: Terms, cut: int) -> Terms:
    """The terms that reach below bit `cut`, and the low bits of the constant."""
    step = 1 << cut
    return {product: weight if product else weight % step for product, weight in terms.items() if weight % step}


def _start_of(upper: Expr) -> int:
    return upper.operands[0].bits - upper.bits


def trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1
