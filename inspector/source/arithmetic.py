"""C++ arithmetic on a 64-bit Linux host: literals, conversions and wrap-around."""

import math
import operator
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from inspector.formats.scalars import BOOL, CHAR, DOUBLE, FLOAT, INT, LONG, SIZE, UNSIGNED, Scalar
from inspector.model.formula import Formula


class Number(NamedTuple):
    type: Scalar
    value: int | float | None = None  # None where only the run decides, or where C++ leaves it undefined
    formula: Formula | None = None  # where it is open, or rests on an assumption


UNTYPED = Scalar("?", 64)  # declared out of sight, as a member of a library's structure is

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}

_LARGEST_FORMULA = 150  # nodes: definitions that each use the last one twice would double it
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,20})(u?l{0,2}|l{1,2}u)")
_FLOATING = re.compile(r"((?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?|\d+e[-+]?\d+)(f?)")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
_EXACT: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def parse_literal(text: str) -> Number | None:
    text = text.replace("'", "").lower()
    if floating := _FLOATING.fullmatch(text):
        return convert(Number(DOUBLE, float(floating[1])), FLOAT if floating[2] else DOUBLE)
    integer = _INTEGER.fullmatch(text)
    if not integer:
        return None
    digits, suffix = integer.groups()
    value = int(digits, 8) if re.fullmatch(r"0\d+", digits) else int(digits, 0)
    may_be_unsigned = "u" in suffix or digits.startswith("0")
    for candidate in (LONG, SIZE) if "l" in suffix else (INT, UNSIGNED, LONG, SIZE):
        if ("u" not in suffix if candidate.is_signed else may_be_unsigned) and candidate.holds(value):
            return Number(candidate, value)
    return None


def formula_of(number: Number) -> Formula:
    operator = "unknown" if number.value is None else "constant"
    return number.formula or Formula(operator, number.type.name, value=number.value)


def derived(operator: str, result: Number, *operands: Number) -> Number:
    """The result of an operation, with the formula that says how it came about."""
    if not any(operand.formula for operand in operands):
        return result
    parts = tuple(map(formula_of, operands))
    assumed = tuple(dict.fromkeys(each for part in parts for each in part.assumed))
    size = 1 + sum(part.size for part in parts)
    if result.value is not None or size > _LARGEST_FORMULA or all(part.value is not None for part in parts):
        return result._replace(formula=replace(formula_of(result), assumed=assumed) if assumed else None)
    is_passing = any(part.is_passing for part in parts)
    formula = Formula(operator, result.type.name, parts, assumed=assumed, is_passing=is_passing, size=size)
    return result._replace(formula=formula)


def convert(number: Number, to: Scalar) -> Number:
    result = _converted(number.value, to)
    return number if number.type == to and result.value == number.value else derived("cast", result, number)


def _converted(value: float | None, to: Scalar) -> Number:
    if value is None or not math.isfinite(value):
        return Number(to)
    if to == BOOL:
        return Number(to, int(value != 0))
    if to == FLOAT:
        return Number(to, struct.unpack("f", struct.pack("f", value))[0] if abs(value) < 3.4e38 else None)
    if to.is_float:
        return Number(to, float(value))
    if isinstance(value, float) and not to.holds(int(value)):
        return Number(to)
    wrapped = int(value) % (1 << to.bits)
    if to.holds(wrapped):
        return Number(to, wrapped)
    return Number(to, None if to == CHAR else wrapped - (1 << to.bits))  # char is unsigned on Arm


def promoted(scalar: Scalar) -> Scalar:
    return INT if scalar.bits < 32 else scalar


def common_type(left: Scalar, right: Scalar) -> Scalar:
    if UNTYPED in (left, right) and not (left.is_float or right.is_float):
        return UNTYPED
    return max(promoted(left), promoted(right), key=lambda scalar: (scalar.is_float, scalar.bits, not scalar.is_signed))


def apply_unary(symbol: str, operand: Number) -> Number:
    if symbol == "!":
        return apply_binary("==", operand, Number(INT, 0))
    if symbol == "~":
        return apply_binary("^", operand, Number(INT, -1))
    return apply_binary(symbol, Number(INT, 0), operand)


def apply_conditional(condition: Number, if_true: Number, if_false: Number) -> Number:
    common = if_true.type if if_true.type == if_false.type else common_type(if_true.type, if_false.type)
    if condition.value is None:
        return derived("?:", Number(common), condition, if_true, if_false)
    chosen = convert(if_true if condition.value else if_false, common)
    assumed = (*formula_of(condition).assumed, *formula_of(chosen).assumed)
    return chosen._replace(formula=replace(formula_of(chosen), assumed=assumed)) if assumed else chosen


def apply_binary(symbol: str, left: Number, right: Number) -> Number:
    return derived(symbol, _computed(symbol, Number(*left[:2]), Number(*right[:2])), left, right)


def _computed(symbol: str, left: Number, right: Number) -> Number:
    if symbol in ("&&", "||"):
        truths = {convert(left, BOOL).value, convert(right, BOOL).value}
        decisive = int(symbol == "||")
        return Number(BOOL, decisive if decisive in truths else None if None in truths else 1 - decisive)
    if symbol in ("<<", ">>"):
        return _shift(symbol, convert(left, promoted(left.type)), right.value)
    common = common_type(left.type, right.type)
    a, b = convert(left, common).value, convert(right, common).value
    if symbol in _COMPARISONS:
        return Number(BOOL, None if a is None or b is None else int(_COMPARISONS[symbol](a, b)))
    if a is None or b is None or (symbol in "/%" and b == 0):
        return Number(common)
    if symbol in _EXACT:
        return _result(common, _EXACT[symbol](a, b))
    if isinstance(a, float) or isinstance(b, float):
        return _result(common, a / b) if symbol == "/" else Number(common)
    if symbol in _BITWISE:
        return _result(common, _BITWISE[symbol](a, b))
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)  # toward zero, unlike Python's
    return _result(common, quotient if symbol == "/" else a - quotient * b)


def _shift(symbol: str, left: Number, count: float | None) -> Number:
    if not isinstance(left.value, int) or not isinstance(count, int) or not 0 <= count < left.type.bits:
        return Number(left.type)
    return _result(left.type, left.value << count if symbol == "<<" else left.value >> count)


def _result(scalar: Scalar, value: float) -> Number:
    """Unsigned arithmetic wraps. A signed overflow is undefined, so it has no value."""
    overflows = isinstance(value, int) and scalar.is_signed and not scalar.holds(value)
    return Number(scalar) if overflows else convert(Number(scalar, value), scalar)
