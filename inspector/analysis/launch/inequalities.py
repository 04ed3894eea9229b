"""Turns a bound on an expression into bounds on the source's variables. No arithmetic is taken to overflow."""

from collections.abc import Callable, Iterable
from math import ceil, floor
from typing import NamedTuple

from inspector.analysis.launch.invocations import rewritten
from inspector.ir.expr import Conversion, Expr, Op, Rounding, constant, number_of
from inspector.ir.ranges import range_of
from inspector.ir.simplify import Simplifier, conjuncts, is_negation
from inspector.ir.sums import add_terms, terms_of, to_signed
from inspector.model.expression import Range

_MAX_STEPS = 200  # shared subexpressions would otherwise be solved once for each use


class Bound(NamedTuple):
    subject: str
    limit: int | str  # a number, or another expression
    is_lower: bool


Bounds = list[Bound] | None  # None where they cannot be written down


def all_of(parts: Iterable[Bounds]) -> Bounds:
    parts = list(parts)
    return None if None in parts else [bound for part in parts for bound in part or ()]


class Solver:
    def __init__(self, simplifier: Simplifier, text_of: Callable[[Expr], str | None], guard: Iterable[Expr]) -> None:
        """`guard` holds, so what it implies needs no bound."""
        self.text_of = text_of
        self._simplifier = simplifier
        self._known = _ranges_implied_by(guard, {})
        self._steps = 0

    def at_least(self, value: Expr, limit: int) -> Bounds:
        self._steps = 0
        return self._solve(self._simplifier.simplify(value), limit, is_lower=True)

    def at_most(self, value: Expr, limit: int) -> Bounds:
        self._steps = 0
        return self._solve(self._simplifier.simplify(value), limit, is_lower=False)

    def _solve(self, value: Expr, limit: int, is_lower: bool) -> Bounds:
        low, high = self._known.get(value) or _range(value)
        if low >= limit if is_lower else high <= limit:
            return []
        self._steps += 1
        if (high < limit if is_lower else low > limit) or self._steps > _MAX_STEPS:
            return None
        bounds = self._inverted(value, limit, is_lower)
        if bounds is not None and not any(" " in bound.subject for bound in bounds):
            return bounds
        text = self.text_of(value)
        if bounds is not None and (text is None or " " in text):  # a variable is clearer than an expression
            return bounds
        return [Bound(text, limit, is_lower)] if text else None

    def _inverted(self, value: Expr, limit: int, is_lower: bool) -> Bounds:
        """Takes one step inwards."""
        if rounded_up := self._ceiling_division(value):
            count, step = rounded_up
            if step.value:
                return self._solve(count, (limit - 1) * step.value + 1 if is_lower else limit * step.value, is_lower)
            is_positive = is_lower and limit == 1
            return all_of([self._solve(count, 1, True), self._solve(step, 1, True)]) if is_positive else None
        match value.op:
            case Op.RESIZE if value.bits >= 32:
                return self._solve(value.operands[0], limit, is_lower)
            case Op.SELECT:
                condition, if_true, if_false = value.operands
                sides = (condition, if_true), (self._simplifier.negate(condition), if_false)
                return all_of(self._solve_given(holds, side, limit, is_lower) for holds, side in sides)
            case Op.MIN | Op.MAX:
                parts = [self._solve(operand, limit, is_lower) for operand in value.operands]
                return all_of(parts) if is_lower == (value.op is Op.MIN) else _either(parts)
            case Op.SUM | Op.MUL:
                return self._polynomial(value, limit, is_lower)
            case Op.DIV | Op.SHR:
                return self._quotient(value, limit, is_lower)
            case Op.CONVERT:
                return self._rounded(value, limit, is_lower)
        return None

    def _solve_given(self, condition: Expr, value: Expr, limit: int, is_lower: bool) -> Bounds:
        outer, self._known = self._known, _ranges_implied_by([condition], self._known)
        bounds = self._solve(value, limit, is_lower)
        self._known = outer
        return bounds

    def _polynomial(self, value: Expr, limit: int, is_lower: bool) -> Bounds:
        terms = terms_of(value)
        limit -= terms.pop((), 0)
        if len(terms) == 1:
            ((factors, coefficient),) = terms.items()
            is_lower = is_lower == (coefficient > 0)
            limit = -(-limit // coefficient) if is_lower else limit // coefficient
            if len(factors) == 1 or (is_lower and limit in (0, 1)):
                return all_of(self._solve(factor, limit, is_lower) for factor in factors)
        elif is_lower and limit <= 0 and min(terms.values()) > 0:
            return all_of(self._solve(factor, 0, True) for factors in terms for factor in factors)
        return None

    def _quotient(self, value: Expr, limit: int, is_lower: bool) -> Bounds:
        dividend, divisor = value.operands
        if divisor.value is None:
            if value.op is Op.SHR or not is_lower or limit != 1:
                return None
            return all_of([self._solve(divisor, 1, True), self._not_below(dividend, divisor)])
        step = 1 << min(divisor.value, value.bits) if value.op is Op.SHR else to_signed(divisor.value, value.bits)
        if step <= 0 or (limit < 0 and not is_lower):
            return None
        if is_lower and limit <= 0 and not value.is_signed:
            return []
        return self._solve(dividend, max(limit, 0) * step if is_lower else (limit + 1) * step - 1, is_lower)

    def _not_below(self, left: Expr, right: Expr) -> Bounds:
        if left.value is not None:
            return self._solve(right, left.value, False)
        subject, limit = self.text_of(left), self.text_of(right)
        return [Bound(subject, limit, is_lower=True)] if subject and limit else None

    def _rounded(self, value: Expr, limit: int, is_lower: bool) -> Bounds:
        """An integer that is scaled in floating point and rounded, as in `ceil(n / 256.0)`."""
        count, step = _scaled_integer(value.operands[0])
        if count is None or not isinstance(value.attribute, Conversion) or value.attribute.target.is_float:
            return None
        if value.attribute.rounding is Rounding.UP:
            return self._solve(count, floor((limit - 1) * step) + 1 if is_lower else floor(limit * step), is_lower)
        return self._solve(count, ceil(limit * step) if is_lower else ceil((limit + 1) * step) - 1, is_lower)

    def _ceiling_division(self, value: Expr) -> tuple[Expr, Expr] | None:
        """The count and the step of `(n + b - 1) / b`, `ceil(n / (float)b)` and `n / b + (n % b != 0)`."""
        if value.op is Op.DIV and value.operands[1].value is None:
            dividend, step = value.operands
            terms = add_terms(add_terms(terms_of(dividend), terms_of(step), -1), {(): 1})
            is_idiom = len(terms) < len(terms_of(dividend)) and () not in terms
            return (self._simplifier.polynomial(terms, value.bits), step) if is_idiom else None
        if isinstance(value.attribute, Conversion) and value.attribute.rounding is Rounding.UP:
            quotient = _without_float_conversions(value.operands[0])
            parts = [_scaled_integer(operand) for operand in quotient.operands] if quotient.op is Op.FDIV else []
            integers = [count for count, step in parts if count and step == 1]
            return (integers[0], integers[1]) if len(integers) == 2 else None
        return self._by_remainder(value) if value.op in (Op.SELECT, Op.SUM) else None

    def _by_remainder(self, value: Expr) -> tuple[Expr, Expr] | None:
        """The idiom has many spellings, so it is recognised by its results."""
        quotients = [node for node in value.walk() if node.op in (Op.DIV, Op.SHR)]
        if not quotients or (quotients[0].op is Op.SHR and quotients[0].operands[1].value is None):
            return None
        count, step = quotients[0].operands
        if quotients[0].op is Op.SHR:
            step = constant(1 << min(step.value or 0, count.bits - 2), count.bits)
        size = step.value or 7

        def result(number: int) -> int | None:
            known = {count: constant(number, count.bits), step: constant(size, step.bits)}
            return rewritten(value, known.get, self._simplifier).value

        is_idiom = all(result(n) == -(-n // size) for n in (0, 1, size - 1, size, size + 1, 9 * size, 9 * size + 2))
        return (count, step) if is_idiom else None


def _range(value: Expr) -> Range:
    is_unsigned = value.bits == 1 or (value.op in (Op.SYMBOL, Op.DIV, Op.REM, Op.MIN, Op.MAX) and not value.is_signed)
    return range_of(value, is_signed=not is_unsigned)


def _ranges_implied_by(conditions: Iterable[Expr], known: dict[Expr, Range]) -> dict[Expr, Range]:
    """Adds what comparisons with constants say."""
    known = known.copy()
    for condition in (part for whole in conditions for part in conjuncts(whole)):
        holds = not is_negation(condition)
        test = condition if holds else condition.operands[0]
        if test.op not in (Op.LT, Op.EQ) or test.type is None or test.type.is_float:
            continue
        is_left = test.operands[1].op is Op.CONST
        value, limit = test.operands[not is_left], number_of(test.operands[is_left], test.type)
        if not isinstance(limit, int):
            continue
        low, high = known.get(value) or _range(value)
        if test.op is Op.EQ:
            low, high = (limit, limit) if holds else (low + (low == limit), high - (high == limit))
        elif is_left == holds:
            low, high = low if test.is_signed else max(low, 0), min(high, limit - holds)
        elif test.is_signed or low >= 0:
            low = max(low, limit + holds)
        known[value] = low, high
    return known


def _either(parts: list[Bounds]) -> Bounds:
    """Either would do, which is simple to say only if one always holds or one never does."""
    if [] in parts:
        return []
    return next(filter(None, parts), None) if None in parts else None


def _without_float_conversions(real: Expr) -> Expr:
    while real.op is Op.CONVERT and real.type and real.type.is_float:
        (real,) = real.operands
    return real


def _scaled_integer(real: Expr) -> tuple[Expr | None, float]:
    """Reads a floating-point value as `count / step`, with a positive constant step."""
    real = _without_float_conversions(real)
    if real.op is Op.CONVERT:
        return real.operands[0], 1.0
    factor = number_of(real.operands[1], real.type) if real.op in (Op.FDIV, Op.FMUL) and real.type else None
    if not factor or not 1e-18 < factor < 1e18:
        return None, 1.0
    count, step = _scaled_integer(real.operands[0])
    return count, step * factor if real.op is Op.FDIV else step / factor
