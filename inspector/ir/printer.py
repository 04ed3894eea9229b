"""Writes a simplified expression as C++.

Values in the IR are untyped bits, while names in the source have types. The text has a cast wherever C++ would
otherwise compute another value. As in C++, signed arithmetic is assumed not to overflow.
"""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from inspector.ir.expr import Conversion, Expr, Flushing, Op, Rounding, float_constant, number_of
from inspector.ir.ranges import is_nonnegative, terms_range
from inspector.ir.simplify import is_negation
from inspector.ir.sums import Terms, add_terms, terms_of
from inspector.ir.types import Type, integer_type

NameOf = Callable[[Expr], str | None]

_TYPE_NAMES = {
    Type.S8: "signed char",
    Type.U8: "unsigned char",
    Type.S16: "short",
    Type.U16: "unsigned short",
    Type.S32: "int",
    Type.U32: "unsigned",
    Type.S64: "long",
    Type.U64: "size_t",
    Type.F32: "float",
    Type.F64: "double",
}
_BUILTINS = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
_BITWISE = {Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_ARITHMETIC = {Op.DIV: "/", Op.REM: "%", Op.FADD: "+", Op.FSUB: "-", Op.FMUL: "*", Op.FDIV: "/"}
_FLOAT_FUNCTIONS = {Op.FSQRT: "sqrt", Op.FABS: "fabs", Op.FMIN: "fmin", Op.FMAX: "fmax"}
_ROUNDING_FUNCTIONS: dict[object, str] = {
    Rounding.UP: "ceil",
    Rounding.DOWN: "floor",
    Rounding.ZERO: "trunc",
    Rounding.NEAREST: "rint",
}
_RELATIONS = {Op.EQ: "==", Op.LT: "<", Op.LE: "<="}
_OPPOSITE = {"==": "!=", "<": ">=", "<=": ">"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_DEFAULT_ROUNDING = (None, Rounding.NEAREST, Rounding.FUSABLE, Flushing(Rounding.NEAREST), Flushing(Rounding.FUSABLE))


class _Precedence(IntEnum):
    LOOSE = auto()  # the operators that people misread, which always get parentheses
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    UNARY = auto()
    ATOM = auto()


class _Text(NamedTuple):
    """C++ whose value equals a node's, modulo the node's width."""

    code: str
    precedence: _Precedence
    type: Type

    def within(self, precedence: int) -> str:
        return self.code if self.precedence >= precedence else f"({self.code})"


class _NoSpellingError(Exception):
    """C++ has no short and exact way to write the expression."""


def default_name(leaf: Expr) -> str | None:
    """The name of a free variable, or of a built-in such as `threadIdx.x`."""
    if leaf.op is Op.SYMBOL:
        return str(leaf.attribute)
    register, _, axis = str(leaf.attribute).partition(".")
    return f"{_BUILTINS[register]}.{axis}" if leaf.op is Op.SPECIAL and register in _BUILTINS else None


def format_expression(
    expression: Expr, result_type: Type | None = None, name_of: NameOf = default_name, limit: int = 200
) -> str | None:
    """None if a leaf has no name, an operator has no spelling, or the text is longer than `limit`.

    With a `result_type`, the text gives the right value when it is assigned to a variable of that type.
    """
    try:
        text = _Printer(name_of, limit).write(expression, result_type)
    except _NoSpellingError:
        return None
    is_reinterpreted = result_type is not None and result_type.is_float != text.type.is_float
    return None if is_reinterpreted or len(text.code) > limit else text.code


def format_float(literal: Expr) -> str:
    """The shortest decimal that gives the same bits: `0.1f`."""
    float_type = Type.F32 if literal.bits == 32 else Type.F64
    number = number_of(literal, float_type)
    assert isinstance(number, float)
    if not math.isfinite(number):
        return "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
    if float_type is Type.F64:
        return repr(number)
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return f"{next(short for short in candidates if float_constant(short, float_type).value == literal.value)}f"


class _Printer:
    def __init__(self, name_of: NameOf, limit: int) -> None:
        self._name_of = name_of
        self._nodes_left = limit  # a shared node is written once for each use, which may take exponential time

    def write(self, node: Expr, expected: Type | None = None) -> _Text:
        """`expected` says how to read a constant."""
        self._nodes_left -= 1
        if self._nodes_left < 0:
            raise _NoSpellingError
        if node.op is Op.CONST:
            return _literal(node, expected)
        if not node.operands and (name := self._name_of(node)):
            return _Text(name, _Precedence.ATOM, node.type or integer_type(node.bits))
        if node.op is Op.SELECT:
            return self._select(node, expected)
        if node.bits == 1:
            return self._predicate(node, holds=True)
        if node.op is Op.CONVERT:
            return self._convert(node)
        return self._float_operator(node) if node.type and node.type.is_float else self._integer_operator(node)

    def _integer(self, node: Expr) -> _Text:
        text = self.write(node)
        if text.type.is_float:
            raise _NoSpellingError
        return text

    def _exact(self, node: Expr, is_signed: bool) -> _Text:
        """Text whose very value is that of the node's bits, read as signed or as unsigned."""
        wanted = integer_type(node.bits, is_signed) if node.bits > 1 else Type.U1
        text = _literal(node, wanted) if node.op is Op.CONST else self._integer(node)
        if node.op is Op.CONST or text.type is wanted:
            return text
        is_narrower_unsigned = text.type.bits < node.bits and not text.type.is_signed
        is_extended = text.type.bits < node.bits and is_signed
        reads_alike = is_nonnegative(node) and (text.type.bits <= node.bits or node.op is Op.RESIZE)
        return text if is_narrower_unsigned or is_extended or reads_alike else _cast(text, wanted)

    def _exact_pair(self, node: Expr, is_signed: bool) -> list[_Text]:
        """Both operands, in types that the usual arithmetic conversions leave their values."""
        texts = [self._exact(operand, is_signed) for operand in node.operands]
        common = _common_type(texts)
        if is_signed and not common.is_signed and not all(map(is_nonnegative, node.operands)):
            signed = integer_type(node.operands[0].bits, is_signed=True)
            return [_cast(text, signed) if text.type is common else text for text in texts]
        return texts

    def _float(self, node: Expr, float_type: Type | None) -> _Text:
        text = self.write(node, float_type)
        if text.type is not float_type:
            raise _NoSpellingError
        return text

    def _integer_operator(self, node: Expr) -> _Text:
        op, first = node.op, node.operands[0] if node.operands else node
        if op in (Op.SUM, Op.MUL):
            return self._polynomial(terms_of(node), node.bits)
        if op is Op.RESIZE and node.bits > first.bits:
            return self._exact(first, node.is_signed)
        if op is Op.RESIZE:
            text = self._integer(first)
            return _cast(text, integer_type(node.bits, node.bits == 32)) if text.type.bits > node.bits else text
        if op in (Op.DIV, Op.REM):
            left, right = self._exact_pair(node, node.is_signed)
            return _infix(left, _ARITHMETIC[op], right)
        if op is Op.MAX and node.is_signed and not add_terms(terms_of(first), terms_of(node.operands[1])):
            return _call("abs", [self._exact(first, is_signed=True)])
        if op in (Op.MIN, Op.MAX):
            return _call(op.value, self._exact_pair(node, node.is_signed))
        if op in (Op.SHL, Op.SHR):
            value = self._exact(first, node.is_signed) if op is Op.SHR else self._integer(first)
            value = _widened(value, node.bits) if op is Op.SHL or node.operands[1].value not in range(32) else value
            shifted = _infix(value, "<<" if op is Op.SHL else ">>", self._integer(node.operands[1]))
            return shifted._replace(type=_common_type([value]))
        if op in _BITWISE:
            left, right = _without_wrapping([self._integer(part) for part in _constant_last(node)], node.bits)
            return _infix(left, _BITWISE[op], right)
        raise _NoSpellingError

    def _polynomial(self, terms: Terms, bits: int) -> _Text:
        """In the order that people write: `blockIdx.x * blockDim.x + threadIdx.x - 1`."""
        ordered = sorted(terms.items(), key=lambda term: (term[1] < 0, -len(term[0]), term[1] == 1))
        products = [self._factors(product, abs(coefficient), bits) for product, coefficient in ordered]
        if _may_wrap(terms, [factor for factors in products for factor in factors], bits):
            products[0][0] = _widened(products[0][0], bits)
        code = ""
        for (product, coefficient), factors in zip(ordered, products, strict=True):
            if len(factors) > 1 and _may_wrap({product: abs(coefficient)}, factors, bits):
                factors[0] = _widened(factors[0], bits)
            sign = (" - " if code else "-") if coefficient < 0 else " + " if code else ""
            is_alone = len(factors) == 1 and sign != "-"
            code += sign + " * ".join(f.within(_Precedence.PRODUCT if is_alone else _Precedence.UNARY) for f in factors)
        precedence = _Precedence.SUM if len(terms) > 1 else _Precedence.PRODUCT
        return _Text(code, precedence, _common_type([factor for factors in products for factor in factors]))

    def _factors(self, product: Sequence[Expr], coefficient: int, bits: int) -> list[_Text]:
        factors = sorted(map(self._integer, product), key=lambda text: ("Idx." not in text.code, len(text.code)))
        if coefficient != 1 or not factors:
            factors.append(_integer_literal(coefficient, bits))
        return factors

    def _select(self, node: Expr, expected: Type | None) -> _Text:
        condition, *choices = node.operands
        variables = {choice: self.write(choice, expected) for choice in choices if choice.op is not Op.CONST}
        expected = next((text.type for text in variables.values() if text.type.is_float), expected)
        texts = [variables.get(choice) or _literal(choice, expected) for choice in choices]
        if texts[0].type.is_float != texts[1].type.is_float:
            raise _NoSpellingError
        parts = self._predicate(condition, holds=True), *_without_wrapping(texts, node.bits)
        code = "{} ? {} : {}".format(*(part.within(_Precedence.COMPARISON) for part in parts))
        return _Text(code, _Precedence.LOOSE, _common_type(parts[1:]))

    def _predicate(self, node: Expr, holds: bool) -> _Text:
        if is_negation(node):
            return self._predicate(node.operands[0], not holds)
        if node.op is Op.AND:
            parts = (self._predicate(part, holds).within(_Precedence.COMPARISON) for part in node.operands)
            return _Text((" && " if holds else " || ").join(parts), _Precedence.LOOSE, Type.U1)
        if node.op in _RELATIONS:
            return self._comparison(node, holds)
        if node.op not in (Op.SYMBOL, Op.SELECT) or (node.op is Op.SYMBOL and not self._name_of(node)):
            raise _NoSpellingError
        return self.write(node) if holds else _prefix("!", self.write(node))

    def _comparison(self, node: Expr, holds: bool) -> _Text:
        relation, operands = _RELATIONS[node.op], node.operands
        is_float = node.type is not None and node.type.is_float
        if is_float and not holds and node.op is not Op.EQ:  # `a >= b` would be false for a NaN
            return _prefix("!", self._comparison(node, holds=True))
        if is_float:
            left, right = (self._float(operand, node.type) for operand in operands)
        elif node.op is Op.EQ and operands[0].bits >= 32:
            left, right = _without_wrapping([self._integer(operand) for operand in operands], operands[0].bits)
        else:
            left, right = self._exact_pair(node, node.is_signed)
        relation = relation if holds else _OPPOSITE[relation]
        if operands[0].op is Op.CONST:
            left, relation, right = right, _MIRRORED.get(relation, relation), left
        code = f"{left.within(_Precedence.SUM)} {relation} {right.within(_Precedence.SUM)}"
        return _Text(code, _Precedence.COMPARISON, Type.U1)

    def _float_operator(self, node: Expr) -> _Text:
        texts = [self._float(operand, node.type) for operand in node.operands]
        suffix = "f" if node.type is Type.F32 else ""
        if node.op is Op.FLUSH:  # the source does not show it: -ftz is a flag of the compiler
            return texts[0]
        if node.op is Op.FROUND and node.attribute in _ROUNDING_FUNCTIONS:
            return _call(_ROUNDING_FUNCTIONS[node.attribute] + suffix, texts)
        if node.attribute not in _DEFAULT_ROUNDING:
            raise _NoSpellingError
        if node.op in _ARITHMETIC:
            return _infix(texts[0], _ARITHMETIC[node.op], texts[1])
        if node.op is Op.FMA:
            return _infix(_infix(texts[0], "*", texts[1]), "+", texts[2])
        if node.op is Op.FNEG:
            return _prefix("-", texts[0])
        if node.op in _FLOAT_FUNCTIONS:
            return _call(_FLOAT_FUNCTIONS[node.op] + suffix, texts)
        raise _NoSpellingError

    def _convert(self, node: Expr) -> _Text:
        conversion, (source,) = node.attribute, node.operands
        assert isinstance(conversion, Conversion)
        assert node.type
        text = self._float(source, node.type) if node.type.is_float else self._exact(source, node.is_signed)
        if not conversion.target.is_float and conversion.rounding in (Rounding.UP, Rounding.DOWN):
            text = _call(_ROUNDING_FUNCTIONS[conversion.rounding], [text])
        elif conversion.rounding is not (Rounding.NEAREST if conversion.target.is_float else Rounding.ZERO):
            raise _NoSpellingError
        return _cast(text, conversion.target)


def _literal(node: Expr, expected: Type | None) -> _Text:
    if expected in (Type.F32, Type.F64):
        code = format_float(node)
        return _Text(code, _Precedence.UNARY if code[0] == "-" else _Precedence.ATOM, expected)
    if expected and expected.is_float:
        raise _NoSpellingError
    if node.bits == 1:
        return _Text("true" if node.value else "false", _Precedence.ATOM, Type.U1)
    return _integer_literal(int(number_of(node, expected or Type.S64) or 0), node.bits)


def _integer_literal(number: int, bits: int) -> _Text:
    precedence = _Precedence.UNARY if number < 0 else _Precedence.ATOM
    if -(1 << 31) <= number < 1 << 31:
        return _Text(str(number), precedence, Type.S32)
    is_signed = number < 1 << (bits - 1)
    return _Text(str(number) if is_signed else f"{number}u", precedence, integer_type(bits, is_signed))


def _common_type(texts: Sequence[_Text]) -> Type:
    """The result of the usual arithmetic conversions."""
    promoted = (text.type if text.type.bits >= 32 else Type.S32 for text in texts)
    return max(promoted, key=lambda candidate: (candidate.is_float, candidate.bits, not candidate.is_signed))


def _may_wrap(terms: Terms, factors: Sequence[_Text], bits: int) -> bool:
    """Whether 64-bit arithmetic, written with these factors, might be done in 32 unsigned bits and overflow."""
    if bits <= 32 or all(factor.type is not Type.U32 for factor in factors):
        return False
    span = terms_range(terms)
    return span is None or span[0] < 0 or span[1] >= 1 << 32


def _without_wrapping(texts: list[_Text], bits: int) -> list[_Text]:
    """In a 64-bit operation, `unsigned` must not meet `int`, which would be converted to `unsigned`."""
    if bits > 32 and _common_type(texts) is Type.U32 and any(_may_be_negative(text) for text in texts):
        return [_widened(texts[0], bits), *texts[1:]]
    return texts


def _may_be_negative(text: _Text) -> bool:
    return text.type.is_signed and not text.code.isdigit()


def _widened(text: _Text, bits: int) -> _Text:
    return _cast(text, integer_type(bits, text.type.is_signed)) if bits > max(32, text.type.bits) else text


def _constant_last(node: Expr) -> list[Expr]:
    return sorted(node.operands, key=lambda operand: operand.op is Op.CONST)


def _cast(text: _Text, target: Type) -> _Text:
    if target not in _TYPE_NAMES:
        raise _NoSpellingError
    return _Text(f"({_TYPE_NAMES[target]}){text.within(_Precedence.UNARY)}", _Precedence.UNARY, target)


def _prefix(operator: str, text: _Text) -> _Text:
    return _Text(operator + text.within(_Precedence.ATOM), _Precedence.UNARY, text.type)


def _infix(left: _Text, operator: str, right: _Text) -> _Text:
    if operator in ("+", "-", "*", "/", "%"):
        precedence = _Precedence.SUM if operator in "+-" else _Precedence.PRODUCT
        code = f"{left.within(precedence)} {operator} {right.within(precedence + 1)}"
    else:
        precedence = _Precedence.LOOSE
        code = f"{left.within(_Precedence.UNARY)} {operator} {right.within(_Precedence.UNARY)}"
    return _Text(code, precedence, _common_type([left, right]))


def _call(function: str, arguments: Sequence[_Text]) -> _Text:
    return _Text(f"{function}({', '.join(text.code for text in arguments)})", _Precedence.ATOM, _common_type(arguments))
