"""The values that a launch's configuration is made of, and what CUDA's and C++'s own headers make of them."""

import math
import re
from typing import NamedTuple

from inspector.formats.scalars import DOUBLE, FLOAT, UNSIGNED, Scalar, scalar_named
from inspector.source.arithmetic import PRECEDENCE, UNTYPED, Number, common_type, convert, derived, formula_of

_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])")
_SIZES = {"half": 2, "__half": 2, "__nv_bfloat16": 2, "half2": 4, "__half2": 4, "__nv_bfloat162": 4}
_ROUNDINGS = {"ceil": math.ceil, "floor": math.floor}
_ARITHMETIC = (*PRECEDENCE, "min", "max")
_WIDEST_ALIGNMENT = 16
_ONE = Number(UNSIGNED, 1)


class Dim3(NamedTuple):
    x: Number = _ONE
    y: Number = _ONE
    z: Number = _ONE


Value = Number | Dim3
UNKNOWN_DIM3 = Dim3(*[Number(UNSIGNED)] * 3)


def to_integer(value: Value | None, to: Scalar) -> int | None:
    converted = convert(value, to).value if isinstance(value, Number) else None
    return None if converted is None else int(converted)


def construct_dim3(values: list[Value | None]) -> Dim3:
    match values:
        case [Dim3() as whole]:
            return whole
        case [None] | [_, _, _, _, *_]:
            return UNKNOWN_DIM3
        case [Number(value=None) as lone] if (
            lone.type == UNTYPED and formula_of(lone).plain.operator not in _ARITHMETIC
        ):
            return UNKNOWN_DIM3  # it may be a whole dim3
    return Dim3(*(convert(value, UNSIGNED) if isinstance(value, Number) else Number(UNSIGNED) for value in values))


def library_layout(type_name: str) -> tuple[int, int] | None:
    """Its size and alignment."""
    if (vector := _VECTOR.fullmatch(type_name)) and (element := scalar_named(vector[1].replace("longlong", "long"))):
        size = element.bits // 8 * int(vector[2])
        return size, element.bits // 8 if vector[2] == "3" else min(size, _WIDEST_ALIGNMENT)
    return (_SIZES[type_name],) * 2 if type_name in _SIZES else None


def library_call(name: str, values: list[Value | None]) -> Number | None:
    match values:
        case [Number() as left, Number() as right] if name in ("min", "max"):
            return _extreme(name, left, right)
        case [Number() as number] if name.removesuffix("f") in _ROUNDINGS:
            return _rounded(name, number)
    return None


def _extreme(name: str, left: Number, right: Number) -> Number:
    common = common_type(left.type, right.type)
    a, b = convert(left, common).value, convert(right, common).value
    value = None if a is None or b is None else min(a, b) if name == "min" else max(a, b)
    return derived(name, Number(common, value), left, right)


def _rounded(name: str, number: Number) -> Number:
    result = FLOAT if name.endswith("f") or number.type == FLOAT else DOUBLE
    number, name = convert(number, result), name.removesuffix("f")
    return derived(
        name, Number(result, None if number.value is None else float(_ROUNDINGS[name](number.value))), number
    )
