"""PTX's names for types: `u32`, `f16x2`, `pred`."""

import re
from functools import lru_cache

from inspector.ir.operations import UnreadableError
from inspector.ir.types import Type, integer_type

TYPE_NAME = re.compile(r"pred|(?:[bsuf]|bf|tf)\d+(?:x\d)?|u?e\dm\d(?:x\d)?")
_SCALAR = re.compile(r"[bsuf](8|16|32|64|128)")
_OTHER_WIDTHS = {
    "pred": 1,
    **dict.fromkeys(("bf16", "e4m3x2", "e5m2x2"), 16),
    **dict.fromkeys(("f16x2", "bf16x2", "s16x2", "u16x2", "tf32"), 32),
    "f32x2": 64,
}
_ELEMENTS = {
    "pred": Type.U1,
    **{member.name.lower(): member for member in Type},
    **{f"b{bits}": integer_type(bits) for bits in (8, 16, 32, 64)},
}


@lru_cache(maxsize=256)
def width_of(type_name: str) -> int | None:
    """The bits in a value of this type."""
    if scalar := _SCALAR.fullmatch(type_name):
        return int(scalar[1])
    return _OTHER_WIDTHS.get(type_name)


def is_scalar(type_name: str) -> bool:
    return bool(_SCALAR.fullmatch(type_name))


@lru_cache(maxsize=256)
def is_integer(type_name: str) -> bool:
    return type_name[0] in "bsu" and is_scalar(type_name)


def is_signed(type_name: str) -> bool:
    return type_name[0] == "s"


def element_of(type_name: str) -> Type:
    """The format of a scalar type, or of each half of a packed one."""
    if element := _ELEMENTS.get(type_name.removesuffix("x2")):
        return element
    raise UnreadableError(f"the type .{type_name}")
