"""`sizeof`, where the declarations alone settle it: numbers, pointers, arrays and plain structures."""

import re
from collections.abc import Callable
from typing import NamedTuple

from inspector.source.scopes import Binding, Scopes, binding_at
from inspector.source.syntax import CLASSES, child_of_kind, declared_name, iter_declarators
from inspector.source.tree import Node
from inspector.source.values import library_layout

_DEEPEST = 12  # types within types
_CHANGES_LAYOUT = re.compile(r"\b(?:_*aligned_*|_*packed_*|alignas|vector_size|virtual|no_unique_address|mode)\b")
_ELEMENT = re.compile(r"\* ?(\w+)|(\w+) ?\[ ?\w+ ?\]")
_HOLD_NO_DATA = ("function_definition", "template_declaration", "alias_declaration", "type_definition", "comment")


class Layout(NamedTuple):
    size: int
    align: int


_POINTER = Layout(8, 8)


class Sizes:
    def __init__(
        self, scopes: Scopes, real_type: Callable[[str, Node], str], extent: Callable[[Node], int | None]
    ) -> None:
        """`real_type` replaces a template's parameter with its argument. `extent` evaluates an array's bound."""
        self.scopes, self.real_type, self.extent = scopes, real_type, extent
        self._structures: dict[Node, Layout | None] = {}

    def size_of(self, text: str, use: Node) -> int | None:
        if element := _ELEMENT.fullmatch(text):
            variable = self.scopes.look_up(element[1] or element[2], use)
            is_single = variable is not None and variable.shape in (["pointer"], ["array"])
            layout = self._base(variable, 0) if variable and is_single else None
        else:
            layout = self._named(text, use, 0)
        return layout and layout.size

    def _named(self, text: str, use: Node, depth: int) -> Layout | None:
        name = self.real_type(re.sub(r"\b(?:const|volatile|struct|class|union)\b", "", text).strip(), use)
        if name.endswith("*"):
            return _POINTER
        if scalar := self.scopes.scalar(name, use):
            return Layout(scalar.bits // 8, scalar.bits // 8)
        if not self.scopes.bindings(name.rpartition("::")[2]):
            return Layout(*known) if (known := library_layout(name)) else None
        meant = self.scopes.look_up(name, use)
        if meant is None or depth > _DEEPEST:
            return None
        return self._structure(meant.owner, depth) if meant.owner.type in CLASSES else self._declared(meant, depth)

    def _declared(self, binding: Binding, depth: int) -> Layout | None:
        """A variable, a member or an alias."""
        if not binding.type_text or binding.owner.type == "enumerator" or self._is_unusual(binding.owner):
            return None
        if binding.owner.type.endswith("parameter_declaration") and binding.shape[-1:] == ["array"]:
            return _POINTER
        layout = self._base(binding, depth)
        for link in iter_declarators(binding.declarator):
            if link.type == "pointer_declarator":
                layout = _POINTER
            elif link.type == "array_declarator":
                bound = link.child_by_field_name("size")
                count = self.extent(bound) if bound else None
                layout = Layout(layout.size * count, layout.align) if layout and count else None
            elif link.type in ("reference_declarator", "function_declarator"):
                layout = None
        return layout

    def _base(self, binding: Binding, depth: int) -> Layout | None:
        written = binding.owner.child_by_field_name("type")
        if written and written.type in CLASSES and written.child_by_field_name("body"):
            return self._structure(written, depth)
        return self._named(binding.type_text, binding.owner, depth + 1)

    def _structure(self, node: Node, depth: int) -> Layout | None:
        if node not in self._structures:
            self._structures[node] = None  # while it is worked out
            self._structures[node] = self._lay_out(node, depth)
        return self._structures[node]

    def _lay_out(self, node: Node, depth: int) -> Layout | None:
        body = node.child_by_field_name("body")
        if body is None or node.has_error or child_of_kind(node, "base_class_clause") or self._is_unusual(node):
            return None
        end, align = 0, 1
        for member in body.named_children:
            layouts = self._members(member, depth)
            if None in layouts:
                return None
            for layout in filter(None, layouts):
                start = 0 if node.type == "union_specifier" else end + -end % layout.align
                end, align = max(end, start + layout.size), max(align, layout.align)
        return Layout(max(1, end + -end % align), align)

    def _members(self, declaration: Node, depth: int) -> list[Layout | None]:
        if declaration.type in (*_HOLD_NO_DATA, "access_specifier", "declaration"):  # the last is a constructor
            return []
        names = [declared_name(declarator) for declarator in declaration.children_by_field_name("declarator")]
        if declaration.type != "field_declaration" or not names or child_of_kind(declaration, "bitfield_clause"):
            return [None]
        members = [binding_at(name) if name else None for name in names]
        return [
            self._declared(member, depth + 1) if member else None
            for member in members
            if not (member and ("static" in member.specifiers or member.shape[-1:] == ["function"]))
        ]

    def _is_unusual(self, node: Node) -> bool:
        syntax = self.scopes.syntax
        end = syntax.source.find(b";", node.end_byte - 1)  # an attribute may follow the closing brace
        text = syntax.source[syntax.start_with_attributes(node) : end].decode(errors="replace")
        return bool(_CHANGES_LAYOUT.search(text)) or (syntax.has_packing and node.type in CLASSES)
