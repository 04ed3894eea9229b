"""Reading one C++ expression, by precedence climbing.

It is read from its tokens: with no knowledge of types, the syntax tree cannot tell `(n) - 1` from a cast, or
`dim3 grid(a, b)` from a prototype.
"""

import re
from collections.abc import Mapping
from typing import Protocol

from inspector.cxx import arithmetic
from inspector.cxx.arithmetic import BOOL, SIZE, UNSIGNED, Number, convert
from inspector.cxx.scopes import Binding, Scopes
from inspector.cxx.tree import Node
from inspector.cxx.values import Dim3, Value, construct_dim3, library_size
from inspector.formats.brackets import bracket_end, split_commas

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_TOKEN = re.compile(
    r"\s*(\.?\d(?:[eE][-+]|[\w.'])*|(?:::\s*)?[^\W\d]\w*(?:\s*::\s*\w+)*|<<|>>|[<>=!]=|&&|\|\||\+\+|--|->|\S|$)"
)
_POINTER_BYTES = 8


class OpaqueError(Exception):
    """Not even the type is known."""


class Declarations(Protocol):
    """What gives the names in an expression their values."""

    scopes: Scopes

    def evaluate(self, text: str, use: Node, arguments: Mapping[str, Value]) -> Value | None: ...

    def value_of(self, binding: Binding) -> Value | None: ...

    def call(self, name: str, values: list[Value | None], use: Node) -> Value | None: ...


class ExpressionReader:
    def __init__(self, declarations: Declarations, text: str, use: Node, arguments: Mapping[str, Value]) -> None:
        self.declarations, self.scopes = declarations, declarations.scopes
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
            raise OpaqueError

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
            raise OpaqueError
        return value

    def _primary(self) -> Value | None:
        token = self._take().replace(" ", "")
        if token in ("true", "false"):
            return Number(BOOL, int(token == "true"))
        if re.match(r"\.?\d", token):
            return arithmetic.parse_literal(token)
        if token == "sizeof" and self._peek() == "(":
            return Number(SIZE, self._size_of(self._bracketed()))
        if token == "static_cast" and self._peek() == "<":
            token, _, self.rest = self.rest.lstrip()[1:].partition(">")
        if self._peek() in ("(", "{"):
            return self._call(token.strip())
        if token in self.arguments:
            return self.arguments[token]
        binding = self.scopes.look_up(token, self.use)
        return (self._element(binding) or self.declarations.value_of(binding)) if binding else None

    def _element(self, binding: Binding) -> Value | None:
        """`values[i]` and `values.size()` have no known value, but their types show a narrowing."""
        size = re.match(r"\s*\.\s*size\s*\(\s*\)", self.rest)
        is_vector = re.match(r"(?:std|thrust)::\w*vector\b", binding.type_text)
        if size and is_vector and binding.shape in ([], ["function"], ["reference"]):
            self.rest = self.rest[size.end() :]
            return Number(SIZE)
        if self._peek() == "[" and binding.shape in (["array"], ["pointer"]):
            self._bracketed()
            scalar = self.scopes.scalar(binding.type_text, binding.owner)
            if scalar is None:
                raise OpaqueError
            return Number(scalar)
        return None

    def _size_of(self, text: str) -> int | None:
        name = re.sub(r"\bconst\b", "", text).strip()
        if name.endswith("*"):
            return _POINTER_BYTES
        if scalar := self.scopes.scalar(name, self.use):
            return scalar.bits // 8
        return None if self.scopes.bindings(name) else library_size(name)

    def _call(self, name: str) -> Value | None:
        values = list(map(self._part, split_commas(self._bracketed())))
        if self.scopes.is_dim3(name):
            return construct_dim3(values)
        if scalar := self.scopes.scalar(name, self.use):
            return convert(values[0], scalar) if len(values) == 1 and isinstance(values[0], Number) else Number(scalar)
        return self.declarations.call(name, values, self.use)

    def _part(self, text: str) -> Value | None:
        return self.declarations.evaluate(text, self.use, self.arguments)


def _number(value: Value) -> Number:
    if isinstance(value, Dim3):
        raise OpaqueError
    return value
