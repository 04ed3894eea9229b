"""The names of C++'s arithmetic types on 64-bit Linux, as demanglers and compilers print them.

long unsigned int
uint32_t
"""

import re
from typing import NamedTuple

from inspector.model.expression import Type


class Scalar(NamedTuple):
    name: str
    bits: int
    is_signed: bool = True
    is_float: bool = False

    @property
    def type(self) -> Type:
        kind = "F" if self.is_float else "S" if self.is_signed else "U"
        return Type.U1 if self.name == "bool" else Type[f"{kind}{self.bits}"]

    def holds(self, value: int) -> bool:
        lowest = -(1 << (self.bits - 1)) if self.is_signed else 0
        return lowest <= value < lowest + (1 << self.bits)


BOOL = Scalar("bool", 8, is_signed=False)
CHAR = Scalar("char", 8)
INT, UNSIGNED = Scalar("int", 32), Scalar("unsigned", 32, is_signed=False)
LONG, SIZE = Scalar("long", 64), Scalar("size_t", 64, is_signed=False)
FLOAT, DOUBLE = Scalar("float", 32, is_float=True), Scalar("double", 64, is_float=True)

_NAMED = {"bool": BOOL, "char": CHAR, "float": FLOAT, "double": DOUBLE, "uint": UNSIGNED, "size_t": SIZE}
_NAMED |= {"ssize_t": LONG, "ptrdiff_t": LONG, "intptr_t": LONG, "uintptr_t": SIZE}
_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])")
_HALF_SIZES = {"half": 2, "__half": 2, "__nv_bfloat16": 2, "half2": 4, "__half2": 4, "__nv_bfloat162": 4}
_WIDEST_ALIGNMENT = 16


def scalar_named(text: str) -> Scalar | None:
    """A built-in type or one of the standard library's names for one."""
    words = [word for word in re.sub(r"^\s*(?:std)?::|\bstd::", "", text).split() if word != "const"]
    name = " ".join(words)
    if name in _NAMED:
        return _NAMED[name]
    if sized := re.fullmatch(r"(u?)int(8|16|32|64)_t", name):
        return Scalar(name, int(sized[2]), not sized[1])
    if not words or not {"signed", "unsigned", "char", "short", "int", "long"}.issuperset(words):
        return None
    bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    return Scalar(name, bits, "unsigned" not in words)


def library_layout(name: str) -> tuple[int, int] | None:
    """The size and alignment of one of CUDA's vector or half-precision types."""
    if (vector := _VECTOR.fullmatch(name)) and (element := scalar_named(vector[1].replace("longlong", "long"))):
        size = element.bits // 8 * int(vector[2])
        return size, element.bits // 8 if vector[2] == "3" else min(size, _WIDEST_ALIGNMENT)
    return (_HALF_SIZES[name],) * 2 if name in _HALF_SIZES else None
