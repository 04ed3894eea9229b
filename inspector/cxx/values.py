"""The values that a launch's configuration is made of, and what CUDA's and C++'s own headers make of them."""

import math
import re
from typing import NamedTuple

from inspector.cxx.arithmetic import DOUBLE, FLOAT, UNSIGNED, Number, Scalar, common_type, convert, scalar_named

_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])")
_SIZES = {"half": 2, "__half": 2, "__nv_bfloat16": 2, "half2": 4, "__half2": 4, "__nv_bfloat162": 4}
_ROUNDINGS = {"ceil": math.ceil, "floor": math.floor}


class Dim3(NamedTuple):
    x: int | None
    y: int | None = 1
    z: int | None = 1


Value = Number | Dim3
UNKNOWN_DIM3 = Dim3(None, None, None)


def to_integer(value: Value | None, to: Scalar) -> int | None:
    converted = convert(value, to).value if isinstance(value, Number) else None
    return None if converted is None else int(converted)


def construct_dim3(values: list[Value | None]) -> Dim3:
    if len(values) == 1 and not isinstance(values[0], Number):
        return values[0] or UNKNOWN_DIM3  # one argument of an unknown type may be a whole dim3
    if len(values) > 3:
        return UNKNOWN_DIM3
    return Dim3(*(to_integer(value, UNSIGNED) for value in values)) if values else Dim3(1)


def library_size(type_name: str) -> int | None:
    if vector := _VECTOR.fullmatch(type_name):
        element = scalar_named(vector[1].replace("longlong", "long"))
        return element and element.bits // 8 * int(vector[2])
    return _SIZES.get(type_name)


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
    if a is None or b is None:
        return Number(common)
    return Number(common, min(a, b) if name == "min" else max(a, b))


def _rounded(name: str, number: Number) -> Number:
    result = FLOAT if name.endswith("f") or number.type == FLOAT else DOUBLE
    value = convert(number, result).value
    rounding = _ROUNDINGS[name.removesuffix("f")]
    return Number(result, None if value is None else float(rounding(value)))
