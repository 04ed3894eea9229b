"""The user's host functions, and which of them a call means."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from inspector.source.calls import arguments_of, callee_of, variable_of
from inspector.source.control import iter_controls
from inspector.source.outline import Definition, Outline
from inspector.source.scopes import binding_at
from inspector.source.syntax import chevrons_of, declared_name, unqualified
from inspector.source.tree import Node


class Helpers:
    def __init__(self, outline: Outline) -> None:
        self.outline, self.scopes = outline, outline.scopes
        self.definitions = [each for each in outline.definitions if each.function.space in ("host", "host_device")]
        self._by_node = {definition.node: definition for definition in self.definitions}
        self._by_name: defaultdict[str | None, list[Definition]] = defaultdict(list)
        for definition in self.definitions:
            self._by_name[definition.function.name].append(definition)
        self._calls = outline.syntax.find("call_expression")
        self.calls_in = cache(self._calls_in)
        self.callees = cache(self._callees)

    def _calls_in(self, function: Node) -> list[Node]:
        """In the order in which they are made: a call after those in its arguments, a loop's step after its body."""
        span = (function.start_byte, function.end_byte)
        low, high = (bisect_left(self._calls, offset, key=lambda call: call.start_byte) for offset in span)
        return sorted((c for c in self._calls[low:high] if self._runs_in(c, function)), key=_turn)

    def iter_objects(self, function: Node) -> Iterator[tuple[Node, str]]:
        """The name and the class of each variable that ends with the function, in the order of their ends."""
        body = function.child_by_field_name("body")
        for declaration in (
            each for each in reversed(body.named_children if body else ()) if each.type == "declaration"
        ):
            for declarator in reversed(declaration.children_by_field_name("declarator")):
                name = declared_name(declarator)
                variable = name and binding_at(name)
                if name and variable and not {"pointer", "reference"} & set(variable.shape):
                    yield name, _class_name(variable.type_text)

    def _runs_in(self, call: Node, function: Node) -> bool:
        """A lambda with a name is followed where it is called. Any other is shown where it stands."""
        holder = self.outline.enclosing(call)
        while holder and holder.node != function:
            if holder.function.name or holder.node not in self._by_node or _is_named(holder.node):
                return False
            holder = holder.parent
        return holder is not None

    def _callees(self, call: Node) -> list[Node]:
        """The definitions that it can mean. Types are not known, so overloads are told apart only by their arity."""
        callee = call.child_by_field_name("function")
        if callee is None or chevrons_of(call):
            return []
        if (variable := variable_of(callee, self.scopes)) and variable.is_local and variable.parameters is None:
            value = variable.declarator.child_by_field_name("value")
            return [value] if value and value in self._by_node else []
        named = self._members(callee) if callee.type == "field_expression" else self._functions(call)
        return [each.node for each in named if self._takes(each, len(arguments_of(call)))]

    def _functions(self, call: Node) -> list[Definition]:
        *written, name = callee_of(call).split("::")
        named = self._by_name.get(name, [])
        if written:
            return [each for each in named if list(each.function.scope[-len(written) :]) == written]
        caller = self.outline.enclosing(call)
        around = caller.function.scope if caller else ()
        return [each for each in named if each.function.scope == around[: len(each.function.scope)]]

    def _members(self, callee: Node) -> list[Definition]:
        field, holder = callee.child_by_field_name("field"), callee.child_by_field_name("argument")
        if field is None or holder is None or (variable := variable_of(holder, self.scopes)) is None:
            return []
        owner = _class_name(variable.type_text)
        return [each for each in self._by_name.get(unqualified(field), []) if each.function.scope[-1:] == (owner,)]

    def _takes(self, definition: Definition, count: int) -> bool:
        parameters = definition.function.parameters
        has_namesakes = len(self._by_name[definition.function.name]) > 1
        return not has_namesakes or count <= len(parameters) or any(each.is_pack for each in parameters)


def _turn(call: Node) -> tuple[int, ...]:
    for control in iter_controls(call):
        if control.part == control.statement.child_by_field_name("update"):
            return control.statement.end_byte, -control.statement.start_byte, call.end_byte
    return (call.end_byte,)


def _class_name(type_text: str) -> str:
    return re.sub(r"<.*", "", type_text).rpartition("::")[2].strip()


def _is_named(function: Node) -> bool:
    return function.parent is not None and function.parent.type == "init_declarator"
