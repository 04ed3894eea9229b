"""The constants that a SASS instruction reads: from the bank that holds a kernel's parameters, or from itself."""

import re
import struct
from functools import lru_cache
from typing import NamedTuple

from inspector.ir.operations import Operation
from inspector.model.code import Instruction

_BANK = re.compile(r"[-~|]*c\[0x0\]\[(?:(0x[0-9a-f]+)|U?RZ)\]\S*")
_PLACE = re.compile(r"c\[(0x[0-9a-f]+)\]\[(?:(U?R\d+)|U?RZ)?\+?(-?0x[0-9a-f]+)?\]")
_NOWHERE = -1


class ConstantPlace(NamedTuple):
    bank: int
    register: str | None  # whose value is added to the offset
    offset: int


def constant_place(operand: str) -> ConstantPlace | None:
    """Of an operand such as `c[0x3][R2+0x10]`."""
    match = _PLACE.fullmatch(operand)
    return match and ConstantPlace(int(match[1], 16), match[2], int(match[3] or "0", 16))


@lru_cache(maxsize=4096)
def bank_offset(operand: str) -> int:
    """Where an operand such as `c[0x0][0x210]` stands in bank 0. Any other gives -1."""
    match = _BANK.fullmatch(operand)
    return int(match[1] or "0", 16) if match else _NOWHERE


def bank_bytes(operation: Operation) -> range:
    """The first byte that it reads of bank 0, or for a wide load all of them, which may hold several parameters."""
    start = max(map(bank_offset, operation.instruction.operands), default=_NOWHERE)
    if start == _NOWHERE:
        return range(0)
    is_wide_load = operation.opcode.base in ("LDC", "LDCU") and len(operation.results) > 1
    return range(start, start + (4 * len(operation.results) if is_wide_load else 1))


def disguised_constant(instruction: Instruction) -> int | None:
    """ptxas loads 32 bits by adding them, as two halves, to zero."""
    operands = instruction.operands
    if instruction.opcode not in ("HFMA2.MMA", "HFMA2") or operands[1:3] != ("-RZ", "RZ") or "NAN" in str(operands):
        return None
    try:
        return int.from_bytes(struct.pack(">2e", *map(float, operands[3:])))
    except (ValueError, OverflowError, struct.error):
        return None
