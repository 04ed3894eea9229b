"""The variables of a function that are arrays, or that hold one by value."""

import re
from collections.abc import Iterator

from inspector.source.scopes import Binding, Scopes, binding_at
from inspector.source.syntax import declared_name
from inspector.source.tree import Node

_LIBRARY_ARRAY = re.compile(r"(?:(?:::)?(?:cuda::)?std::)?array\s*<")
_DEEPEST = 8  # classes within classes


def iter_local_arrays(scopes: Scopes) -> Iterator[Binding]:
    """Those that each thread has for itself."""
    syntax = scopes.syntax
    for declaration in syntax.find("declaration"):
        for variable in _iter_declared(declaration) if declaration.function else ():
            if variable.specifiers & {"static", "extern"} or not owns_array(variable, scopes):
                continue
            if not syntax.qualifiers(syntax.start_with_attributes(declaration), declaration.end_byte):
                yield variable


def owns_array(variable: Binding, scopes: Scopes, depth: int = 0) -> bool:
    """A class counts only if it has no pointer, through which an index might lead elsewhere."""
    if variable.shape:
        return "array" in variable.shape and "reference" not in variable.shape
    if _LIBRARY_ARRAY.match(variable.type_text):
        return True
    name = variable.type_text.partition("<")[0].removeprefix("struct ").strip()
    declared = scopes.nearest(name, variable.name) if depth < _DEEPEST else None
    if declared and declared.owner.type in ("type_definition", "alias_declaration"):
        return owns_array(declared, scopes, depth + 1)
    body = declared.owner.child_by_field_name("body") if declared else None
    members = [member for field in body.named_children for member in _iter_declared(field)] if body else []
    data = [member for member in members if member.parameters is None and "static" not in member.specifiers]
    has_pointer = any({"pointer", "reference"} & set(member.shape) for member in data)
    return not has_pointer and any(owns_array(member, scopes, depth + 1) for member in data)


def _iter_declared(declaration: Node) -> Iterator[Binding]:
    names = filter(None, map(declared_name, declaration.children_by_field_name("declarator")))
    return filter(None, map(binding_at, names))
