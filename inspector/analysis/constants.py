"""The type and value of a C++ expression, as far as the source alone settles them.

Expressions are read from their tokens: with no knowledge of types, the syntax tree cannot tell `(n) - 1` from a
cast, or `dim3 grid(a, b)` from a prototype.
"""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from tree_sitter import Node

from inspector.analysis.mutation import Mutations
from inspector.analysis.scopes import Binding, Scopes, outermost_function
from inspector.formats.brackets import bracket_end, split_commas
from inspector.formats.cxx import Syntax, declared_name, text_of
from inspector.reference import arithmetic
from inspector.reference.arithmetic import BOOL, DOUBLE, INT, SIZE, UNSIGNED, Number, Scalar, convert

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_TOKEN = re.compile(
    r"\s*(\.?\d(?:[eE][-+]|[\w.'])*|(?:::\s*)?[^\W\d]\w*(?:\s*::\s*\w+)*|<<|>>|[<>=!]=|&&|\|\||\+\+|--|->|\S|$)"
)
_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])")
_LIBRARY_BYTES = {"half": 2, "__half": 2, "__nv_bfloat16": 2, "half2": 4, "__half2": 4, "__nv_bfloat162": 4}
_DEEPEST = 24  # definitions that rest on each other
_MOST_STEPS = 20_000  # for one expression: calls can nest to any cost


class Dim3(NamedTuple):
    x: int | None
    y: int | None = 1
    z: int | None = 1


Value = Number | Dim3
_UNKNOWN_DIM3 = Dim3(None, None, None)


class _OpaqueError(Exception):
    """Not even the type is known."""


class Constants:
    def __init__(self, syntax: Syntax) -> None:
        self.scopes = Scopes(syntax)
        self.mutations = Mutations(self.scopes)
        self._values: dict[Binding, Value | None] = {}
        self._depth = self._steps = 0

    def evaluate(self, text: str, use: Node, arguments: Mapping[str, Value] | None = None) -> Value | None:
        """`text` as it would be understood at `use`. None where not even its type is known."""
        self._steps = self._steps + 1 if self._depth else 0
        function = outermost_function(use)
        # After a syntax error, a declaration that hides another may have been missed.
        is_misread = function is not None and function.has_error and re.search(r"\b[^\W\d]", text.replace("dim3", ""))
        if self._depth > _DEEPEST or self._steps > _MOST_STEPS or is_misread:
            return None
        self._depth += 1
        try:
            return _Reader(self, text, use, arguments or {}).whole()
        except (_OpaqueError, RecursionError):
            return None
        finally:
            self._depth -= 1

    def integer(self, text: str, use: Node, to: Scalar) -> int | None:
        return _integer(self.evaluate(text, use), to)

    def dim3(self, text: str, use: Node) -> Dim3:
        if text.startswith("{"):
            return _construct_dim3([self.evaluate(item, use) for item in split_commas(text[1:-1])])
        return _construct_dim3([self.evaluate(text, use)])

    def value_of(self, binding: Binding) -> Value | None:
        if binding not in self._values:
            self._values[binding] = None  # for `int n = n;`
            is_enumerator = binding.owner.type == "enumerator"
            self._values[binding] = self._enumerator(binding.owner) if is_enumerator else self._variable(binding)
        return self._values[binding]

    def _enumerator(self, enumerator: Node) -> Value | None:
        enum = enumerator.parent and enumerator.parent.parent
        if enum is None or enum.child_by_field_name("base"):
            return None
        steps, node = 0, enumerator
        while not (value := node.child_by_field_name("value")) and node.prev_named_sibling:
            steps, node = steps + 1, node.prev_named_sibling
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
            return value if is_fixed or value is None else Number(value.type) if isinstance(value, Number) else None
        if self.scopes.is_dim3(binding.type_text):
            return _construct_dim3(values) if is_fixed else _UNKNOWN_DIM3
        scalar = self.scopes.scalar(binding.type_text, binding.owner)
        if scalar and is_fixed and len(values) == 1 and isinstance(values[0], Number):
            return convert(values[0], scalar)
        return Number(scalar) if scalar else None

    def call(self, name: str, values: list[Value | None], use: Node) -> Value | None:
        """A function of the user's that is one `return`, or one of a few of the library's."""
        if not self.scopes.bindings(name.rpartition("::")[2]):
            return _library_call(name.removeprefix("std").removeprefix("::"), values)
        function = self.scopes.look_up(name, use)
        if function is None or function.shape != ["function"] or function.scope.type == "field_declaration_list":
            return None
        result = self.scopes.scalar(function.type_text, function.owner)
        parameters, body = function.parameters or [], function.owner.child_by_field_name("body")
        # An overload in a library's header might fit better, unless the arguments are exactly of these types.
        may_be_overloaded = name in ("min", "max", "abs", "ceil", "floor", "round", "div", "log2", "pow", "sqrt")
        if result is None or len(parameters) != len(values) or len(self.scopes.bindings(text_of(function.name))) > 1:
            return None
        arguments: dict[str, Value] = {}
        for parameter, value in zip(parameters, values, strict=True):
            declarator = parameter.child_by_field_name("declarator")
            scalar = self.scopes.scalar(text_of(parameter.child_by_field_name("type")), parameter)
            if not scalar or declarator != declared_name(declarator) or not isinstance(value, Number):
                return None
            if may_be_overloaded and scalar != value.type:
                return None
            arguments[text_of(declarator)] = convert(value, scalar)
        statements = body.named_children if body else []
        if [statement.type for statement in statements] != ["return_statement"]:
            return Number(result)
        value = self.evaluate(text_of(statements[0])[len("return") : -1], statements[0], arguments)
        return convert(value, result) if isinstance(value, Number) else Number(result)

    def size_of(self, text: str, use: Node) -> int | None:
        name = re.sub(r"\bconst\b", "", text).strip()
        if name.endswith("*"):
            return 8
        if not self.scopes.bindings(name):
            if vector := _VECTOR.fullmatch(name):
                element = arithmetic.scalar_named(vector[1].replace("longlong", "long"))
                return element and element.bits // 8 * int(vector[2])
            if name in _LIBRARY_BYTES:
                return _LIBRARY_BYTES[name]
        scalar = self.scopes.scalar(name, use)
        return scalar and scalar.bits // 8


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


