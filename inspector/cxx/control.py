"""The loops and branches around a place in a function."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from inspector.cxx.scopes import LOOPS
from inspector.cxx.syntax import text_of
from inspector.cxx.tree import FUNCTIONS, Node, iter_descendants

_JUMPS = ("return_statement", "break_statement", "continue_statement", "goto_statement", "throw_statement")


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
    return any(jump.type in _JUMPS and jump.end_byte <= node.start_byte for jump in iter_descendants(block))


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
