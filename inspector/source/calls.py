"""Calls, and the expressions that are passed in them."""

import re
from collections.abc import Sequence

from inspector.source.control import contains
from inspector.source.scopes import Binding, Scopes
from inspector.source.syntax import split_qualified, text_of
from inspector.source.tree import Node

_CAST = re.compile(r"(?:static|reinterpret|const)_cast ?<")
_NULL = ("0", "0L", "__null", "nullptr", "NULL")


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


def library_callee(call: Node, scopes: Scopes) -> str:
    """The callee's name, unless the user defines one like it."""
    name = callee_of(call).removeprefix("std::")
    return name if all(map(_only_declares, scopes.bindings(name.rpartition("::")[2]))) else ""


def _only_declares(binding: Binding) -> bool:
    """As a library's header does, if it is found through `-I`."""
    is_prototype = binding.owner.type == "declaration" and binding.parameters is not None
    return is_prototype or binding.owner.type == "using_declaration"


def uncast(node: Node) -> Node:
    """The expression without the parentheses and casts around it."""
    while inner := _cast_operand(node):
        node = inner
    return node


def with_casts(node: Node) -> Node:
    """The reverse: the outermost expression that only casts this one."""
    while (outer := _holding_expression(node)) and _cast_operand(outer) == node:
        node = outer
    return node


def is_null(node: Node) -> bool:
    return text_of(uncast(node)) in _NULL


def operand_of(node: Node, symbol: str) -> Node | None:
    """The `x` of `&x` or `*x`."""
    is_such = node.type == "pointer_expression" and node.text.startswith(symbol.encode())
    return node.child_by_field_name("argument") if is_such else None


def variable_of(node: Node, scopes: Scopes) -> Binding | None:
    return scopes.look_up(text_of(node), node) if node.type == "identifier" else None


def call_taking(argument: Node) -> Node | None:
    outer = _holding_expression(argument)
    return outer if outer and outer.type == "call_expression" and argument in arguments_of(outer) else None


def passed_for(parameter: Binding, call: Node) -> Node | None:
    """What a call of its function gives for it: an argument, or else its default."""
    listed = parameter.owner.parent
    if listed is None or listed.type != "parameter_list" or parameter.owner.type.startswith("variadic"):
        return None
    if contains(parameter.scope, call):  # the call is of a lambda, which sees its own function's parameters
        return None
    index = listed.named_children.index(parameter.owner)
    return next(iter(arguments_of(call)[index:]), parameter.owner.child_by_field_name("default_value"))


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
