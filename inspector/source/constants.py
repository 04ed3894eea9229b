"""The type and value of a C++ expression, as far as the user's declarations settle them."""

import re
from collections.abc import Mapping
from copy import copy

from inspector.formats.brackets import split_commas
from inspector.formats.scalars import INT, SIZE, Scalar
from inspector.source.arithmetic import UNTYPED, Number, convert
from inspector.source.assignments import Assignments
from inspector.source.expressions import ExpressionReader, OpaqueError
from inspector.source.formulas import assumed_value, marked, named
from inspector.source.mutation import Mutations
from inspector.source.scopes import Binding, Scopes
from inspector.source.sizes import Sizes
from inspector.source.syntax import declared_name, text_of
from inspector.source.tree import Node
from inspector.source.values import UNKNOWN_DIM3, Dim3, Value, construct_dim3, library_call, to_integer

_DEEPEST = 24  # definitions that rest on each other
_MOST_STEPS = 20_000  # for one expression: calls can nest to any cost
_LIBRARY_OVERLOADS = ("min", "max", "abs", "ceil", "floor", "round", "div", "log2", "pow", "sqrt")


class Constants:
    def __init__(self, scopes: Scopes, assumed: Mapping[str, float] | None = None) -> None:
        """`assumed` has values for the names that the declarations leave open."""
        self.scopes, self.assumed = scopes, assumed or {}
        self.used: set[str] = set()  # the assumed names that were asked for
        self.mutations = Mutations(self.scopes)
        self._assignments = {member: Assignments(self.mutations, member) for member in ("", *Dim3._fields)}
        self._counted: dict[Node, tuple[Node | None, int]] = {}
        self._for_any_call = self
        self._start({})

    def within(self, given: Mapping[Binding, Value | str]) -> "Constants":
        """For one call or one instantiation. `given` has values for parameters, and types for a template's."""
        inner = copy(self)
        inner._start({**self._given, **given})
        return inner

    def _start(self, given: Mapping[Binding, Value | str]) -> None:
        self._given = given
        self._values: dict[Binding | Node, Value | None] = {}
        self._depth = self._steps = 0
        self.sizes = Sizes(self.scopes, self._real_type, lambda bound: self.integer(text_of(bound), bound, SIZE))

    def evaluate(self, text: str, use: Node, arguments: Mapping[str, Value] | None = None) -> Value | None:
        """`text` as it would be understood at `use`. None where not even its type is known."""
        value = self.read(text, use, arguments)
        return None if isinstance(value, Number) and value.type == UNTYPED and value.value is None else value

    def read(self, text: str, use: Node, arguments: Mapping[str, Value] | None = None) -> Value | None:
        """The same, but what has no known type is taken for a number, so that it can stand in a formula."""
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
        items = split_commas(text[1:-1]) if text.startswith("{") else [text]
        return construct_dim3([self.read(item, use) for item in items])

    def scalar(self, type_text: str, use: Node) -> Scalar | None:
        return self.scopes.scalar(self._real_type(type_text, use), use)

    def open(self, number: Number, name: str, operator: str = "name") -> Number:
        """A number under its name, with the assumed value if it has none."""
        value = self.assumed.get(name.replace(" ", "")) if number.value is None else None
        if value is None:
            return named(number, name, operator)
        self.used.add(name.replace(" ", ""))
        return convert(assumed_value(name, value), number.type)

    def value_at(self, binding: Binding, use: Node) -> Value | None:
        first = self._first_value(binding)
        if first is None or binding.owner.type == "enumerator" or self._is_fixed(binding):
            return first
        if isinstance(first, Number):
            return self._current(binding, "", first, use)
        return Dim3(*(self._current(binding, member, size, use) for member, size in first._asdict().items()))

    def _real_type(self, type_text: str, use: Node) -> str:
        parameter = self.scopes.look_up(type_text, use) if self._given else None
        given = parameter and self._given.get(parameter)
        return given if isinstance(given, str) else type_text

    def _is_fixed(self, binding: Binding) -> bool:
        return binding.scope.type == "template_declaration" or not self.mutations.can_change(binding)

    def _first_value(self, binding: Binding) -> Value | None:
        if (
            binding.is_local
            and "static" in binding.specifiers
            and "constexpr" not in binding.specifiers
            and self._given
        ):
            return self._for_any_call._first_value(binding)  # only the first call sets it
        if binding not in self._values:
            self._values[binding] = None  # for `int n = n;`
            is_enumerator = binding.owner.type == "enumerator"
            value = self._enumerator(binding.owner) if is_enumerator else self._variable(binding)
            operator = "parameter" if binding.owner.type.endswith("parameter_declaration") else "name"
            self._values[binding] = value and self._under_name(value, text_of(binding.name), operator)
        return self._values[binding]

    def _under_name(self, value: Value, name: str, operator: str) -> Value:
        if isinstance(value, Number):
            return self.open(value, name, operator)
        return Dim3(*(self.open(size, f"{name}.{member}", operator) for member, size in value._asdict().items()))

    def _current(self, variable: Binding, member: str, first: Number, use: Node) -> Number:
        """Of a variable that can change, or of one of its members."""
        assignments, name = self._assignments[member], ".".join(filter(None, (text_of(variable.name), member)))
        definition = assignments.reaching(variable, use)
        if definition is None:
            number = marked(self.open(Number(first.type), name), likely=first.value)
        elif definition == variable.name:
            number = first
        else:
            value = self._assigned(definition)
            if member and _sets_whole(definition):
                value = getattr(construct_dim3([value]), member)
            number = self.open(convert(value, first.type) if isinstance(value, Number) else Number(first.type), name)
        return marked(number, is_passing=True) if assignments.changes_after(variable, use) else number

    def _assigned(self, assignment: Node) -> Value | None:
        if assignment not in self._values:
            left, symbol, right = (text_of(assignment.child_by_field_name(f)) for f in ("left", "operator", "right"))
            right = f"dim3{right}" if right.startswith("{") else right
            self._values[assignment] = self.read(
                right if symbol == "=" else f"{left} {symbol[:-1]} ({right})", assignment
            )
        return self._values[assignment]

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
        items, given = initializers(binding), self._given.get(binding)
        values = [self.read(item, binding.name) for item in items or ()]
        if given and not isinstance(given, str):
            values = [given]
        if binding.type_text == "auto":
            return values[0] if len(values) == 1 and "= {" not in text_of(binding.declarator) else None
        if self.scopes.is_dim3(binding.type_text):
            is_default = binding.owner.type == "declaration" and "extern" not in binding.specifiers
            return construct_dim3(values) if values or is_default else UNKNOWN_DIM3
        scalar = self.scalar(binding.type_text, binding.owner)
        if scalar and len(values) == 1 and isinstance(values[0], Number):
            return convert(values[0], scalar)
        return Number(scalar) if scalar else None

    def call(self, name: str, values: list[Value | None], use: Node) -> Value | None:
        """A function of the user's that is one `return`, or one of a few of the library's."""
        if not self.scopes.bindings(name.rpartition("::")[2]):
            return library_call(name.removeprefix("std").removeprefix("::"), values)
        function = self.scopes.look_up(name, use)
        if function is None or function.shape != ["function"] or function.scope.type == "field_declaration_list":
            return None
        result = self.scopes.scalar(function.type_text, function.owner)
        arguments = self._arguments(function, values, exact=name in _LIBRARY_OVERLOADS)
        if arguments is None or len(self.scopes.bindings(text_of(function.name))) > 1:
            return None
        deduced = (
            a.type
            for p, a in zip(function.parameters or (), arguments.values(), strict=True)
            if _type_text(p) == function.type_text
        )
        result = result or next(deduced, None)
        if result is None:
            return None
        body = function.owner.child_by_field_name("body")
        statements = body.named_children if body else []
        if [statement.type for statement in statements] != ["return_statement"]:
            return Number(result)
        value = self.read(text_of(statements[0])[len("return") : -1], statements[0], arguments)
        return convert(value, result) if isinstance(value, Number) else Number(result)

    def _arguments(self, function: Binding, values: list[Value | None], *, exact: bool) -> dict[str, Number] | None:
        """By name. Where a library's overload might fit better, they have to be of the `exact` types."""
        parameters = function.parameters or []
        if len(parameters) != len(values):
            return None
        arguments: dict[str, Number] = {}
        for parameter, value in zip(parameters, values, strict=True):
            declarator = parameter.child_by_field_name("declarator")
            if not declarator or declarator != declared_name(declarator) or not isinstance(value, Number):
                return None
            meant = self.scopes.look_up(_type_text(parameter), parameter)
            is_deduced = meant is not None and meant.scope == function.owner.parent and meant.is_local
            scalar = value.type if is_deduced else self.scopes.scalar(_type_text(parameter), parameter)
            if not scalar or (exact and scalar != value.type):
                return None
            arguments[text_of(declarator)] = convert(value, scalar)
        return arguments


def _type_text(declaration: Node) -> str:
    return text_of(declaration.child_by_field_name("type"))


def _sets_whole(assignment: Node) -> bool:
    left = assignment.child_by_field_name("left")
    return left is not None and left.type != "field_expression"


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
