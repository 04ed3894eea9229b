"""The kernels that a local pointer may hold when it is launched."""

import re
from collections.abc import Collection

from inspector.source.calls import variable_of
from inspector.source.definitions import Definitions, assigned_value
from inspector.source.mutation import Mutations
from inspector.source.scopes import Scopes
from inspector.source.syntax import text_of, unqualified
from inspector.source.tree import Node

_DEEPEST = 3  # pointers that come from each other


class KernelPointers:
    def __init__(self, scopes: Scopes, names: Collection[str]) -> None:
        self.scopes, self.names = scopes, names
        self._definitions = Definitions(Mutations(scopes), lambda call, argument: False)

    def named_kernel(self, node: Node, use: Node) -> str | None:
        """Unless a variable hides it."""
        return unqualified(node) if unqualified(node) in self.names and not self.is_variable(node, use) else None

    def is_variable(self, node: Node, use: Node) -> bool:
        """Whether the name is a parameter's, a local's or a member's."""
        return any(
            b.scope.type == "field_declaration_list" or (b.is_local and b.name.end_byte <= use.start_byte)
            for b in self.scopes.bindings(text_of(node).partition("<")[0])
            if b.scope.start_byte <= use.start_byte < b.scope.end_byte
            and (b.parameters is None or b.shape[-1:] == ["pointer"])
            and b.owner.type != "using_declaration"
        )

    def targets(self, pointer: Node, depth: int = 0) -> list[Node]:
        """Their names, as they are written. Empty unless all of them are in sight."""
        pointer = unwrap(pointer)
        if self.named_kernel(pointer, pointer):
            return [pointer]
        found = [self.targets(value, depth + 1) for value in self._values(pointer)] if depth <= _DEEPEST else []
        return list(dict.fromkeys(name for names in found for name in names)) if all(found) else []

    def _values(self, pointer: Node) -> list[Node]:
        if pointer.type == "conditional_expression":
            return list(pointer.named_children[-2:])
        variable = variable_of(pointer, self.scopes)
        if (
            not variable
            or not variable.is_local
            or variable.owner.type != "declaration"
            or "reference" in variable.shape
        ):
            return []
        definitions = self._definitions.possible(variable, pointer)
        return [value for each in definitions if (value := assigned_value(each, variable))]


def unwrap(node: Node) -> Node:
    """The name under casts, parentheses, `&` and `*`."""
    while True:
        if node.type in ("parenthesized_expression", "pointer_expression", "cast_expression"):
            node = node.named_children[-1]
        elif node.type == "call_expression" and re.match(r"(?:reinterpret|static)_cast\b", text_of(node)):
            node = (node.named_children[-1].named_children or node.named_children)[0]
        else:
            return node
