"""Where a pointer of the host's code comes from. An origin is given only where it is certain."""

import re
from functools import cached_property

from msgspec.structs import replace

from inspector.analysis.host.runtime_calls import runtime_call
from inspector.formats.brackets import split_commas
from inspector.formats.scalars import LONG, SIZE
from inspector.model.findings import PointerOrigin
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.reference.runtime import Placement
from inspector.source.arithmetic import Number, convert
from inspector.source.calls import arguments_of, callee_of, library_callee, operand_of, passed_for, uncast, variable_of
from inspector.source.constants import Constants
from inspector.source.control import iter_controls, may_skip
from inspector.source.definitions import Definitions, assigned_value
from inspector.source.scopes import Binding, binding_at
from inspector.source.syntax import CLASSES, child_of_kind, declared_name, iter_declarators, text_of
from inspector.source.tree import Node, iter_ancestors, iter_descendants
from inspector.source.values import Value, to_integer

Calls = tuple[Node, ...]  # that led into the function of a place, the outermost first

_DEEPEST = 12  # pointers that come from each other
_CONTAINER = re.compile(r"(?:(?:std::)?vector|thrust::(?P<side>host|device)_vector) ?<(?P<arguments>.*)>")
_QUALIFIERS: dict[str, Placement] = {"managed": "managed", "device": "device", "constant": "device"}
_PINNING = ("cudaHostRegister", "cuMemHostRegister", "cuMemHostRegister_v2")


class Origin(Record):
    memory: Placement
    maker: str  # a function's name, "new", "array", "variable" or "vector"
    at: Location
    bytes: int | None = None  # of the whole allocation
    size_text: str = ""  # as written
    offset: int | None = 0  # in bytes from the allocation's start

    @property
    def is_symbol(self) -> bool:
        """A `__device__` variable, whose name gives the host no address of the GPU's."""
        return self.memory == "device" and self.maker in ("array", "variable")

    @property
    def summary(self) -> PointerOrigin:
        return PointerOrigin(self.memory, self.maker, self.at)


