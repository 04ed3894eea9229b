"""Naming the parts of a formula, giving its names values, and writing it as C++."""

from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from inspector.formats.scalars import DOUBLE, LONG, SIZE, scalar_named
from inspector.model.formula import Formula, Premise
from inspector.source.arithmetic import (
    PRECEDENCE,
    UNTYPED,
    Number,
    apply_binary,
    apply_conditional,
    convert,
    derived,
    formula_of,
)
from inspector.source.values import library_call


def number_of(formula: Formula) -> Number:
    return Number(scalar_named(formula.type) or UNTYPED, formula.value, formula)


def literal(value: float, *assumed: Premise) -> Number:
    scalar = DOUBLE if isinstance(value, float) else LONG if LONG.holds(value) else SIZE
    return Number(scalar, value, Formula("constant", scalar.name, value=value, assumed=assumed))


def assumed_value(name: str, value: float, *, is_picked: bool = False) -> Number:
    return literal(value, Premise(name, f"`{name}` = {value:,}", is_picked))


def named(number: Number, text: str, operator: str = "name") -> Number:
    """An open number under a name. The name hides a definition that would not hold for as long as it does."""
    formula = formula_of(number)
    if number.value is not None or formula.text == text:
        return number
    is_hidden = (formula.is_passing and operator == "name") or any(f.operator == "unknown" for f in iter_parts(formula))
    whole = formula_of(derived(operator, Number(number.type), *([] if is_hidden else [number])))
    return number._replace(formula=replace(whole, operator=operator, text=text, is_passing=False))


def marked(number: Number, **fields: object) -> Number:
    return number if number.value is not None else number._replace(formula=replace(formula_of(number), **fields))


def iter_parts(formula: Formula) -> Iterator[Formula]:
    yield formula
    for operand in formula.operands:
        yield from iter_parts(operand)


def open_names(formula: Formula) -> list[Formula]:
    return [part for part in iter_parts(formula) if part.is_open_name]


def substitute(formula: Formula, values: Mapping[str, Number]) -> Formula:
    is_affected = values and any(part.text in values for part in iter_parts(formula))
    return formula_of(rewrite(formula, lambda part: values.get(part.text))) if is_affected else formula


def rewrite(formula: Formula, replacement: Callable[[Formula], Number | None]) -> Number:
    """Computes it again, with the open parts replaced for which there is a replacement."""
    whole = number_of(formula)
    if formula.value is None and (number := replacement(formula)):
        return convert(number, whole.type)
    operands = [rewrite(operand, replacement) for operand in formula.operands]
    match formula.operator, operands:
        case _, []:
            return whole
        case "name" | "parameter", [definition]:
            return named(definition, formula.text, formula.operator)
        case "cast", [operand]:
            return convert(operand, whole.type)
        case "?:", [condition, if_true, if_false]:
            return apply_conditional(condition, if_true, if_false)
        case symbol, [left, right] if symbol in PRECEDENCE:
            return apply_binary(symbol, left, right)
    return convert(library_call(formula.operator, list(operands)) or whole, whole.type)


def formula_text(formula: Formula, outer: int = 0) -> str | None:
    """With no name expanded. None where a part has no plain spelling."""
    if formula.value is not None or formula.text:
        return formula.text or str(formula.value)
    if formula.operator == "cast":
        is_exact = number_of(formula).type.is_float == number_of(formula.operands[0]).type.is_float
        return formula_text(formula.operands[0], outer) if is_exact else None
    level = PRECEDENCE.get(formula.operator)
    if level is None:
        return None
    left, right = (formula_text(operand, level + side) for side, operand in enumerate(formula.operands))
    text = left and right and f"{left} {formula.operator} {right}"
    return f"({text})" if text and level < outer else text
