"""The functions and declarations that one preprocessor pass holds, as the syntax shows them."""

import re
from bisect import bisect_right
from collections import Counter
from copy import copy

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.model.source import Function, Location, Memory, Parameter, Space, Variable
from inspector.source.scopes import Scopes
from inspector.source.syntax import (
    CLASSES,
    Syntax,
    child_of_kind,
    declared_name,
    iter_declarators,
    specifiers_of,
    split_qualified,
    text_of,
    unqualified,
)
from inspector.source.tree import Node, iter_holders

_WRAPPERS = ("template_declaration", "linkage_specification", "friend_declaration")
# `__device__` comes last, since it may accompany the others.
_MEMORIES: tuple[Memory, ...] = ("managed", "constant", "shared", "device")
_TILE_QUALIFIERS = {"tile", "tile_global"}


class Key(Record):
    """Names a definition in every pass."""

    at: Location
    name: str | None
    ordinal: int  # tells apart what one macro defines on one line


class Definition(Record):
    key: Key
    function: Function
    node: Node
    start: int  # before its attributes and its `template <...>`
    body_line: int
    parent: "Definition | None"
    is_qualified: bool
    is_constexpr: bool  # or consteval
    is_consteval: bool
    is_tile_code: bool


class Declaration(Record):
    """A prototype or a variable, where it matters to the split."""

    start: int
    end: int
    space: Space
    name: str
    is_local: bool
    variable: Variable | None = None
    is_function: bool = False


class Outline:
    def __init__(self, preprocessed: str, arch: Arch | None, *, reads_tiles: bool) -> None:
        self.arch = arch  # None for the host's pass
        self.syntax = Syntax(preprocessed)
        self.scopes = Scopes(self.syntax)
        self.definitions: list[Definition] = []
        self._ignored = set() if reads_tiles else _TILE_QUALIFIERS  # as nvcc does without --enable-tile
        self._counts: Counter[tuple[Location, str | None]] = Counter()
        for node in self.syntax.find("function_definition", "lambda_expression"):
            if definition := self._definition(node):
                self.definitions.append(definition)
        self.declarations = [
            declaration
            for node in self.syntax.find("declaration", "field_declaration", "template_instantiation")
            for declarator in node.children_by_field_name("declarator")
            if (declaration := self._declaration(node, declarator))
        ]

    def of_pass(self, arch: Arch | None) -> "Outline":
        """For another pass with the same text."""
        other = copy(self)
        other.arch = arch
        return other

    def enclosing(self, node: Node) -> Definition | None:
        index = bisect_right(self.definitions, node.start_byte, key=lambda definition: definition.node.start_byte)
        candidate = self.definitions[index - 1] if index else None
        while candidate and candidate.node.end_byte < node.end_byte:
            candidate = candidate.parent
        return candidate

    def _definition(self, node: Node) -> Definition | None:
        body = node.child_by_field_name("body") or child_of_kind(node, "try_statement")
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
        end = (child_of_kind(node, "field_initializer_list") or body).start_byte
        qualifiers = self._qualifiers_around(head, parameters, end)
        space = _space(qualifiers)
        if name is None and not qualifiers and parent:
            space = "device" if parent.function.space == "kernel" else parent.function.space
        at = syntax.locate(name_node.start_byte)
        self._counts[at, name] += 1
        function = Function(
            name=name,
            scope=scope,
            at=at,
            first_line=min(at.line, syntax.locate(start).line),
            last_line=max(at.line, syntax.locate(node.end_byte - 1).line),
            space=space,
            parameters=_parameters(parameters),
            is_template=any(map(_is_template, iter_holders(node))),
        )
        keywords = {text_of(child) for child in node.children if child != body}
        return Definition(
            key=Key(at, name, self._counts[at, name]),
            function=function,
            node=node,
            start=start,
            body_line=syntax.locate(body.start_byte).line,
            parent=parent,
            is_qualified=bool(qualifiers),
            is_constexpr=bool(keywords & {"constexpr", "consteval"}),
            is_consteval="consteval" in keywords,
            is_tile_code=bool(qualifiers & _TILE_QUALIFIERS) or (parent is not None and parent.is_tile_code),
        )

    def _qualifiers_around(self, start: int, skipped: Node | None, end: int) -> set[str]:
        spans = [(start, skipped.start_byte), (skipped.end_byte, end)] if skipped else [(start, end)]
        return {word for span in spans for word in self.syntax.qualifiers(*span)} - self._ignored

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
        name, words = unqualified(declared), specifiers_of(node)
        chain = [link.type for link in iter_declarators(declarator) if link.type != "parenthesized_declarator"]
        if chain[-2:-1] == ["function_declarator"] or declared.type == "operator_cast":
            return Declaration(start, node.end_byte, _space(qualifiers), name, is_local, is_function=True)
        if "tile" in qualifiers:  # its storage is in the tile code's own fatbin
            return Declaration(start, node.end_byte, "device", name, is_local)
        # The head of a function that the grammar could not read looks like a variable.
        if node.has_error and not (value and value.has_error and not node.children[-1].has_error):
            return None
        if memory := next((memory for memory in _MEMORIES if memory in qualifiers), None):
            variable = Variable(name, syntax.locate(declared.start_byte), memory, "extern" in words)
            space: Space = "host_device" if memory == "managed" else "device"
            return Declaration(start, node.end_byte, space, name, is_local, variable)
        if node.type == "field_declaration" or words & {"const", "constexpr"}:
            return None  # either side may use a member or a constant
        return Declaration(start, node.end_byte, "host", name, is_local)


def _space(qualifiers: set[str]) -> Space:
    if qualifiers & {"global", "tile_global"}:
        return "kernel"
    if qualifiers & {"device", "tile"}:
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
    for ancestor in iter_holders(node):
        name = ancestor.child_by_field_name("name")
        if ancestor.type == "friend_declaration":
            is_friend = True
        elif name and ancestor.type == "namespace_definition":
            scope[:0] = [part.split()[-1] for part in text_of(name).split("::") if part.strip()]  # `a::inline b`
        elif name and ancestor.type in CLASSES and not is_friend:
            outer, last = split_qualified(name)
            scope[:0] = [*outer, text_of(last)]
    return tuple(scope)


def _function_name(node: Node) -> str:
    if node.type == "operator_cast":
        parameters = _parameter_list(node)
        length = (parameters.start_byte if parameters else node.end_byte) - node.start_byte
        return " ".join(node.text[:length].decode(errors="replace").split())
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
        while name and name.type == "qualified_identifier":  # `int S::*member`
            name = declared_name(name.child_by_field_name("name"))
        text, offset = node.text, node.start_byte
        if equals := child_of_kind(node, "="):
            text = text[: equals.start_byte - offset]
        if name:
            text = text[: name.start_byte - offset] + text[name.end_byte - offset :]
        written = " ".join(text.decode(errors="replace").split())
        if written != "void":
            found.append(Parameter(text_of(name) or None, written, node.type == "variadic_parameter_declaration"))
    return tuple(found)
