"""From a bound on a formula to bounds on the variables in it. No value is taken to overflow."""

from collections.abc import Iterable
from typing import NamedTuple

from inspector.formats.scalars import INT
from inspector.model.formula import Formula
from inspector.source.arithmetic import Number
from inspector.source.formulas import formula_text, iter_parts, number_of, rewrite

_LONGEST_SUBJECT = 60  # characters


class Bound(NamedTuple):
    subject: str
    limit: int | str  # a number, or another expression
    is_lower: bool


Bounds = list[Bound] | None  # None where they cannot be written down


def at_least(formula: Formula, limit: int) -> Bounds:
    return _solve(formula, limit, is_lower=True)


def at_most(formula: Formula, limit: int) -> Bounds:
    return _solve(formula, limit, is_lower=False)


def all_of(parts: Iterable[Bounds]) -> Bounds:
    parts = list(parts)
    return None if None in parts else [bound for part in parts for bound in part or ()]


def _solve(formula: Formula, limit: int, *, is_lower: bool) -> Bounds:
    if formula.value is not None:
        return [] if (formula.value >= limit if is_lower else formula.value <= limit) else None
    bounds = _inverted(formula, limit, is_lower=is_lower)
    if bounds is not None:
        return bounds
    scalar, text = number_of(formula).type, formula_text(formula)
    if is_lower and limit <= 0 and not scalar.is_signed and formula.is_open_name:
        return []
    return [Bound(text, limit, is_lower)] if text and (formula.text or len(text) <= _LONGEST_SUBJECT) else None


def _inverted(formula: Formula, limit: int, *, is_lower: bool) -> Bounds:
    """One step inwards."""

    def solve(inner: Formula, inner_limit: int = limit) -> Bounds:
        return _solve(inner, inner_limit, is_lower=is_lower)

    if rounded_up := _ceiling_division(formula):
        count, step = rounded_up
        if step.integer is not None:
            return solve(count, (limit - 1) * step.integer + 1 if is_lower else limit * step.integer)
        return all_of([solve(count), at_least(step, 1)]) if is_lower and limit == 1 else None
    operator, operands = _extreme(formula) or formula.operator, formula.operands[-2:]
    if operator == "?:":
        return all_of(map(solve, operands))
    if operator in ("name", "cast", "ceil", "floor") and operands and number_of(formula).type.bits >= INT.bits:
        inner = operands[0]
        is_whole = not number_of(inner).type.is_float or inner.plain.operator in ("ceil", "floor")
        return solve(inner) if is_whole or not number_of(inner.plain).type.is_float else None
    if len(operands) != 2 or number_of(formula).type.is_float:
        return None
    if operator in ("min", "max"):
        parts = [solve(operand) for operand in operands]
        return all_of(parts) if is_lower == (operator == "min") else [] if [] in parts else _lone(parts)
    left, right = operands[::-1] if operator in "+*" and operands[0].value is not None else operands
    constant = right.integer
    if operator in ("<<", ">>") and constant is not None and 0 <= constant < 64:
        operator, constant = "*" if operator == "<<" else "/", 1 << constant
    match operator, constant:
        case "+" | "-", int(amount):
            return solve(left, limit - amount if operator == "+" else limit + amount)
        case "*", int(factor) if factor > 0:
            return solve(left, -(-limit // factor) if is_lower else limit // factor)
        case "/", int(divisor) if divisor > 0 and (is_lower or limit >= 0):
            return solve(left, max(limit, 0) * divisor if is_lower else (limit + 1) * divisor - 1)
        case "*", None if is_lower and limit in (0, 1):
            return all_of([solve(left), solve(right)])
        case "/", None if is_lower and limit == 1:
            return all_of([at_least(right, 1), _not_below(left, right)])
    return None


def _lone(parts: list[Bounds]) -> Bounds:
    """Either would do, which is simple to say only if one of them is ruled out."""
    return next(filter(None, parts), None) if None in parts else None


def _not_below(left: Formula, right: Formula) -> Bounds:
    if left.integer is not None:
        return at_most(right, left.integer)
    subject, limit = formula_text(left), formula_text(right)
    return [Bound(subject, limit, is_lower=True)] if subject and limit else None


def _extreme(formula: Formula) -> str | None:
    """`a < b ? a : b` and its like, as macros spell them."""
    if formula.operator != "?:" or (test := formula.operands[0]).operator not in ("<", "<=", ">", ">="):
        return None
    chosen = formula.operands[1:]
    if test.operands not in (chosen, chosen[::-1]):
        return None
    return "min" if test.operator.startswith("<") == (test.operands == chosen) else "max"


def _ceiling_division(formula: Formula) -> tuple[Formula, Formula] | None:
    """The count and the step of `(n + b - 1) / b`, `ceil(n / (float)b)` and `n / b + (n % b != 0)`."""
    if formula.operator == "ceil" and (quotient := _uncast(formula.operands[0])).operator == "/":
        count, step = map(_uncast, quotient.operands)
        is_whole = not number_of(count).type.is_float and (step.value is None or step.value == step.integer)
        is_real = number_of(quotient).type.is_float and (step.value is not None or not number_of(step).type.is_float)
        return (count, step) if is_whole and is_real and (step.value is None or step.value > 0) else None
    if formula.operator == "/" and not number_of(formula).type.is_float and formula.operands[1].value is None:
        step = formula.operands[1]
        terms, constant = _terms(formula.operands[0])
        counts = [term for term in terms if term != _uncast(step)]
        return (counts[0], step) if constant == -1 and len(terms) == 2 and len(counts) == 1 else None
    return _by_remainder(formula) if formula.operator in ("?:", "+") else None


def _by_remainder(formula: Formula) -> tuple[Formula, Formula] | None:
    """The idiom has many spellings, so it is known by what it makes of a quotient and a remainder."""
    remainder = next((part for part in iter_parts(formula) if part.operator == "%"), None)
    if remainder is None or (remainder.operands[1].value or 1) < 1:
        return None

    def result(quotient: int, rest: int) -> float | None:
        values = {"/": Number(INT, quotient), "%": Number(INT, rest)}
        return rewrite(formula, lambda f: values.get(f.operator) if f.operands == remainder.operands else None).value

    is_idiom = all(result(quotient, rest) == quotient + (rest > 0) for quotient in (0, 1, 9) for rest in (0, 1, 2, 77))
    return (remainder.operands[0], remainder.operands[1]) if is_idiom else None


def _terms(formula: Formula) -> tuple[list[Formula], float]:
    """A sum's open terms, and its constant."""
    formula = _uncast(formula)
    if formula.value is not None:
        return [], formula.value
    if formula.operator == "+" or (formula.operator == "-" and formula.operands[1].value is not None):
        (left, first), (right, second) = map(_terms, formula.operands)
        return left + right, first + second if formula.operator == "+" else first - second
    return [formula], 0


def _uncast(formula: Formula) -> Formula:
    """Through the casts that lose nothing."""
    while (
        formula.operator == "cast" and number_of(formula).type.is_float >= number_of(formula.operands[0]).type.is_float
    ):
        formula = formula.operands[0]
    return formula