def _integer(value: Value | None, to: Scalar) -> int | None:
    converted = convert(value, to).value if isinstance(value, Number) else None
    return None if converted is None else int(converted)


def _construct_dim3(values: list[Value | None]) -> Dim3:
    if len(values) == 1 and not isinstance(values[0], Number):
        return values[0] or _UNKNOWN_DIM3  # one argument of an unknown type may be a whole dim3
    if len(values) > 3:
        return _UNKNOWN_DIM3
    return Dim3(*(_integer(value, UNSIGNED) for value in values)) if values else Dim3(1)


def _library_call(name: str, values: list[Value | None]) -> Value | None:
    numbers = [value for value in values if isinstance(value, Number)]
    if name in ("min", "max") and len(numbers) == len(values) == 2:
        common = arithmetic.common_type(numbers[0].type, numbers[1].type)
        a, b = (convert(number, common).value for number in numbers)
        return Number(common, None if a is None or b is None else min(a, b) if name == "min" else max(a, b))
    if name in ("ceil", "ceilf", "floor", "floorf") and len(numbers) == len(values) == 1:
        number = numbers[0]
        number = convert(
            number, arithmetic.FLOAT if name.endswith("f") else number.type if number.type.is_float else DOUBLE
        )
        rounding = math.ceil if name.startswith("ceil") else math.floor
        return Number(number.type, None if number.value is None else float(rounding(number.value)))
    return None


