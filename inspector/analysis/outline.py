"""The functions and declarations that one preprocessor pass holds, as the syntax shows them."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from tree_sitter import Node

from inspector.formats.cxx import (
    Syntax,
    declared_name,
    iter_ancestors,
    iter_declarators,
    split_qualified,
    text_of,
)
from inspector.model.architecture import Arch
from inspector.model.source import Function, Location, Memory, Parameter, Space, Variable

_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_WRAPPERS = ("template_declaration", "linkage_specification", "friend_declaration")
_MEMORIES: tuple[Memory, ...] = (
    "managed",
    "constant",
    "shared",
    "device",
)  # `__device__` may accompany the others

# Stable between passes. The count tells apart what one macro defines on one line.
Key = tuple[Location, str | None, int]


@dataclass(frozen=True)
class Definition:
    key: Key
    function: Function
    node: Node
    start: int  # before its attributes and its `template <...>`
    body_line: int
    parent: "Definition | None"
    is_qualified: bool
    is_constexpr: bool


@dataclass(frozen=True)
class Declaration:
    """A prototype or a variable, where it matters to the split."""

    start: int
    end: int
    space: Space
    name: str
    is_local: bool
    variable: Variable | None = None


class Outline:
    def __init__(self, preprocessed: str, arch: Arch | None) -> None:
        self.arch = arch  # None for the host's pass
        self.syntax = Syntax(preprocessed)
        self.definitions: list[Definition] = []
        self._starts: list[int] = []
        self._counts: dict[tuple[Location, str | None], int] = {}
        for node in self.syntax.find("function_definition", "lambda_expression"):
            if definition := self._definition(node):
                self.definitions.append(definition)
                self._starts.append(node.start_byte)
        self.declarations = [
            declaration
            for node in self.syntax.find("declaration", "field_declaration", "template_instantiation")
            for declarator in node.children_by_field_name("declarator")
            if (declaration := self._declaration(node, declarator))
        ]

    def enclosing(self, node: Node) -> Definition | None:
        index = bisect_right(self._starts, node.start_byte)
        candidate = self.definitions[index - 1] if index else None
        while candidate and candidate.node.end_byte < node.end_byte:
            candidate = candidate.parent
        return candidate

    def _definition(self, node: Node) -> Definition | None:
        body = node.child_by_field_name("body") or next((c for c in node.children if c.type == "try_statement"), None)
        if not body:
            return None  # = default, = delete
        syntax, declarator = self.syntax, node.child_by_field_name("declarator")
        parent = self.enclosing(node)
        if node.type == "lambda_expression":
            name, scope, name_node, start = None, _scope(node), node, node.start_byte
            head = node.children[0].end_byte
            parameters = declarator and declarator.child_by_field_name("parameters")
        elif (declared := declared_name(declarator)) and (parameters := _parameter_list(declarator)):
            written_scope, name_node = split_qualified(declared)
            name, scope = _function_name(name_node), (*_scope(node), *written_scope)
            start = head = syntax.start_with_attributes(_outermost(node))
        else:
            return None
        end = next((c for c in node.children if c.type == "field_initializer_list"), body).start_byte
        qualifiers = self._qualifiers_around(head, parameters, end)
        space = _space(qualifiers)
        if name is None and not qualifiers and parent:
            space = "device" if parent.function.space == "kernel" else parent.function.space
        at = syntax.locate(name_node.start_byte)
        count = self._counts[at, name] = self._counts.get((at, name), 0) + 1
        function = Function(
            name=name,
            scope=scope,
            at=at,
            first_line=min(at.line, syntax.locate(start).line),
            last_line=max(at.line, syntax.locate(node.end_byte - 1).line),
            space=space,
            parameters=_parameters(parameters),
            is_template=any(map(_is_template, iter_ancestors(node))),
        )
        is_constexpr = any(text_of(child) in ("constexpr", "consteval") for child in node.children if child != body)
        body_line = syntax.locate(body.start_byte).line
        return Definition((at, name, count), function, node, start, body_line, parent, bool(qualifiers), is_constexpr)

    def _qualifiers_around(self, start: int, skipped: Node | None, end: int) -> set[str]:
        if not skipped:
            return self.syntax.qualifiers(start, end)
        return self.syntax.qualifiers(start, skipped.start_byte) | self.syntax.qualifiers(skipped.end_byte, end)

    def _declaration(self, node: Node, declarator: Node) -> Declaration | None:
        syntax, declared = self.syntax, declared_name(declarator)
        if not declared:
            return None
        start = syntax.start_with_attributes(_outermost(node))
        value = declarator.child_by_field_name("value") or node.child_by_field_name("default_value")
        # A type defined in place has members with qualifiers of their own.
        qualifiers = self._qualifiers_around(
            start, node.child_by_field_name("type"), value.start_byte if value else node.end_byte
        )
        is_local = self.enclosing(node) is not None
        if is_local and not qualifiers:
            return None
        name = text_of(split_qualified(declared)[1])
        words = {
            text_of(child) for child in node.children if child.type in ("type_qualifier", "storage_class_specifier")
        }
        chain = [link.type for link in iter_declarators(declarator) if link.type != "parenthesized_declarator"]
        if chain[-2:-1] == ["function_declarator"] or declared.type == "operator_cast":
            return Declaration(start, node.end_byte, _space(qualifiers), name, is_local)
        if memory := next((memory for memory in _MEMORIES if memory in qualifiers), None):
            variable = Variable(name, syntax.locate(declared.start_byte), memory, "extern" in words)
            space: Space = "host_device" if memory == "managed" else "device"
            return Declaration(start, node.end_byte, space, name, is_local, variable)
        if node.type == "field_declaration" or words & {"const", "constexpr"}:
            return None  # either side may use a member or a constant
        return Declaration(start, node.end_byte, "host", name, is_local)


def _space(qualifiers: set[str]) -> Space:
    if "global" in qualifiers:
        return "kernel"
    if "device" in qualifiers:
        return "host_device" if "host" in qualifiers else "device"
    return "host"


def _outermost(node: Node) -> Node:
    while node.parent and node.parent.type in _WRAPPERS:
        node = node.parent
    return node


def _is_template(node: Node) -> bool:
    """`template <>` introduces a specialisation, which is compiled like any function."""
    parameters = node.child_by_field_name("parameters") if node.type == "template_declaration" else None
    return bool(parameters and parameters.named_children)


def _scope(node: Node) -> tuple[str, ...]:
    scope: list[str] = []
    is_friend = False
    for ancestor in iter_ancestors(node):
        name = ancestor.child_by_field_name("name")
        if ancestor.type == "friend_declaration":
            is_friend = True
        elif name and ancestor.type == "namespace_definition":
            scope[:0] = text_of(name).replace(" ", "").split("::")
        elif name and ancestor.type in _CLASSES and not is_friend:
            outer, last = split_qualified(name)
            scope[:0] = [*outer, text_of(last)]
    return tuple(scope)


def _function_name(node: Node) -> str:
    if node.type == "operator_cast":
        parameters = _parameter_list(node)
        length = (parameters.start_byte if parameters else node.end_byte) - node.start_byte
        return " ".join((node.text or b"")[:length].decode(errors="replace").split())
    return re.sub(r" (?!\w)|(?<!\w) ", "", text_of(node))


def _parameter_list(declarator: Node | None) -> Node | None:
    """The innermost one: in `int (*f(int z))(int)` it is f's own."""
    chain = list(iter_declarators(declarator))
    name = split_qualified(chain[-1])[1] if chain else None
    if name and name.type == "operator_cast":
        chain = list(iter_declarators(name.child_by_field_name("declarator")))
    return next(filter(None, (link.child_by_field_name("parameters") for link in reversed(chain))), None)


def _parameters(parameters: Node | None) -> tuple[Parameter, ...]:
    found = []
    for node in parameters.named_children if parameters else ():
        declarator = node.child_by_field_name("declarator")
        name = declared_name(declarator)
        text, offset = node.text or b"", node.start_byte
        if equals := next((child for child in node.children if child.type == "="), None):
            text = text[: equals.start_byte - offset]
        if name:
            text = text[: name.start_byte - offset] + text[name.end_byte - offset :]
        written = " ".join(text.decode(errors="replace").split())
        if written != "void":
            found.append(Parameter(text_of(name) or None, written, node.type == "variadic_parameter_declaration"))
    return tuple(found)
