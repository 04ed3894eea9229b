"""The values of a short `for` loop's variable. The compiler keeps none of them once it has unrolled the loop."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

_HEADER = re.compile(r"(?:[\w:]+\s+)*(?P<name>\w+)\s*=(?P<start>[^;]+);(?P<test>[^;]+);(?P<update>[^;]+)")
_OPERATORS: dict[type, Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.LShift: lambda value, bits: value << min(bits, 64),
    ast.RShift: operator.rshift,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.NotEq: operator.ne,
}


def counter_values(header: str, known: Mapping[str, int], most: int) -> tuple[str, list[int]] | None:
    """The variable's name and its values. None unless the header is plain arithmetic on numbers that are not negative.

    Python reads such arithmetic as C does. The caller must still compare the count with the simulated iterations.
    """
    match = _HEADER.fullmatch(re.sub(r"\b(\d+)[uUlL]+\b", r"\1", header.strip()))
    if not match:
        return None
    name, values = match["name"], list[int]()
    update = re.sub(rf"^(\+|-)\1{name}$|^{name}(\+|-)\2$", rf"{name}\1\2=1", match["update"].replace(" ", ""))
    step = re.fullmatch(rf"{name}([-+*/]|<<|>>|)=(.+)", update)
    if not step:
        return None
    following = f"{name}{step[1]}({step[2]})" if step[1] else step[2]
    try:
        value = _evaluate(match["start"], known)
        while len(values) <= most and _evaluate(match["test"], {**known, name: value}):
            values.append(value)
            value = _evaluate(following, {**known, name: value})
    except (SyntaxError, KeyError, ValueError, ZeroDivisionError, RecursionError):
        return None
    return (name, values) if 0 < len(values) <= most and min(values) >= 0 else None


def _evaluate(text: str, known: Mapping[str, int]) -> int:
    def value_of(node: ast.expr) -> int:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return int(_OPERATORS[type(op)](value_of(left), value_of(right)))
        return known[ast.unparse(node)]

    return value_of(ast.parse(text.strip(), mode="eval").body)
