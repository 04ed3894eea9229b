"""Likely values for what neither the source nor the user settles, from what the kernel itself shows."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import isqrt

from inspector.analysis.device.occupancy import MAX_BLOCK, MAX_GRID, MAX_THREADS, WARP
from inspector.formats.scalars import Scalar
from inspector.ir.function import Function
from inspector.ir.operations import Special, iter_leaves
from inspector.model.assumptions import Sizes
from inspector.model.code import PtxVariable
from inspector.model.formula import Formula
from inspector.model.program import Kernel
from inspector.source.arithmetic import Number
from inspector.source.formulas import assumed_value, number_of, open_names

USUAL_SIZE = 1024
USUAL_BLOCK = 256

_CELL = 4  # bytes: most tiles hold floats or ints
_STARTS = re.compile(r"(?i)offset|^(?:start|begin|first|shift|pad|padding)$")


class Picks:
    def __init__(
        self, kernel: Kernel, code: Function | None, size: int, values: Mapping[str, int] | None = None
    ) -> None:
        self._values = values or {}
        self.kernel, self._code, self.size = kernel, code, size

    def number(self, name: str, scalar: Scalar, size: int | None = None) -> Number | None:
        """No float is picked: nothing that is followed computes with one."""
        size = size or self.size
        value = 0 if _STARTS.search(name) else size if scalar.holds(size) else 1
        if name in self._values and scalar.holds(self._values[name]):
            value = self._values[name]
        return None if scalar.is_float else assumed_value(name, value, is_picked=True)

    def variables(self, formulas: Iterable[Formula], size: int | None = None) -> dict[str, Number]:
        """For the open ones among them. One that the source starts with a count, as a default, gets that."""
        picked = {}
        for variable in (variable for formula in formulas for variable in open_names(formula)):
            is_default = isinstance(variable.likely, int) and variable.likely > 1 and size in (None, self.size)
            likely = int(variable.likely or 0) if is_default else size
            if number := self.number(variable.text, number_of(variable).type, likely):
                picked[variable.text] = number
        return picked

    @property
    def most_threads(self) -> int:
        return min(self.kernel.launch_bound or MAX_THREADS, MAX_THREADS)

    def block(self) -> Sizes:
        if required := self.kernel.required_block:
            x, y, z = (*required, 1, 1)[:3]
            return x, y, z
        bound = self.most_threads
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
