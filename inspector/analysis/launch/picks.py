"""Likely values for what neither the source nor the user settles, from what the kernel itself shows."""

import re
from functools import cached_property
from math import isqrt

from inspector.analysis.device.occupancy import MAX_BLOCK, MAX_GRID, MAX_THREADS, WARP
from inspector.cxx.arithmetic import Scalar
from inspector.ir.function import Function
from inspector.ir.operations import Special, iter_leaves
from inspector.model.assumptions import Sizes
from inspector.model.code import PtxVariable
from inspector.model.program import Kernel

USUAL_SIZE = 1024
USUAL_BLOCK = 256

_CELL = 4  # bytes: most tiles hold floats or ints
_STARTS = re.compile(r"(?i)offset|^(?:start|begin|first|shift|pad|padding)$")


class Picks:
    def __init__(self, kernel: Kernel, code: Function | None, size: int) -> None:
        self.kernel, self._code, self.size = kernel, code, size

    def number(self, name: str, scalar: Scalar) -> int | None:
        """No float is picked: nothing that is followed computes with one."""
        if scalar.is_float:
            return None
        return 0 if _STARTS.search(name) else self.size if scalar.holds(self.size) else 1

    def block(self) -> Sizes:
        if required := self.kernel.required_block:
            x, y, z = (*required, 1, 1)[:3]
            return x, y, z
        bound = min(self.kernel.launch_bound or MAX_THREADS, MAX_THREADS)
        threads = bound if self.kernel.launch_bound else USUAL_BLOCK
        sides = [side for side in map(_side_of_square, self._tiles) if side and side * side <= bound]
        if "%tid.z" in self._specials:
            x = min(8, threads)
            y = min(8, threads // x)
            return x, y, min(threads // (x * y), MAX_BLOCK[2])
        if "%tid.y" in self._specials:
            x = min(sides, default=WARP if self.kernel.launch_bound else 16)
            return (x, x, 1) if sides else (min(x, threads), max(1, threads // x), 1)
        rows = [cells for cells in self._tiles if cells % WARP == 0 and 2 * WARP <= cells <= bound]
        return (threads if self.kernel.launch_bound else min(rows, default=threads)), 1, 1

    def grid(self, block: Sizes) -> Sizes:
        """Enough blocks to give each of `size` elements a thread, along each axis that the kernel reads."""
        x, y, z = (
            min(-(-self.size // threads), limit) if self._code is None or f"%ctaid.{axis}" in self._specials else 1
            for axis, threads, limit in zip("xyz", block, MAX_GRID, strict=True)
        )
        return (x, 1, 1) if self._code is None else (x, y, z)

    @cached_property
    def _specials(self) -> set[str]:
        sources = (
            source for operation in (self._code.operations if self._code else ()) for source in operation.sources
        )
        return {leaf.name for source in sources for leaf in iter_leaves(source) if isinstance(leaf, Special)}

    @cached_property
    def _tiles(self) -> list[int]:
        """The cells of each shared array."""
        variables = (s for s in (self._code.routine.body if self._code else ()) if isinstance(s, PtxVariable))
        return [v.size // (8 if v.align == 8 else _CELL) for v in variables if v.space == "shared" and v.size]


def _side_of_square(cells: int) -> int | None:
    """Also of one with a column of padding."""
    side = isqrt(cells)
    return side if side >= 4 and cells in (side * side, side * (side + 1)) else None
