"""Reading one C++ expression, by precedence climbing.

It is read from its tokens: with no knowledge of types, the syntax tree cannot tell `(n) - 1` from a cast, or
`dim3 grid(a, b)` from a prototype.
"""

import re
from collections.abc import Mapping
from typing import Protocol

from inspector.formats.brackets import bracket_end, split_commas
from inspector.formats.scalars import BOOL, INT, SIZE, Scalar
from inspector.source import arithmetic
from inspector.source.arithmetic import PRECEDENCE, UNTYPED, Number, convert
from inspector.source.formulas import marked, named
from inspector.source.scopes import Binding, Scopes
from inspector.source.sizes import Sizes
from inspector.source.tree import Node
from inspector.source.values import Dim3, Value, construct_dim3

_TOKEN = re.compile(
    r"\s*(\.?\d(?:[eE][-+]|[\w.'])*|(?:::\s*)?[^\W\d]\w*(?:\s*::\s*\w+)*|<<|>>|[<>=!]=|&&|\|\||\+\+|--|->|\S|$)"
)
_NAME = re.compile(r"(?:::)?[^\W\d][\w:]*")
_ONE_TYPE = re.compile(r"\s*<([\w: ]+)>(?=\s*\()")
_STEADY = re.compile(r"[\w:]+(?:(?:\.|->)\w+)*(?:\.size\(\))?")  # no call, and no index that may move on
_POSTFIX = (".", "->", "[", "(")
_DEVICE_COUNTS = ("multiProcessorCount", "maxThreadsPerBlock", "maxThreadsPerMultiProcessor", "warpSize")


class OpaqueError(Exception):
    """Not even the type is known."""


class Declarations(Protocol):
    """What gives the names in an expression their values."""

    scopes: Scopes
    sizes: Sizes

    def read(self, text: str, use: Node, arguments: Mapping[str, Value]) -> Value | None: ...

    def value_at(self, binding: Binding, use: Node) -> Value | None: ...

    def open(self, number: Number, name: str) -> Number: ...

    def scalar(self, type_text: str, use: Node) -> Scalar | None: ...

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
        return arithmetic.apply_conditional(_number(condition), if_true, if_false)

    def _binary(self, lowest: int) -> Value:
        left = self._unary()
        while (level := PRECEDENCE.get(self._peek(), -1)) >= lowest:
            left = arithmetic.apply_binary(self._take(), _number(left), _number(self._binary(level + 1)))
        return left

    def _unary(self) -> Value:
        if self._peek() in ("+", "-", "!", "~"):
            return arithmetic.apply_unary(self._take(), _number(self._unary()))
        if self._peek() != "(":
            return self._members(self._primary())
        inside = self._bracketed()
        if scalar := self.declarations.scalar(inside, self.use):
            return convert(_number(self._unary()), scalar)
        value = self._part(inside)
        if isinstance(value, Number) and value.type == UNTYPED and _NAME.fullmatch(inside):  # it may be a cast
            raise OpaqueError
        return self._members(value)

    def _members(self, value: Value | None) -> Value:
        if isinstance(value, Dim3) and self._peek() == ".":
            self._take()
            value = value._asdict().get(self._take())
        if value is None:
            raise OpaqueError
        return value

    def _primary(self) -> Value | None:
        start, token = self.rest, self._take().replace(" ", "")
        if token in ("true", "false"):
            return Number(BOOL, int(token == "true"))
        if re.match(r"\.?\d", token):
            return arithmetic.parse_literal(token)
        if not _NAME.fullmatch(token):
            raise OpaqueError
        if token == "sizeof" and self._peek() == "(":
            size = self.declarations.sizes.size_of(self._bracketed(), self.use)
            return self.declarations.open(Number(SIZE, size), self._since(start))
        if token == "static_cast" and self._peek() == "<":
            token, _, self.rest = self.rest.lstrip()[1:].partition(">")
        elif token.removeprefix("std::") in ("min", "max") and (typed := _ONE_TYPE.match(self.rest)):
            self.rest = self.rest[typed.end() :]
            scalar, value = self.declarations.scalar(typed[1], self.use), self._call(token, start)
            return convert(_number(value), scalar) if scalar else None
        if self._peek() in ("(", "{"):
            return self._call(token.strip(), start)
        if token in self.arguments:
            return self.arguments[token]
        return self._variable(token, start)

    def _variable(self, name: str, start: str) -> Value | None:
        binding = self.scopes.look_up(name, self.use)
        value = self.declarations.value_at(binding, self.use) if binding else None
        if isinstance(value, Dim3) or (value and self._peek() not in _POSTFIX):
            return value
        is_object = binding is not None and not binding.shape and self._peek() not in _POSTFIX
        if is_object or self._peek() == "<":  # a class has its own operators, and `<` may follow a template's name
            raise OpaqueError
        while self._peek() in _POSTFIX:
            _ = self._bracketed() if self._peek() in "[(" else (self._take(), self._take())
        text = self._since(start)
        number = self.declarations.open(Number(self._type_of(text.removeprefix(name), binding)), text)
        return marked(number, is_passing=True) if self.arguments or not _STEADY.fullmatch(text) else number

    def _type_of(self, postfix: str, binding: Binding | None) -> Scalar:
        """`values[i]` and `values.size()` have no known value, but their types show a narrowing."""
        if binding is None:
            return UNTYPED
        is_vector = re.match(r"(?:std|thrust)::\w*vector\b", binding.type_text)
        if postfix == ".size()" and is_vector and binding.shape in ([], ["function"], ["reference"]):
            return SIZE
        is_element = postfix.startswith("[") and bracket_end(postfix, 0) == len(postfix)
        if is_element and binding.shape in (["array"], ["pointer"]):
            return self.declarations.scalar(binding.type_text, binding.owner) or UNTYPED
        if binding.type_text == "cudaDeviceProp" and postfix.endswith(_DEVICE_COUNTS):
            return INT
        members = self.scopes.bindings(postfix.replace("->", ".").rpartition(".")[2])
        types = {self.scopes.scalar(m.type_text, m.owner) if not m.shape else None for m in members if not m.is_local}
        is_own_type = bool(self.scopes.bindings(binding.type_text)) and len(re.findall(r"\.|->", postfix)) == 1
        return (is_own_type and len(types) == 1 and types.pop()) or UNTYPED

    def _call(self, name: str, start: str) -> Value:
        values = list(map(self._part, split_commas(self._bracketed())))
        if self.scopes.is_dim3(name):
            return construct_dim3(values)
        if scalar := self.declarations.scalar(name, self.use):
            return convert(values[0], scalar) if len(values) == 1 and isinstance(values[0], Number) else Number(scalar)
        value = self.declarations.call(name, values, self.use) or Number(UNTYPED)
        if isinstance(value, Number) and value.value is None and value.formula is None and not self.arguments:
            return marked(named(value, self._since(start)), is_passing=True)  # another call may give another result
        return value

    def _since(self, start: str) -> str:
        """What has been read since `start` was left."""
        return start[: len(start) - len(self.rest)].strip()

    def _part(self, text: str) -> Value | None:
        return self.declarations.read(text, self.use, self.arguments)


def _number(value: Value) -> Number:
    if isinstance(value, Dim3):
        raise OpaqueError
    return value
