"""Likely values for what neither the source nor the user settles, from what the kernel itself shows."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import isqrt

from inspector.analysis.device.occupancy import MAX_BLOCK, MAX_GRID, MAX_THREADS, WARP
from inspector.analysis.launch.invocations import Assumed, iter_inputs, substituted
from inspector.ir.expr import Expr, number_of
from inspector.ir.function import Function
from inspector.ir.operations import Special, iter_leaves
from inspector.ir.ranges import range_of, type_range
from inspector.ir.simplify import Simplifier
from inspector.ir.types import Type
from inspector.model.assumptions import Sizes
from inspector.model.code import PtxVariable
from inspector.model.program import Kernel
from inspector.model.quantity import Quantity

USUAL_SIZE = 1024
USUAL_BLOCK = 256

_CELL = 4  # bytes: most tiles hold floats or ints
_LEAST_DEFAULTS = {"input": 2, "device": 1, "loop": 0}  # anything less is a placeholder
_STARTS = re.compile(r"(?i)offset|^(?:start|begin|first|shift|pad|padding)$")


class Picks:
    def __init__(
        self, kernel: Kernel, code: Function | None, size: int = USUAL_SIZE, values: Mapping[str, int] | None = None
    ) -> None:
        self._values = values or {}
        self.kernel, self.code, self.size = kernel, code, size

    def number(self, name: str, of_type: Type, size: int | None = None) -> Assumed | None:
        """No float is picked, since no address or branch of interest depends on one."""
        value = self._values.get(name, 0 if _STARTS.search(name) else size or self.size)
        value = value if value <= type_range(of_type.bits, of_type.is_signed)[1] else 1
        return None if of_type.is_float else Assumed.named(name, value, is_picked=True)

    def variables(self, quantities: Iterable[Quantity], size: int | None = None) -> dict[Expr, Assumed]:
        """Values for their named inputs. One that has a default in the source, or on a usual GPU, gets that."""
        picked: dict[Expr, Assumed] = {}
        for leaf, key in sorted(dict(iter_inputs(quantities)).items(), key=lambda item: item[1].serial):
            if not key.names or leaf.type is None or leaf.type.is_float:
                continue
            default = substituted(Quantity(key.default or leaf), picked.get, Simplifier())
            value = number_of(default.expression, leaf.type)
            is_wanted = str(key) not in self._values and (key.kind != "input" or size in (None, self.size))
            if is_wanted and value is not None and value >= _LEAST_DEFAULTS[key.kind]:
                picked[leaf] = Assumed.named(str(key), value, is_picked=True)
            elif number := self.number(str(key), leaf.type, size):
                low, high = range_of(leaf, leaf.type.is_signed)
                picked[leaf] = Assumed.named(str(key), min(max(number.value, low), high), is_picked=True)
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
            min(-(-self.size // threads), limit) if self.code is None or f"%ctaid.{axis}" in self._specials else 1
            for axis, threads, limit in zip("xyz", block, MAX_GRID, strict=True)
        )
        return (x, 1, 1) if self.code is None else (x, y, z)

    @cached_property
    def _specials(self) -> set[str]:
        sources = (source for operation in (self.code.operations if self.code else ()) for source in operation.sources)
        return {leaf.name for source in sources for leaf in iter_leaves(source) if isinstance(leaf, Special)}

    @cached_property
    def _tiles(self) -> list[int]:
        """The cells of each shared array."""
        variables = (s for s in (self.code.routine.body if self.code else ()) if isinstance(s, PtxVariable))
        return [v.size // (8 if v.align == 8 else _CELL) for v in variables if v.space == "shared" and v.size]


def _side_of_square(cells: int) -> int | None:
    """Also of one with a column of padding."""
    side = isqrt(cells)
    return side if side >= 4 and cells in (side * side, side * (side + 1)) else None
