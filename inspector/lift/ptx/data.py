"""The initial contents of a PTX variable.

.global .align 1 .b8 $str[3] = {104, 105};
.global .align 8 .u64 table[2] = {0, generic(text)+4};
.global .align 1 .u8 packed[8] = {0xFF(kernel), 0xFF00(kernel)};
"""

import re
from typing import NamedTuple

from inspector.ir.operations import UnreadableError
from inspector.lift.ptx.literals import initial_items, literal_bits, parse_integer
from inspector.lift.ptx.opcodes import width_of
from inspector.model.code import PtxVariable

_ADDRESS = re.compile(
    r"(?:(?P<mask>0[xX]\w+)\()?(?P<generic>generic\()?(?P<symbol>[%$A-Za-z_][$\w]*)\)?(?:\s*\+\s*(?P<addend>-?\w+))?\)?"
)


class Relocation(NamedTuple):
    """`size` bytes at `offset` hold the address of `symbol` plus `addend`, shifted right by `shift` bits."""

    offset: int
    size: int
    symbol: str
    is_generic: bool
    addend: int
    shift: int


def initial_data(variable: PtxVariable) -> tuple[bytes, list[Relocation]]:
    """The bytes that the initializer gives, which may be fewer than the variable has, and the addresses among them."""
    if not variable.initializer:
        return b"", []
    type_name, items = initial_items(variable) or ("?", [])
    size = (width_of(type_name) or 0) // 8
    if not size:
        raise UnreadableError(f"the initializer of {variable.name}")
    data, relocations = bytearray(), []
    for item in items:
        literal = literal_bits(item, type_name)
        if not literal:
            relocations.append(_relocation(item, len(data), size))
        data += (literal.value if literal else 0).to_bytes(size, "little")
    return bytes(data), relocations


def _relocation(item: str, offset: int, size: int) -> Relocation:
    match = _ADDRESS.fullmatch(item)
    mask = match and parse_integer(match["mask"] or "1")
    addend = match and parse_integer(match["addend"] or "0")
    if not match or not mask or addend is None:
        raise UnreadableError(f"the initial value {item}")
    lowest_bit = (mask & -mask).bit_length() - 1
    return Relocation(offset, size, match["symbol"], bool(match["generic"]), addend, lowest_bit)
