"""Double-precision arithmetic that a literal such as `0.1` brought into float code."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from inspector.cxx.arithmetic import DOUBLE, FLOAT, Number, convert, parse_literal
from inspector.cxx.constants import Constants
from inspector.cxx.syntax import text_of
from inspector.cxx.tree import Node
from inspector.formats.names import parse_name
from inspector.ir.operations import Literal, Opcode, Operation
from inspector.lift.functions import function_of
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.code import PtxFunction
from inspector.model.program import Target
from inspector.model.source import Finding, Location

_ARITHMETIC = {"add", "sub", "mul", "fma", "div", "rcp", "sqrt", "min", "max", "neg", "abs", "setp"}
_DOUBLE = re.compile(r"\bdouble(?:\d\w*)?\b")  # with `double2` and its kin


def iter_double_literals(target: Target, device: Constants) -> Iterator[Finding]:
    literals = cache(lambda: _double_literals(device))  # seldom needed
    for function in target.ptx.functions if target.ptx else ():
        if _DOUBLE.search(str(parse_name(function.symbol))):
            continue
        for at, opcodes in _promoted_arithmetic(function).items():
            if node := literals().get(at):
                literal = text_of(node).lstrip("+-")
                examples = ", ".join(f"`{opcode}`" for opcode in list(dict.fromkeys(opcodes))[:3])
                yield Finding(
                    "double_literal",
                    at,
                    f"The literal `{literal}` brings double-precision arithmetic into float code.",
                    f"Its operands become doubles for {examples}.",
                    f"Write `{literal}f`, or cast to `double` if the precision is meant.",
                    (function.symbol,) if function.kind == "entry" else (),
                )


def _promoted_arithmetic(routine: PtxFunction) -> dict[Location, list[str]]:
    """By line, the double arithmetic on values that all were narrower before."""
    found: defaultdict[Location, list[str]] = defaultdict(list)
    if not any(set(parse_opcode(i.opcode).types) == {"f32", "f64"} for i in routine.instructions):
        return found
    ssa = function_of(routine).ssa
    promoted: set[Operation] = set()
    for operation, reads in ssa.reads.items():
        opcode, origin = operation.opcode, operation.instruction.origin
        if _widens(opcode):
            promoted.add(operation)
        elif opcode.type == "f64" and opcode.base in _ARITHMETIC:
            inputs = [writer for writer in ssa.writers(reads.values()) if not _is_constant(writer)]
            if inputs and promoted.issuperset(inputs):
                promoted.add(operation)
                if origin:
                    found[origin[0].at].append(operation.instruction.opcode)
        elif opcode.type == "f64" and opcode.base == "st" and opcode.space in ("global", "shared") and origin:
            found.pop(origin[0].at, None)  # the double is wanted
    return found


def _widens(opcode: Opcode) -> bool:
    """Not from `s64`, which `sinf` and `cosf` themselves scale in double."""
    return opcode.base == "cvt" and opcode.types[:1] == ("f64",) and opcode.type not in ("f64", "s64")


def _is_constant(operation: Operation) -> bool:
    return operation.opcode.base == "mov" and isinstance(operation.sources[0], Literal)


def _double_literals(device: Constants) -> dict[Location, Node]:
    """One on each line that is an operand, in functions that do not ask for doubles themselves."""
    syntax = device.scopes.syntax
    exact: dict[Location, Node] = {}  # such as 0.5, which the compiler may have narrowed itself
    inexact: dict[Location, Node] = {}
    for literal in syntax.find("number_literal"):
        number = parse_literal(text_of(literal).lstrip("+-"))
        if number and number.type == DOUBLE and _is_operand(literal, device):
            function = literal.function
            if function and not _DOUBLE.search(text_of(function)):
                found = exact if convert(number, FLOAT).value == number.value else inexact
                found.setdefault(syntax.locate(literal.start_byte), literal)
    return exact | inexact


def _is_operand(node: Node, device: Constants) -> bool:
    """Of arithmetic that is left for run time, which that in `(float)(1.0 / 3.0)` is not."""
    while node.parent and _is_folded(node.parent, device):
        node = node.parent
    outer = node.parent
    if outer and outer.type == "assignment_expression":
        return text_of(outer.child_by_field_name("operator")) != "="
    return outer is not None and outer.type == "binary_expression"


def _is_folded(expression: Node, device: Constants) -> bool:
    if expression.type != "binary_expression":
        return expression.type in ("parenthesized_expression", "unary_expression")
    value = device.evaluate(text_of(expression), expression)
    return isinstance(value, Number) and value.value is not None
