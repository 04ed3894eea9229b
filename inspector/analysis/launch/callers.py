"""The ways in which a host function comes to run: each instantiation of it, from each of its calls."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from inspector.analysis.host.origins import Origins
from inspector.analysis.source.evidence import HostEvidence
from inspector.formats.names import parse_name
from inspector.model.source import Location
from inspector.source.calls import arguments_of, callee_of
from inspector.source.constants import Constants
from inspector.source.reachability import Reachability
from inspector.source.scopes import Binding, Scopes, binding_at
from inspector.source.syntax import declared_name, text_of, unqualified
from inspector.source.tree import FUNCTIONS, Node, iter_descendants, iter_holders, nearest
from inspector.source.values import Value

_DEEPEST = 5  # calls
_MOST_CONTEXTS = 32  # for one function; with more, its parameters stay open


class Context:
    """What the names of a function mean in one call of it."""

    def __init__(self, constants: Constants, calls: tuple[Node, ...] = (), any_call: "Context | None" = None) -> None:
        self.any_call = any_call or self  # the same instantiation, with its parameters open
        self.constants = constants
        self.calls = calls  # that lead here, the outermost first
        self.flow = Reachability(constants)

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.constants)


class Callers:
    def __init__(self, constants: Constants, host: HostEvidence) -> None:
        self.constants, self.scopes, self.host = constants, constants.scopes, host
        self.any_call = Context(constants)
        self._contexts: dict[tuple[Node, str | None], list[Context]] = {}
        self._calls_of = cache(self._find_calls)
        self._depth = 0

    def contexts(self, function: Node | None, instance: str | None) -> list[Context]:
        """`instance` is the host's symbol, if the function is a template."""
        if function is None or function.type != "function_definition":
            return [self.any_call]
        if (function, instance) not in self._contexts:
            given = dict(self._iter_template_arguments(function, instance)) if instance else {}
            any_call = Context(self.constants.within(given)) if given else self.any_call
            self._contexts[function, instance] = [any_call]  # for a function that calls itself
            self._depth += 1
            called = self._called(function, instance, given, any_call) if self._depth <= _DEEPEST else None
            self._depth -= 1
            self._contexts[function, instance] = called or [any_call]
        return self._contexts[function, instance]

    @cached_property
    def is_whole_program(self) -> bool:
        return is_whole_program(self.scopes)

    def _called(
        self, function: Node, instance: str | None, given: dict[Binding, Value | str], any_call: Context
    ) -> list[Context] | None:
        """None unless every call is in sight."""
        parameters = _parameters(function)
        if not parameters or (is_template(function) and instance is None):
            return None
        contexts = []
        for call in self._calls_of(function):
            instances = self._calling_instances(call, instance)
            if instances is None:
                return None
            for outer in (context for each in instances for context in self.contexts(call.function, each)):
                if outer.flow.is_never_reached(call):
                    continue
                passed = zip(parameters, arguments_of(call), strict=False)
                values = {p: value for p, a in passed if p and (value := outer.constants.read(text_of(a), a))}
                contexts.append(Context(outer.constants.within(given | values), (*outer.calls, call), any_call))
                if len(contexts) > _MOST_CONTEXTS:
                    return None
        return contexts

    def _calling_instances(self, call: Node, instance: str | None) -> list[str | None] | None:
        """Those of the function around the call in which it means `instance`. None where that is in doubt."""
        is_generic = is_template(call.function) and nearest(call, *FUNCTIONS) == call.function
        if instance is None and not is_generic:
            return [None]
        locate, name = self.scopes.syntax.locate, callee_of(call).rpartition("::")[2]
        start, end = locate(call.start_byte), locate(call.end_byte - 1)
        lines = (Location(start.file, line) for line in range(start.line, end.line + 1))
        columns = [edges for at in lines for edges in self.host.calls_of(name, at).values()]
        if len(columns) != 1:
            return [] if is_generic and not columns and self.host.calls.callees else None
        callers = sorted({edge.caller for edge in columns[0] if instance in (None, edge.callee)})
        return list(callers) if is_generic else [None] * bool(callers)

    def _find_calls(self, function: Node) -> list[Node]:
        """Empty for a member, an overload, or one that a pointer or another file may call."""
        declared = declared_name(function.child_by_field_name("declarator"))
        name = text_of(declared)
        bindings = self.scopes.bindings(name)
        if declared is None or declared.type != "identifier" or name == "main":
            return []
        if sum(binding.owner.type == "function_definition" for binding in bindings) != 1:
            return []
        if any(b.owner.type not in ("function_definition", "declaration") or b.is_local for b in bindings):
            return []
        if len({len(binding.parameters or ()) for binding in bindings}) > 1 or nearest(
            function, "field_declaration_list"
        ):
            return []
        is_internal = any("static" in binding.specifiers for binding in bindings) or _is_in_unnamed_namespace(function)
        if not (is_internal or is_template(function) or self.is_whole_program):
            return []
        calls = [nearest(use, "call_expression") or use for use in self.scopes.mentions(name) if not binding_at(use)]
        is_direct = all(callee_of(c).rpartition("::")[2] == name and not _expands_pack(c) for c in calls)
        return calls if is_direct and len(set(calls)) == len(calls) else []

    def _iter_template_arguments(self, function: Node, instance: str) -> Iterator[tuple[Binding, Value | str]]:
        parameters = function.parent and function.parent.child_by_field_name("parameters")
        arguments = parse_name(instance).template_argument_list
        if nearest(function, "field_declaration_list") is None and "::" in text_of(_name_of(function)):
            return  # the parameters may be its class's
        for parameter, argument in zip(parameters.named_children if parameters else (), arguments, strict=False):
            if "variadic" in parameter.type:
                return
            names = (node for node in iter_descendants(parameter) if node.type.endswith("identifier"))
            binding = next((b for b in map(binding_at, names) if b and b.owner == parameter), None)
            if binding and "type_parameter" in parameter.type:
                yield binding, argument
            elif binding and (value := self.constants.evaluate(re.sub(r"^\([^()]*\)", "", argument), self._nowhere)):
                yield binding, value

    @property
    def _nowhere(self) -> Node:
        return self.scopes.syntax.root


def is_template(function: Node | None) -> bool:
    """Or a member of one."""
    return function is not None and nearest(function, "template_declaration") is not None


def is_whole_program(scopes: Scopes) -> bool:
    """It has `main`, and a definition for each function that it declares."""
    prototypes = (node.child_by_field_name("declarator") for node in scopes.syntax.find("function_declarator"))
    names = {unqualified(node) for node in prototypes if node}
    return "main" in names and not any(_lacks_definition(scopes, name) for name in names)


def _lacks_definition(scopes: Scopes, name: str) -> bool:
    owners = {b.owner.type for b in scopes.bindings(name) if b.parameters is not None and not b.is_local}
    return bool(owners) and "function_definition" not in owners


def _name_of(function: Node) -> Node | None:
    return declared_name(function.child_by_field_name("declarator"))


def _parameters(function: Node) -> list[Binding | None]:
    name = _name_of(function)
    binding = name and binding_at(name)
    declarators = (p.child_by_field_name("declarator") for p in (binding and binding.parameters) or ())
    return [binding_at(name) if name else None for name in map(declared_name, declarators)]


def _expands_pack(call: Node) -> bool:
    return any(argument.type == "parameter_pack_expansion" for argument in arguments_of(call))


def _is_in_unnamed_namespace(node: Node) -> bool:
    return any(o.type == "namespace_definition" and not o.child_by_field_name("name") for o in iter_holders(node))
