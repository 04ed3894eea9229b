"""The places where code certainly reads or writes what a pointer variable points to."""

import re
from collections.abc import Callable, Iterator

from inspector.source.calls import (
    arguments_of,
    call_taking,
    callee_of,
    library_callee,
    operand_of,
    uncast,
    variable_of,
    with_casts,
)
from inspector.source.scopes import Binding, Scopes
from inspector.source.syntax import chevrons_of, child_of_kind, iter_declarators, text_of
from inspector.source.tree import FUNCTIONS, Node, iter_ancestors, nearest

_UNEVALUATED = ("sizeof_expression", "decltype", "alignof_expression", "noexcept", "requires_expression")
_UNEVALUATED_CALLS = ("noexcept", "typeid", "typeof", "__typeof__", "decltype")  # as the grammar takes them
_TAKING_VALUES = re.compile(r"\w*printf|(?:f?abs|fmin|fmax|sqrt|pow|exp|log|sin|cos)f?|rand|to_string")
# How many of their first arguments these go through.
_LIBRARY_ACCESSES = {"memcpy": 2, "memmove": 2, "memcmp": 2, "memset": 1, "fread": 1, "fwrite": 1, "free": 1}


def iter_accessed_pointers(scopes: Scopes, is_of_interest: Callable[[Node], bool]) -> Iterator[tuple[Node, Node]]:
    """Each pointer's name, with the expression that goes through it."""
    kinds = ("subscript_expression", "pointer_expression", "field_expression", "call_expression")
    for node in filter(is_of_interest, scopes.syntax.find(*kinds)):
        if _is_unevaluated(node):
            continue
        if node.type == "call_expression":
            count = _LIBRARY_ACCESSES.get(library_callee(node, scopes), 0)
            yield from ((uncast(argument), node) for argument in arguments_of(node)[:count])
        elif (pointer := _pointer_in(node)) and (access := _access(node, pointer, scopes)):
            yield pointer, access


def _is_unevaluated(node: Node) -> bool:
    return any(
        outer.type in _UNEVALUATED or (outer.type == "call_expression" and callee_of(outer) in _UNEVALUATED_CALLS)
        for outer in iter_ancestors(node)
    )


def _pointer_in(node: Node) -> Node | None:
    is_through = node.type == "subscript_expression" or text_of(node.child_by_field_name("operator")) in ("->", "*")
    pointer = node.child_by_field_name("argument") if is_through else None
    return pointer if pointer and pointer.type == "identifier" else None


def _access(node: Node, pointer: Node, scopes: Scopes) -> Node | None:
    """The whole of `p[i].x`, if a number is read or written there. An array or a class may only lend its address."""
    while node.parent and node.parent.type == "field_expression":
        node = node.parent
    if node.type == "field_expression":
        fields = scopes.bindings(text_of(node.child_by_field_name("field")))
        members = [each for each in fields if each.owner.type == "field_declaration"]
        is_number = bool(members) and all(_is_number(each, each.shape, scopes) for each in members)
    else:
        variable = variable_of(pointer, scopes)
        is_number = variable is not None and _is_number(variable, variable.shape[:-1], scopes)
    outer = with_casts(node)
    holder = outer.parent
    if holder is None:
        return None
    is_assigned = holder.type == "assignment_expression" and holder.child_by_field_name("left") == outer
    return node if is_assigned or (is_number and not _may_be_referred_to(outer, holder, scopes)) else None


def _is_number(declared: Binding, shape: list[str], scopes: Scopes) -> bool:
    if "static" in declared.specifiers and declared.owner.type == "field_declaration":
        return False
    return shape[-1] == "pointer" if shape else scopes.scalar(declared.type_text, declared.owner) is not None


def _may_be_referred_to(value: Node, holder: Node, scopes: Scopes) -> bool:
    """By `&`, or by a reference."""
    match holder.type:
        case "pointer_expression":
            return operand_of(holder, "&") is not None
        case "conditional_expression":
            return value != holder.child_by_field_name("condition")
        case "init_declarator":
            return holder.parent is None or not _holds_a_copy(holder.parent, holder, scopes)
        case "return_statement":
            function = nearest(holder, *FUNCTIONS)
            return function is None or not _holds_a_copy(function, function.child_by_field_name("declarator"), scopes)
        case "initializer_list" | "lambda_capture_initializer":
            return True
    if (call := call_taking(value)) is None:
        return holder.type == "argument_list"  # of a constructor, or of a reference
    return not chevrons_of(call) and not _takes_value(call, arguments_of(call).index(value), scopes)


def _takes_value(call: Node, index: int, scopes: Scopes) -> bool:
    overloads = scopes.bindings(callee_of(call).rpartition("::")[2])
    if not overloads:
        return bool(_TAKING_VALUES.fullmatch(library_callee(call, scopes)))
    taking = (p for f in overloads for p in (f.parameters or ())[index : index + 1])
    return all(
        f.parameters is not None and not any("&" in text_of(p) for p in f.parameters) for f in overloads
    ) and all(_holds_a_copy(p, p.child_by_field_name("declarator"), scopes) for p in taking)


def _holds_a_copy(owner: Node, declarator: Node | None, scopes: Scopes) -> bool:
    """For certain: `decltype` or an alias can make a reference with no `&` in sight."""
    links = list(iter_declarators(declarator))
    if any(link.type == "reference_declarator" or child_of_kind(link, "trailing_return_type") for link in links):
        return False
    type_text = text_of(owner.child_by_field_name("type"))
    is_pointer = any(link.type == "pointer_declarator" for link in links)
    return is_pointer or type_text == "auto" or scopes.scalar(type_text, owner) is not None
