"""Calls, and the expressions that are passed in them."""

import re
from collections.abc import Sequence

from inspector.source.syntax import split_qualified, text_of
from inspector.source.tree import Node

_CAST = re.compile(r"(?:static|reinterpret|const)_cast ?<")
_NAMES = ("qualified_identifier", "template_function", "template_method", "field_expression", "dependent_name")


def callee_of(call: Node) -> str:
    """With its scope, and without template arguments. Empty for a member function, or any other expression."""
    callee = call.child_by_field_name("function")
    if callee is None or callee.type not in ("identifier", "qualified_identifier", "template_function"):
        return ""
    scope, name = split_qualified(callee)
    return "::".join((*scope, text_of(name)))


def arguments_of(call: Node) -> Sequence[Node]:
    arguments = call.child_by_field_name("arguments")
    return arguments.named_children if arguments else ()


def call_of(name: Node) -> Node | None:
    """The call whose function this name is."""
    node = name
    while node.parent and node.parent.type in _NAMES and node.end_byte >= _name_end(node.parent):
        node = node.parent
    call = node.parent
    return call if call and call.type == "call_expression" and call.child_by_field_name("function") == node else None


def _name_end(node: Node) -> int:
    return (node.child_by_field_name("name") or node).end_byte


def uncast(node: Node) -> Node:
    """The expression without the parentheses and casts around it."""
    while inner := _cast_operand(node):
        node = inner
    return node


def operand_of(node: Node, symbol: str) -> Node | None:
    """The `x` of `&x` or `*x`."""
    is_such = node.type == "pointer_expression" and node.text.startswith(symbol.encode())
    return node.child_by_field_name("argument") if is_such else None


def call_taking(argument: Node) -> Node | None:
    outer = _holding_expression(argument)
    return outer if outer and outer.type == "call_expression" and argument in arguments_of(outer) else None


def _holding_expression(node: Node) -> Node | None:
    return node.parent.parent if node.parent and node.parent.type == "argument_list" else node.parent


def _cast_operand(node: Node) -> Node | None:
    match node.type:
        case "parenthesized_expression" if len(node.named_children) == 1:
            return node.named_children[0]
        case "cast_expression":
            return node.child_by_field_name("value")
        case "call_expression" if _CAST.match(text_of(node.child_by_field_name("function"))):
            return next(iter(arguments_of(node)), None)
    return None