class Origins:
    def __init__(self, constants: Constants) -> None:
        self.constants, self.scopes = constants, constants.scopes
        self.definitions = Definitions(constants.mutations, self._sets_argument)
        self._depth = 0

    def of(self, pointer: Node, calls: Calls = ()) -> Origin | None:
        """With no `calls`, a parameter has the origin that all of this file's calls give it."""
        if self._depth > _DEEPEST:
            return None
        self._depth += 1
        try:
            origin = self._expression(uncast(pointer), calls)
        finally:
            self._depth -= 1
        return None if origin and origin.memory == "pageable" and self._pins_later else origin

    def passed(self, node: Node, call: Node) -> Node | None:
        """What the call gives for the parameter that this names, if that is still its value."""
        variable = variable_of(node, self.scopes)
        if variable is None or (passed := passed_for(variable, call)) is None:
            return None
        is_kept = "reference" in variable.shape or self.definitions.reaching(variable, node) == variable.name
        return passed if is_kept else None

    def values(self, expression: Node, calls: Calls) -> dict[str, Value]:
        """Of the parameters that it names."""
        values: dict[str, Value] = {}
        for node in iter_descendants(expression) if calls else ():
            variable = variable_of(node, self.scopes)
            scalar = variable and not variable.shape and self.scopes.scalar(variable.type_text, variable.owner)
            if scalar and (passed := self.passed(node, calls[-1])):
                value = self.constants.evaluate(text_of(passed), passed, self.values(passed, calls[:-1]))
                values[text_of(node)] = convert(value, scalar) if isinstance(value, Number) else Number(scalar)
        return values

    @cached_property
    def _pins_later(self) -> bool:
        return any(map(self.scopes.mentions, _PINNING))

    def _sets_argument(self, call: Node, argument: Node) -> bool:
        known = runtime_call(call, self.scopes)
        return known is not None and known.arguments.get("pointer") == argument

    def _expression(self, node: Node, calls: Calls) -> Origin | None:
        match node.type:
            case "identifier":
                variable = variable_of(node, self.scopes)
                return self._variable(variable, node, calls) if variable else None
            case "call_expression":
                return self._call(node, calls)
            case "new_expression":
                return self._new(node)
            case "pointer_expression" if target := operand_of(node, "&"):
                return self._address(uncast(target), calls)
            case "binary_expression" if text_of(node.child_by_field_name("operator")) == "+":
                return self._inside(node.child_by_field_name("left"), node.child_by_field_name("right"), calls)
        return None

    def _variable(self, variable: Binding, use: Node, calls: Calls) -> Origin | None:
        is_parameter = variable.owner.type.endswith("parameter_declaration")
        if variable.shape[-1:] == ["array"] and not is_parameter:
            return self._object(variable, "array")
        is_pointer = variable.shape[-1:] in (["pointer"], ["array"]) or (variable.type_text, variable.shape) == (
            "auto",
            [],
        )
        if not is_pointer or "reference" in variable.shape or variable.owner.type == "field_declaration":
            return None
        definition = None if self._qualified_memory(variable) else self.definitions.reaching(variable, use)
        if definition is None:
            return None
        if definition == variable.name and is_parameter:
            return self._parameter(variable, use, calls)
        if call := runtime_call(definition, self.scopes):
            memory, size = call.function.memory, text_of(call.arguments.get("bytes"))
            return memory and self._origin(memory, call.name, definition, size, calls)
        value = assigned_value(definition, variable)
        return self.of(value, calls) if value else None

    def _parameter(self, parameter: Binding, use: Node, calls: Calls) -> Origin | None:
        # Another argument may say which side the pointer is on, as in `if (on_gpu)`.
        function = parameter.scope
        if not calls and (any(c.kind != "loop" for c in iter_controls(use)) or may_skip(function, use)):
            return None
        passed = [passed_for(parameter, call) for call in calls[-1:] or self._calls_of(function)]
        origins = {self.of(argument, calls[:-1]) if argument else None for argument in passed}
        return origins.pop() if len(origins) == 1 else None

    def _calls_of(self, function: Node) -> list[Node]:
        """Empty if it has overloads, or is used in any other way."""
        name = text_of(declared_name(function.child_by_field_name("declarator")))
        if sum(binding.owner.type == "function_definition" for binding in self.scopes.bindings(name)) != 1:
            return []
        uses = [mention for mention in self.scopes.mentions(name) if not binding_at(mention)]
        calls = [next((o for o in iter_ancestors(use) if o.type == "call_expression"), use) for use in uses]
        count = len(self.scopes.bindings(name)[0].parameters or ())
        return calls if all(callee_of(c) == name and len(arguments_of(c)) == count for c in calls) else []

    def _call(self, call: Node, calls: Calls) -> Origin | None:
        name, arguments = library_callee(call, self.scopes), arguments_of(call)
        if name in ("malloc", "calloc"):
            size = " * ".join(f"({text_of(each)})" for each in arguments) if name == "calloc" else text_of(arguments[0])
            return self._origin("pageable", name, call, size, calls)
        if name == "thrust::raw_pointer_cast" and arguments:
            return self.of(arguments[0], calls)
        member = call.child_by_field_name("function")
        if member and member.type == "field_expression" and text_of(member.child_by_field_name("field")) == "data":
            return self._container(member.child_by_field_name("argument"))
        return self._returned(call, calls)

    def _returned(self, call: Node, calls: Calls) -> Origin | None:
        """By a function of the user's that has one `return`, no namesake, and no class that could override it."""
        callee = call.child_by_field_name("function")
        function = callee and variable_of(callee, self.scopes)
        if not function or function.owner.type != "function_definition":
            return None
        if len(self.scopes.bindings(text_of(callee))) > 1 or function.scope.type == "field_declaration_list":
            return None
        returns = [node for node in iter_descendants(function.owner) if node.type == "return_statement"]
        is_one = len(returns) == 1 and returns[0].function == function.owner and returns[0].named_children
        return self.of(returns[0].named_children[0], (*calls, call)) if is_one else None

    def _new(self, node: Node) -> Origin | None:
        """A class can have an `operator new` of its own, which is how managed objects are made."""
        type_text, extent = text_of(node.child_by_field_name("type")), node.child_by_field_name("declarator")
        if node.child_by_field_name("placement") or any(map(self.scopes.mentions, ("operatornew", "operatornew[]"))):
            return None
        if not self._is_plain(type_text, node) or "*" in self.scopes.syntax.written(node).partition("[")[0]:
            return None
        extents = re.sub(r"^\[(.*)\]$", r" * (\1)", text_of(extent))
        return self._origin("pageable", "new", node, f"sizeof({type_text}){extents}")

    def _is_plain(self, type_text: str, use: Node) -> bool:
        """A number, or a class of the user's with no base."""
        meant = self.scopes.look_up(type_text, use)
        if meant and meant.owner.type in CLASSES:
            return child_of_kind(meant.owner, "base_class_clause") is None
        return self.scopes.scalar(type_text, use) is not None

    def _address(self, target: Node, calls: Calls) -> Origin | None:
        if target.type == "subscript_expression":
            indices = target.child_by_field_name("indices")
            index = indices.named_children[0] if indices and indices.named_children else None
            return self._inside(target.child_by_field_name("argument"), index, calls)
        variable = variable_of(target, self.scopes)
        if variable is None or "reference" in variable.shape or variable.parameters is not None:
            return None
        is_object = variable.shape or self._is_plain(variable.type_text, variable.owner)
        return (
            self._object(variable, "array" if variable.shape[-1:] == ["array"] else "variable") if is_object else None
        )

    def _inside(self, base: Node | None, index: Node | None, calls: Calls) -> Origin | None:
        origin = self.of(base, calls) or self._container(base) if base else None
        if not origin or not base or text_of(index) == "0":
            return origin
        variable, count = variable_of(base, self.scopes), self.constants.integer(text_of(index), base, LONG)
        is_plain = variable and variable.shape == ["pointer"]
        element = self.scopes.scalar(variable.type_text, variable.owner) if variable and is_plain else None
        if not element or count is None or origin.offset is None:
            return replace(origin, offset=None)
        return replace(origin, offset=origin.offset + count * element.bits // 8)

    def _container(self, node: Node | None) -> Origin | None:
        """A second template argument is an allocator, which may give any memory."""
        variable = node and variable_of(node, self.scopes)
        match = variable and _CONTAINER.fullmatch(variable.type_text)
        if not variable or not match or len(split_commas(match["arguments"])) > 1 or self.scopes.bindings("vector"):
            return None
        if variable.shape not in ([], ["function"], ["reference"]):  # the grammar takes `v(n)` for a prototype
            return None
        return self._origin("device" if match["side"] == "device" else "pageable", "vector", variable.name, "")

    def _object(self, variable: Binding, maker: str) -> Origin | None:
        if variable.owner.type not in ("declaration", "parameter_declaration") or "extern" in variable.specifiers:
            return None
        links = [link for link in iter_declarators(variable.declarator) if link.type == "array_declarator"]
        extents = [text_of(link.child_by_field_name("size")) for link in reversed(links)]
        element = "void *" if "pointer" in variable.shape else variable.type_text
        size = "".join([f"sizeof({element})", *(f" * ({extent})" for extent in extents)]) if all(extents) else ""
        return self._origin(self._qualified_memory(variable) or "pageable", maker, variable.name, size)

    def _qualified_memory(self, variable: Binding) -> Placement | None:
        syntax = self.scopes.syntax
        words = syntax.qualifiers(syntax.start_with_attributes(variable.owner), variable.owner.end_byte)
        return next((memory for word, memory in _QUALIFIERS.items() if word in words), None)

    def _origin(self, memory: Placement, maker: str, node: Node, size: str, calls: Calls = ()) -> Origin:
        size_bytes = self.constants.integer(size, node, SIZE) if size else None
        if size and size_bytes is None and calls:
            size_bytes = to_integer(self.constants.evaluate(size, node, self.values(node, calls)), SIZE)
        return Origin(memory, maker, self.scopes.syntax.locate(node.start_byte), size_bytes, size)
