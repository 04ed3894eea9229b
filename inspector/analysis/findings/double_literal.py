"""Double-precision arithmetic that a literal such as `0.1` brought into float code."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from inspector.formats.names import parse_name
from inspector.ir.effects import Semantics, Store
from inspector.ir.expr import Conversion, Expr, Op, float_constant, number_of
from inspector.ir.function import Function
from inspector.ir.operations import Operation
from inspector.ir.types import Type
from inspector.lift.functions import function_of
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.model.code import PtxFunction
from inspector.model.findings import DoubleLiteral, Finding
from inspector.model.program import Target
from inspector.model.source import Location
from inspector.source.literals import real_literal
from inspector.source.scopes import Scopes
from inspector.source.syntax import text_of
from inspector.source.tree import Node, iter_descendants

_DOUBLE = re.compile(r"\bdouble(?:\d\w*)?\b")  # also vector types such as `double2`


def iter_double_literals(target: Target, scopes: Scopes) -> Iterator[Finding]:
    if target.ptx is None:
        return
    literals = cache(lambda: _double_literals(scopes))  # seldom needed
    for function in target.ptx.functions:
        if _DOUBLE.search(str(parse_name(function.symbol))):
            continue
        symbols = (function.symbol,) if function.kind == "entry" else ()
        for at, opcodes in _promoted_arithmetic(function).items():
            if node := literals().get(at):
                yield DoubleLiteral(text_of(node).lstrip("+-"), tuple(dict.fromkeys(opcodes)), at=at, symbols=symbols)


def _promoted_arithmetic(routine: PtxFunction) -> dict[Location, list[str]]:
    """For each line, the f64 instructions whose inputs were all promoted from a narrower type."""
    found: defaultdict[Location, list[str]] = defaultdict(list)
    if not any(set(parse_opcode(i.opcode).types) == {"f32", "f64"} for i in routine.instructions):
        return found
    function = function_of(routine)
    promoted: set[Operation] = set()
    for operation, reads in function.ssa.reads.items():
        semantics, origin = function.semantics(operation), operation.instruction.origin
        value = semantics.assignments[0][1] if semantics.assignments else None
        if value and _widens(value):
            promoted.add(operation)
        elif value and _is_double_arithmetic(value):
            inputs = [writer for writer in function.ssa.writers(reads.values()) if not _is_constant(writer, function)]
            if inputs and promoted.issuperset(inputs):
                promoted.add(operation)
                if origin:
                    found[origin[0].at].append(operation.instruction.opcode)
        elif origin and _stores_a_double(semantics):
            found.pop(origin[0].at, None)  # then double precision is intended
    return found


def _widens(value: Expr) -> bool:
    """Conversions from `s64` are excluded, because `sinf` and `cosf` use them internally."""
    conversion = value.attribute
    return isinstance(conversion, Conversion) and conversion.target is Type.F64 and value.type is not Type.S64


def _is_double_arithmetic(value: Expr) -> bool:
    return any(node.type is Type.F64 and node.op not in (Op.CONVERT, Op.FROUND) for node in value.walk())


def _stores_a_double(semantics: Semantics) -> bool:
    store = semantics.effect
    return isinstance(store, Store) and store.space in ("global", "shared") and store.values[0].bits == 64


def _is_constant(operation: Operation, function: Function) -> bool:
    assignments = function.semantics(operation).assignments
    return bool(assignments) and all(value.op is Op.CONST for _, value in assignments)


def _double_literals(scopes: Scopes) -> dict[Location, Node]:
    """For each line, one double literal that is an operand. Functions that mention `double` are skipped."""
    syntax = scopes.syntax
    exact: dict[Location, Node] = {}  # such as 0.5, which the compiler may have narrowed itself
    inexact: dict[Location, Node] = {}
    for literal in syntax.find("number_literal"):
        text = text_of(literal)
        value = None if text.endswith(("f", "F")) else real_literal(text)
        if value is not None and _is_operand(literal, scopes):
            function = literal.function
            if function and not _DOUBLE.search(text_of(function)):
                found = exact if number_of(float_constant(value, Type.F32), Type.F32) == value else inexact
                found.setdefault(syntax.locate(literal.start_byte), literal)
    return exact | inexact


def _is_operand(node: Node, scopes: Scopes) -> bool:
    """Whether it feeds run-time arithmetic. The literals in `(float)(1.0 / 3.0)` do not: they are folded."""
    while node.parent and _is_folded(node.parent, scopes):
        node = node.parent
    outer = node.parent
    if outer and outer.type == "assignment_expression":
        return text_of(outer.child_by_field_name("operator")) != "="
    return outer is not None and outer.type == "binary_expression"


def _is_folded(expression: Node, scopes: Scopes) -> bool:
    if expression.type != "binary_expression":
        return expression.type in ("parenthesized_expression", "unary_expression")
    leaves = (scopes.constant_text(text_of(node)) for node in iter_descendants(expression) if not node.named_children)
    return all(text.lstrip("+-.")[:1].isdigit() for text in leaves)
