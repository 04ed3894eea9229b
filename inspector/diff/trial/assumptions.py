"""The conditions of a kernel's `__builtin_assume` calls. The PTX has no trace of them, so the source is read."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from inspector.diff.trial.subject import Subject

_ASSUME = re.compile(r"\b__(?:builtin_)?assume\s*\(([^;]*)\)\s*;")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.RShift: operator.rshift,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class _UnknownError(Exception):
    """The condition depends on something other than the kernel's integer parameters and the launch's sizes."""


def iter_assumed_conditions(subject: Subject) -> Iterator[str]:
    inspection, at = subject.side.inspection, subject.kernel.at
    for function in inspection.functions:
        if function.at == at:
            lines = next((file.lines for file in inspection.files if file.name == function.at.file), ())
            body = lines[function.first_line - 1 : function.last_line]
            text = " ".join(line.text for line in body if line.role == "code")
            yield from (part.strip() for condition in _ASSUME.findall(text) for part in condition.split("&&"))


def evaluate_condition(condition: str, values: Mapping[str, int]) -> bool | None:
    """None if it cannot be evaluated. The simple conditions that kernels assume are also Python expressions."""
    try:
        return bool(_evaluate(ast.parse(condition, mode="eval").body, values))
    except (SyntaxError, ValueError, ZeroDivisionError, _UnknownError):
        return None


def _evaluate(node: ast.expr, values: Mapping[str, int]) -> Any:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name() | ast.Attribute() if ast.unparse(node) in values:
            return values[ast.unparse(node)]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left, values), _evaluate(right, values))
    raise _UnknownError