class _Reader:
    """Precedence climbing over one expression."""

    def __init__(self, constants: Constants, text: str, use: Node, arguments: Mapping[str, Value]) -> None:
        self.constants, self.scopes = constants, constants.scopes
        self.rest, self.use, self.arguments = text, use, arguments

    def whole(self) -> Value:
        value = self._conditional()
        self._expect("")
        return value

    def _peek(self) -> str:
        match = _TOKEN.match(self.rest)
        return match[1] if match else ""

    def _take(self) -> str:
        token = self._peek()
        self.rest = self.rest.lstrip()[len(token) :]
        return token

    def _expect(self, token: str) -> None:
        if self._take() != token:
            raise _OpaqueError

    def _bracketed(self) -> str:
        text = self.rest.lstrip()
        end = bracket_end(text, 0)
        self.rest = text[end:]
        return text[1 : end - 1].strip()

    def _conditional(self) -> Value:
        condition = self._binary(0)
        if self._peek() != "?":
            return condition
        self._take()
        if_true = _number(self._conditional())
        self._expect(":")
        if_false = _number(self._conditional())
        common = if_true.type if if_true.type == if_false.type else arithmetic.common_type(if_true.type, if_false.type)
        truth = _number(condition).value
        return Number(common) if truth is None else convert(if_true if truth else if_false, common)

    def _binary(self, lowest: int) -> Value:
        left = self._unary()
        while (level := _PRECEDENCE.get(self._peek(), -1)) >= lowest:
            left = arithmetic.apply_binary(self._take(), _number(left), _number(self._binary(level + 1)))
        return left

    def _unary(self) -> Value:
        if self._peek() in ("+", "-", "!", "~"):
            return arithmetic.apply_unary(self._take(), _number(self._unary()))
        if self._peek() != "(":
            return self._members(self._primary())
        inside = self._bracketed()
        if scalar := self.scopes.scalar(inside, self.use):
            return convert(_number(self._unary()), scalar)
        return self._members(self._part(inside))

    def _members(self, value: Value | None) -> Value:
        if isinstance(value, Dim3) and self._peek() == ".":
            self._take()
            return Number(UNSIGNED, value._asdict().get(self._take()))
        if value is None:
            raise _OpaqueError
        return value

    def _primary(self) -> Value | None:
        token = self._take().replace(" ", "")
        if token in ("true", "false"):
            return Number(BOOL, int(token == "true"))
        if re.match(r"\.?\d", token):
            return arithmetic.parse_literal(token)
        if token == "sizeof" and self._peek() == "(":
            return Number(SIZE, self.constants.size_of(self._bracketed(), self.use))
        if token == "static_cast" and self._peek() == "<":
            token, _, self.rest = self.rest.lstrip()[1:].partition(">")
        if self._peek() in ("(", "{"):
            return self._call(token.strip())
        if token in self.arguments:
            return self.arguments[token]
        binding = self.scopes.look_up(token, self.use)
        return (self._element(binding) or self.constants.value_of(binding)) if binding else None

    def _element(self, binding: Binding) -> Value | None:
        """`values[i]` and `values.size()` have no known value, but their types show a narrowing."""
        size = re.match(r"\s*\.\s*size\s*\(\s*\)", self.rest)
        if (
            size
            and binding.shape in ([], ["function"], ["reference"])
            and re.match(r"(?:std|thrust)::\w*vector\b", binding.type_text)
        ):
            self.rest = self.rest[size.end() :]
            return Number(SIZE)
        if self._peek() == "[" and binding.shape in (["array"], ["pointer"]):
            self._bracketed()
            scalar = self.scopes.scalar(binding.type_text, binding.owner)
            return Number(scalar) if scalar else self._members(None)
        return None

    def _call(self, name: str) -> Value | None:
        values = list(map(self._part, split_commas(self._bracketed())))
        if self.scopes.is_dim3(name):
            return _construct_dim3(values)
        if scalar := self.scopes.scalar(name, self.use):
            return convert(values[0], scalar) if len(values) == 1 and isinstance(values[0], Number) else Number(scalar)
        return self.constants.call(name, values, self.use)

    def _part(self, text: str) -> Value | None:
        return self.constants.evaluate(text, self.use, self.arguments)


def _number(value: Value) -> Number:
    if isinstance(value, Dim3):
        raise _OpaqueError
    return value
