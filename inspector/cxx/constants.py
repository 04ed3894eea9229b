"""The type and value of a C++ expression, as far as the user's declarations settle them."""

import re
from collections.abc import Mapping

from inspector.cxx.arithmetic import INT, Number, Scalar, convert
from inspector.cxx.expressions import ExpressionReader, OpaqueError
from inspector.cxx.mutation import Mutations
from inspector.cxx.scopes import Binding, Scopes
from inspector.cxx.syntax import declared_name, text_of
from inspector.cxx.tree import Node
from inspector.cxx.values import UNKNOWN_DIM3, Dim3, Value, construct_dim3, library_call, to_integer
from inspector.formats.brackets import split_commas

_DEEPEST = 24  # definitions that rest on each other
_MOST_STEPS = 20_000  # for one expression: calls can nest to any cost
_LIBRARY_OVERLOADS = ("min", "max", "abs", "ceil", "floor", "round", "div", "log2", "pow", "sqrt")


class Constants:
    def __init__(self, scopes: Scopes, assumed: Mapping[str, int | float] | None = None) -> None:
        """`assumed` has values for variables that the declarations leave open."""
        self.assumed = assumed or {}
        self.scopes = scopes
        self.mutations = Mutations(self.scopes)
        self._values: dict[Binding, Value | None] = {}
        self._counted: dict[Node, tuple[Node | None, int]] = {}
        self._depth = self._steps = 0

    def evaluate(self, text: str, use: Node, arguments: Mapping[str, Value] | None = None) -> Value | None:
        """`text` as it would be understood at `use`. None where not even its type is known."""
        self._steps = self._steps + 1 if self._depth else 0
        function = use.function
        # After a syntax error, a declaration that hides another may have been missed.
        is_misread = function is not None and function.has_error and re.search(r"\b[^\W\d]", text.replace("dim3", ""))
        if self._depth > _DEEPEST or self._steps > _MOST_STEPS or is_misread:
            return None
        self._depth += 1
        try:
            return ExpressionReader(self, text, use, arguments or {}).whole()
        except (OpaqueError, RecursionError):
            return None
        finally:
            self._depth -= 1

    def integer(self, text: str, use: Node, to: Scalar) -> int | None:
        return to_integer(self.evaluate(text, use), to)

    def dim3(self, text: str, use: Node) -> Dim3:
        if text.startswith("{"):
            return construct_dim3([self.evaluate(item, use) for item in split_commas(text[1:-1])])
        return construct_dim3([self.evaluate(text, use)])

    def value_of(self, binding: Binding) -> Value | None:
        if binding not in self._values:
            self._values[binding] = None  # for `int n = n;`
            is_enumerator = binding.owner.type == "enumerator"
            self._values[binding] = self._enumerator(binding.owner) if is_enumerator else self._variable(binding)
        return self._values[binding]

    def _enumerator(self, enumerator: Node) -> Value | None:
        enum = enumerator.parent and enumerator.parent.parent
        if enumerator.parent is None or enum is None or enum.child_by_field_name("base"):
            return None
        if enumerator not in self._counted:
            self._counted |= _count_enumerators(enumerator.parent)
        value, steps = self._counted[enumerator]
        start = self.evaluate(text_of(value), value) if value else Number(INT, 0)
        if isinstance(start, Number) and isinstance(start.value, int) and INT.holds(start.value + steps):
            return Number(INT, start.value + steps)
        return None

    def _variable(self, binding: Binding) -> Value | None:
        is_misread_constructor = binding.shape == ["function"] and binding.scope.type == "compound_statement"
        is_variable = binding.owner.type.endswith("declaration") and binding.owner.type != "alias_declaration"
        is_template = binding.owner.parent is not None and binding.owner.parent.type == "template_declaration"
        if not is_variable or is_template or (binding.shape and not is_misread_constructor):
            return None
        items = initializers(binding)
        values = [self.evaluate(item, binding.name) for item in items or ()]
        is_fixed = items is not None and not self.mutations.can_change(binding)
        if binding.type_text == "auto":
            value = values[0] if len(values) == 1 and "= {" not in text_of(binding.declarator) else None
            if is_fixed:
                return value
            return Number(value.type) if isinstance(value, Number) else None
        if self.scopes.is_dim3(binding.type_text):
            return construct_dim3(values) if is_fixed else UNKNOWN_DIM3
        scalar = self.scopes.scalar(binding.type_text, binding.owner)
        if scalar and is_fixed and len(values) == 1 and isinstance(values[0], Number):
            return convert(values[0], scalar)
        return convert(Number(scalar, self.assumed.get(text_of(binding.name))), scalar) if scalar else None

    def call(self, name: str, values: list[Value | None], use: Node) -> Value | None:
        """A function of the user's that is one `return`, or one of a few of the library's."""
        if not self.scopes.bindings(name.rpartition("::")[2]):
            return library_call(name.removeprefix("std").removeprefix("::"), values)
        function = self.scopes.look_up(name, use)
        if function is None or function.shape != ["function"] or function.scope.type == "field_declaration_list":
            return None
        result = self.scopes.scalar(function.type_text, function.owner)
        arguments = self._arguments(function, values, exact=name in _LIBRARY_OVERLOADS)
        if result is None or arguments is None or len(self.scopes.bindings(text_of(function.name))) > 1:
            return None
        body = function.owner.child_by_field_name("body")
        statements = body.named_children if body else []
        if [statement.type for statement in statements] != ["return_statement"]:
            return Number(result)
        value = self.evaluate(text_of(statements[0])[len("return") : -1], statements[0], arguments)
        return convert(value, result) if isinstance(value, Number) else Number(result)

    def _arguments(self, function: Binding, values: list[Value | None], *, exact: bool) -> dict[str, Value] | None:
        """By name. Where a library's overload might fit better, they have to be of the `exact` types."""
        parameters = function.parameters or []
        if len(parameters) != len(values):
            return None
        arguments: dict[str, Value] = {}
        for parameter, value in zip(parameters, values, strict=True):
            declarator = parameter.child_by_field_name("declarator")
            scalar = self.scopes.scalar(text_of(parameter.child_by_field_name("type")), parameter)
            if not scalar or declarator != declared_name(declarator) or not isinstance(value, Number):
                return None
            if exact and scalar != value.type:
                return None
            arguments[text_of(declarator)] = convert(value, scalar)
        return arguments


def _count_enumerators(enumerators: Node) -> dict[Node, tuple[Node | None, int]]:
    """For each, the last value that was written out, and how many enumerators have come since."""
    counted: dict[Node, tuple[Node | None, int]] = {}
    last, steps = None, -1
    for enumerator in enumerators.named_children:
        value = enumerator.child_by_field_name("value")
        last, steps = counted[enumerator] = (value, 0) if value else (last, steps + 1)
    return counted


def initializers(binding: Binding) -> list[str] | None:
    """The expressions that a variable is made from. None where that can differ from one object or call to the next."""
    declarator, owner = binding.declarator, binding.owner
    if owner.type == "field_declaration" and "static" in binding.specifiers:
        is_alone = len(owner.children_by_field_name("declarator")) == 1
        value = owner.child_by_field_name("default_value") if is_alone else None
    elif owner.type == "declaration":
        value = declarator.child_by_field_name("value") or declarator.child_by_field_name("parameters")
    else:
        return None
    if value is None:
        return None
    is_list = value.type in ("argument_list", "initializer_list", "parameter_list")
    return split_commas(text_of(value)[1:-1]) if is_list else [text_of(value)]
