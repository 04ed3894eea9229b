"""Numbers as PTX spells them: `252`, `0xFC`, `0374`, `0f3F000000`, `0d3FE0000000000000`, `0.5`."""

import math
import re
import struct
from functools import lru_cache
from typing import NamedTuple

from inspector.lift.ptx.type_names import is_integer, width_of
from inspector.model.code import PtxVariable

_INTEGER = re.compile(r"([-+]?)\s*(?:0[xX]([0-9a-fA-F]{1,16})|0[bB]([01]{1,64})|(0[0-7]{0,22})|([1-9]\d{0,19}))U?")
_FLOAT_BITS = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")
_ELEMENT = re.compile(r"\.([bsuf]\d+)\b")
_DECIMAL = re.compile(r"-?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)")


class Bits(NamedTuple):
    width: int
    value: int


@lru_cache(maxsize=65536)
def parse_integer(text: str) -> int | None:
    match = _INTEGER.fullmatch(text)
    if not match:
        return None
    sign, *forms = match.groups()
    return next(int(sign + digits, base) for digits, base in zip(forms, (16, 2, 8, 10), strict=True) if digits)


@lru_cache(maxsize=65536)
def literal_bits(text: str, type_name: str) -> Bits | None:
    """What `text` stands for as an operand of this type, where that is certain."""
    if (number := parse_integer(text)) is not None:
        return _integer_bits(number, type_name)
    if exact := _FLOAT_BITS.fullmatch(text):
        digits = exact[1] or exact[2]
        width = 4 * len(digits)
        if type_name in ("?", f"f{width}", f"b{width}"):
            return Bits(width, int(digits, 16))
        if type_name == "f32":  # not the other way round: ptxas does not widen a `0f` literal
            return _rounded(struct.unpack(">d", bytes.fromhex(digits))[0], type_name)
    elif _DECIMAL.fullmatch(text) and type_name in ("f32", "f64"):
        return _rounded(float(text), type_name)
    return None


def is_number(text: str) -> bool:
    return parse_integer(text) is not None or bool(_FLOAT_BITS.fullmatch(text) or _DECIMAL.fullmatch(text))


def element_type(variable: PtxVariable) -> str | None:
    element = _ELEMENT.search(variable.declaration)
    return element[1] if element else None


def initial_items(variable: PtxVariable) -> tuple[str, list[str]] | None:
    """Its elements' type, and their initial values. None for rows in braces, which are padded."""
    text, type_name = variable.initializer or "", element_type(variable)
    if not type_name or text.count("{") > 1:
        return None
    return type_name, [item.strip() for item in text.strip("{} ").split(",") if text]


def _integer_bits(number: int, type_name: str) -> Bits | None:
    if type_name == "pred":
        return Bits(1, int(number != 0))
    if is_integer(type_name) and (width := width_of(type_name)):
        return Bits(width, number % (1 << width))
    if type_name == "?" and 0 <= number < 1 << 31:
        return Bits(32, number)
    if type_name == "?" and 1 << 32 <= number < 1 << 64:
        return Bits(64, number)
    return None


def _rounded(number: float, type_name: str) -> Bits | None:
    try:
        data = struct.pack(">f" if type_name == "f32" else ">d", number)
    except OverflowError:
        return None
    return None if math.isnan(number) else Bits(8 * len(data), int.from_bytes(data))
