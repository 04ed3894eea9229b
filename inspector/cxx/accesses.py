"""The places where code certainly reads or writes what a pointer variable points to."""

from collections.abc import Iterator

from inspector.cxx.calls import arguments_of, call_taking, library_callee, operand_of, uncast, variable_of, with_casts
from inspector.cxx.scopes import Binding, Scopes
from inspector.cxx.syntax import chevrons_of, iter_declarators, text_of
from inspector.cxx.tree import Node, nearest

_UNEVALUATED = ("sizeof_expression", "decltype", "alignof_expression", "noexcept", "requires_expression")
# How many of their first arguments these go through.
_LIBRARY_ACCESSES = {"memcpy": 2, "memmove": 2, "memcmp": 2, "memset": 1, "fread": 1, "fwrite": 1, "free": 1}


def iter_accessed_pointers(scopes: Scopes) -> Iterator[tuple[Node, Node]]:
    """Each pointer's name, with the expression that goes through it."""
    for node in scopes.syntax.find("subscript_expression", "pointer_expression", "field_expression", "call_expression"):
        if node.type == "call_expression":
            count = _LIBRARY_ACCESSES.get(library_callee(node, scopes), 0)
            yield from ((uncast(argument), node) for argument in arguments_of(node)[:count])
        elif (pointer := _pointer_in(node)) and (access := _access(node, pointer, scopes)):
            yield pointer, access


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
    is_assigned = outer.parent is not None and outer.parent.type == "assignment_expression"
    is_assigned = is_assigned and outer.parent is not None and outer.parent.child_by_field_name("left") == outer
    if not (is_number or is_assigned) or nearest(node, *_UNEVALUATED) or _may_be_referred_to(outer, scopes):
        return None
    return node


def _is_number(declared: Binding, shape: list[str], scopes: Scopes) -> bool:
    if "static" in declared.specifiers and declared.owner.type == "field_declaration":
        return False
    return shape[-1] == "pointer" if shape else scopes.scalar(declared.type_text, declared.owner) is not None


def _may_be_referred_to(value: Node, scopes: Scopes) -> bool:
    """By `&`, or by a reference."""
    parent = value.parent
    if parent is None or operand_of(parent, "&") or parent.type in ("return_statement", "conditional_expression"):
        return parent is None or parent.type != "return_statement" or "&" in text_of(_result_of(parent))
    if parent.type == "init_declarator":
        return any(link.type == "reference_declarator" for link in iter_declarators(parent))
    if (call := call_taking(value)) and not chevrons_of(call):
        return not library_callee(call, scopes).endswith("printf")
    return False


def _result_of(statement: Node) -> Node | None:
    function = nearest(statement, "function_definition")
    declarator = function.child_by_field_name("declarator") if function else None
    return declarator if declarator and declarator.type == "reference_declarator" else None
