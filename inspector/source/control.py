"""The loops and branches around a place in a function."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from inspector.source.scopes import LOOPS
from inspector.source.syntax import text_of
from inspector.source.tree import FUNCTIONS, Node, iter_descendants

_EXITS = ("exit", "abort", "quick_exit", "_Exit")
JUMPS = ("return_statement", "break_statement", "continue_statement", "goto_statement", "throw_statement")


class Control(NamedTuple):
    """Something that decides whether, or how often, its `part` runs."""

    kind: Literal["loop", "branch", "lambda"]
    statement: Node
    part: Node


def iter_controls(node: Node) -> Iterator[Control]:
    """From the innermost outwards, as far as the enclosing function that has a name."""
    while (outer := node.parent) and outer.type != "function_definition":
        if kind := _control_kind(outer, node):
            yield Control(kind, outer, node)
        node = outer


def always_precedes(first: Node, second: Node) -> bool:
    """Whether `first` has run whenever `second` is reached, in one function without `goto`."""
    if first.end_byte > second.start_byte:
        return False
    if not all(_covers(control, second) for control in iter_controls(first)):
        return False
    skippable = (outer for outer in _iter_own_ancestors(first) if not contains(outer, second))
    return not any(o.type == "try_statement" or (o.type == "do_statement" and may_skip(o, first)) for o in skippable)


def may_skip(block: Node, node: Node) -> bool:
    """Whether a jump stands before the node in this block."""
    return _end_of_first_jump(block) <= node.start_byte


@lru_cache(maxsize=8)  # the places of a function come one after another
def _end_of_first_jump(block: Node) -> float:
    return min((jump.end_byte for jump in iter_descendants(block) if jump.type in JUMPS), default=math.inf)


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
        case "lambda_expression":
            return "a lambda, whenever it is called"
    body = statement.child_by_field_name("body") or control.part
    return " ".join(statement.text[: body.start_byte - statement.start_byte].decode(errors="replace").split())


def gives_up(block: Node) -> bool:
    """Its last statement is a `throw`, or a call of `exit` or the like."""
    while block.type in ("compound_statement", "else_clause") and block.named_children:
        block = block.named_children[-1]
    return block.type == "throw_statement" or is_exit(block)


def is_exit(statement: Node) -> bool:
    callee = text_of(statement).partition("(")[0].rpartition("::")[2].strip()
    return statement.type == "expression_statement" and callee in _EXITS


def contains(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def _covers(control: Control, node: Node) -> bool:
    return contains(control.statement if control.statement.type == "case_statement" else control.part, node)


def _iter_own_ancestors(node: Node) -> Iterator[Node]:
    while (outer := node.parent) and outer.type not in FUNCTIONS:
        yield (node := outer)


def _control_kind(outer: Node, inner: Node) -> Literal["loop", "branch", "lambda"] | None:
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
        case "lambda_expression":
            return "lambda"
    return None
