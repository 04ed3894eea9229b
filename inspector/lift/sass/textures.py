"""How many registers each operand of a texture or surface instruction stands for, from sm_70 on.

TEX.LL R10, R8, R2, R8, UR4, 0x0, 2D           channels 2 and 3, channels 0 and 1, coordinates, level of detail
TEX.SCR.LL RZ, R9, R8, R10, 0x0, 0x58, 3D, 0x4  one channel; `.SCR` shares the four sources evenly
SUST.D.BA.2D.128.STRONG.SM.TRAP [R4], R8, UR6   coordinates, data
"""

import re
from collections.abc import Sequence

from inspector.ir.operations import Opcode

_COORDINATES = {"1D": 1, "2D": 2, "3D": 3, "CUBE": 3}
_GENERAL = re.compile(r"R[\dZ]")
_MORE_SOURCES = ("B", "LL")  # the texture's handle, and the level of detail
_UNDERSTOOD = {*_MORE_SOURCES, "SCR", "LZ", "NODEP"}
_HANDLE = 2  # uniform registers, from sm_90 on


def coordinate_count(geometry: str) -> int | None:
    """A layered texture or surface takes the layer too."""
    plain = geometry.removeprefix("ARRAY_").removesuffix("_ARRAY")
    return _COORDINATES[plain] + (plain != geometry) if plain in _COORDINATES else None


def texture_widths(opcode: Opcode, operands: Sequence[str]) -> tuple[int, ...] | None:
    modifiers = list(opcode.modifiers)
    if opcode.base == "TLD4" and (gathered := next((m for m in modifiers if m in ("R", "G", "B", "A")), None)):
        modifiers.remove(gathered)
    geometry, mask = operands[-2:] if operands[-1].startswith("0x") else (operands[-1], "0xf")
    coordinates = coordinate_count(geometry)
    if coordinates is None or not _UNDERSTOOD.issuperset(modifiers):
        return None
    first, second = coordinates, sum(modifier in _MORE_SOURCES for modifier in modifiers)
    if opcode.base == "TXD":  # its second run holds two derivatives for each dimension
        first, second = first + second, 2 * (coordinates - geometry.startswith("ARRAY_"))
    elif "SCR" in modifiers:
        first, second = (first + second + 1) // 2, (first + second) // 2
    if sum(bool(_GENERAL.match(operand)) for operand in operands) != 3 + bool(second):  # an older GPU's layout
        return None
    channels = int(mask, 16).bit_count()
    return max(channels - 2, 1), min(channels, 2), first, *filter(None, [second]), _HANDLE
