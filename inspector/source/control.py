"""The loops and branches around a place in a function."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from inspector.source.scopes import LOOPS
from inspector.source.syntax import text_of
from inspector.source.tree import FUNCTIONS, Node


class Control(NamedTuple):
    """Something that decides whether, or how often, its `part` runs."""

    kind: Literal["loop", "branch"]
    statement: Node
    part: Node


def iter_controls(node: Node) -> Iterator[Control]:
    """From the innermost outwards, as far as the enclosing function or lambda."""
    while (outer := node.parent) and outer.type not in FUNCTIONS:
        if kind := _control_kind(outer, node):
            yield Control(kind, outer, node)
        node = outer


def heading_of(control: Control) -> str:
    """As in `for (int i = 0; i < n; i++)`, or `else`."""
    statement, condition = control.statement, text_of(control.statement.child_by_field_name("condition"))
    is_otherwise = control.part == statement.child_by_field_name("alternative")
    match statement.type:
        case "if_statement":
            return f"else, not {condition}" if is_otherwise else f"if {condition}"
        case "conditional_expression":
            return f"unless {condition}" if is_otherwise else f"if {condition}"
        case "binary_expression":
            is_and = text_of(statement.child_by_field_name("operator")) in ("&&", "and")
            return f"{'if' if is_and else 'unless'} {text_of(statement.child_by_field_name('left'))}"
        case "case_statement":
            value = statement.child_by_field_name("value")
            return f"case {text_of(value)}" if value else "default"
        case "do_statement":
            return f"do … while {condition}"
    body = statement.child_by_field_name("body") or control.part
    return " ".join(statement.text[: body.start_byte - statement.start_byte].decode(errors="replace").split())


def _control_kind(outer: Node, inner: Node) -> Literal["loop", "branch"] | None:
    def is_field(*names: str) -> bool:
        return any(inner == outer.child_by_field_name(name) for name in names)

    match outer.type:
        case "do_statement" if text_of(outer.child_by_field_name("condition")).strip("() ") in ("0", "false"):
            return None  # a macro's
        case kind if kind in LOOPS and not is_field("initializer", "right"):
            return "loop"
        case "if_statement" | "conditional_expression" if not is_field("condition"):
            return "branch"
        case "case_statement" | "catch_clause":
            return "branch"
        case "binary_expression" if is_field("right"):
            return "branch" if text_of(outer.child_by_field_name("operator")) in ("&&", "||", "and", "or") else None
    return None
