"""How an operator reads the bits of its operands."""

from enum import Enum


class Type(Enum):
    """A number format. Values themselves are untyped bits, as in PTX."""

    U1 = "u", 1
    U8 = "u", 8
    U16 = "u", 16
    U32 = "u", 32
    U64 = "u", 64
    S8 = "s", 8
    S16 = "s", 16
    S32 = "s", 32
    S64 = "s", 64
    F16 = "f", 16
    F32 = "f", 32
    F64 = "f", 64
    BF16 = "bf", 16
    TF32 = "tf", 32
    E4M3 = "e4m3", 8
    E5M2 = "e5m2", 8

    def __init__(self, kind: str, bits: int) -> None:
        self.bits = bits
        self.is_signed = kind == "s"
        self.is_float = kind not in ("u", "s")

    __hash__ = object.__hash__  # Enum's own is written in Python, and expressions are hashed often


def integer_type(bits: int, is_signed: bool = False) -> Type:
    return _INTEGERS[bits, is_signed]


_INTEGERS = {(member.bits, member.is_signed): member for member in Type if not member.is_float}
