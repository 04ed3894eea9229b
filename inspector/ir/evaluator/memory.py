"""Made-up addresses, far enough apart that each tells its base, and the bytes that were written there."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.ir.evaluator.trace import NotFollowedError
from inspector.ir.evaluator.values import unknown_among
from inspector.model.code import PtxVariable

_WIDE_SPACING = 44  # bits, between allocations of global memory
_NARROW_SPACING = 20  # and between the others, whose addresses must fit in 32 bits


class Region(NamedTuple):
    space: str  # "global", "shared", "local", "const", "param", or "code" for a function
    name: str  # a `Pointer`'s base, or a symbol
    start: int
    variable: PtxVariable | None = None


class AddressSpace:
    def __init__(self) -> None:
        self._named: dict[tuple[str, str], Region] = {}
        self._wide: list[Region] = []
        self._narrow: list[Region] = []

    def region(self, space: str, name: str, variable: PtxVariable | None = None) -> Region:
        """It is placed when it is first asked for. All `extern __shared__` arrays are one."""
        key = space, "" if space == "shared" and variable and variable.size is None else name
        if key not in self._named:
            regions, spacing = (self._wide, _WIDE_SPACING) if space == "global" else (self._narrow, _NARROW_SPACING)
            start = len(regions) + 1 << spacing
            if space != "global" and start >> 32:
                raise NotFollowedError("it has too many variables")
            self._named[key] = Region(space, name, start, variable)
            regions.append(self._named[key])
        return self._named[key]

    def locate(self, address: int) -> tuple[Region | None, int]:
        """The nearest region and the offset from its start, which may be negative."""
        regions, spacing = (self._wide, _WIDE_SPACING) if address >> 32 else (self._narrow, _NARROW_SPACING)
        index = (address + (1 << spacing - 1) >> spacing) - 1
        return (regions[index], address - regions[index].start) if 0 <= index < len(regions) else (None, address)

    def space_of(self, address: int) -> str | None:
        region, _ = self.locate(address)
        return region.space if region else None if address < 0 else "global"


class Cells(dict[int, int]):
    """Bytes by their address, so that one wide load equals several narrow ones."""

    def read(self, address: int, size: int, unwritten: Callable[[int, int], int]) -> int:
        places = range(address, address + size)
        if self.keys().isdisjoint(places):
            return unwritten(address, size)
        parts = [self[place] if place in self else unwritten(place, 1) for place in places]
        return int.from_bytes(parts, "little") if min(parts) >= 0 else unknown_among(parts)

    def write(self, address: int, size: int, value: int) -> None:
        parts = [value] * size if value < 0 else (value & (1 << 8 * size) - 1).to_bytes(size, "little")
        self.update(zip(range(address, address + size), parts, strict=True))
