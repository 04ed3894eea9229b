"""Address spaces. Regions lie far apart, so an address tells which region it was meant for even when it misses it."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from inspector.ir.effects import Space
from inspector.ir.operations import Operation
from inspector.sim.launch import BudgetExceededError
from inspector.sim.storage import Bytes, Storage
from inspector.sim.threads import ThreadId
from inspector.sim.values import Indexes, Unknown

# Where each state space with 32-bit addresses appears among generic addresses.
WINDOWS: dict[Space, int] = {"shared": 16 << 32, "local": 17 << 32, "const": 18 << 32, "param": 19 << 32}
WINDOW_SIZE = 1 << 32

_FIRST_GLOBAL = 1 << 48  # above every address of the host
_GLOBAL_SPACING = 1 << 40
_WINDOW_SPACING = 1 << 20
_LARGEST_TAINT = 255


def window_at(address: int) -> tuple[Space, int]:
    """The state space of a generic address, and the start of that space's window."""
    inside = ((space, start) for space, start in WINDOWS.items() if 0 <= address - start < WINDOW_SIZE)
    return next(inside, ("global", 0))


class Region(Struct, eq=False):
    """An allocation or a variable."""

    space: Space
    name: str
    start: int
    size: int | None  # None if unknown, in which case no access is out of bounds
    storage: Storage | None = None  # None in shared and local memory, where each block or thread has its own copy
    is_variable: bool = False  # whether `name` is a symbol of the module
    alias_of: "Region | None" = None  # another view of the same allocation, whose contents must be unknown


class AddressSpace:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.regions: list[Region] = []  # by address
        self._starts: list[int] = []
        self._spacing = _GLOBAL_SPACING if space == "global" else _WINDOW_SPACING
        self._next_start = _FIRST_GLOBAL if space == "global" else _WINDOW_SPACING

    def add(
        self,
        name: str,
        size: int | None,
        storage: Storage | None = None,
        *,
        start: int | None = None,
        is_variable: bool = False,
    ) -> Region:
        if start is None:
            start = self._next_start
            self._next_start += self._spacing * (1 + 2 * (size or 0) // self._spacing)
            if self.space != "global" and self._next_start > WINDOW_SIZE:
                raise BudgetExceededError(None)
        region = Region(self.space, name, start, size, storage, is_variable)
        position = bisect_right(self._starts, start)
        self.regions.insert(position, region)
        self._starts.insert(position, start)
        return region

    def remove(self, region: Region) -> None:
        position = self.regions.index(region)
        del self.regions[position], self._starts[position]

    def find(self, address: int) -> Region | None:
        """The region that holds this address, or else the nearest within half the distance between regions."""
        return self.territory(address)[0]

    def split(self, addresses: Indexes) -> Iterator[tuple[Region | None, Indexes]]:
        """Groups the lanes by their regions."""
        lanes = np.arange(addresses.size)
        while lanes.size:
            region, low, high = self.territory(int(addresses[0]))
            is_inside = (addresses >= low) & (addresses <= high)
            yield region, lanes[is_inside]
            lanes, addresses = lanes[~is_inside], addresses[~is_inside]

    def territory(self, address: int) -> tuple[Region | None, int, int]:
        """The region of an address, and the first and last address that belong to the same one."""
        position = bisect_right(self._starts, address)
        below = self.regions[position - 1] if position else None
        above = self.regions[position] if position < len(self.regions) else None
        margin = self._spacing // 2
        end = below.start + (below.size or 0) if below else -(1 << 63)
        next_start = above.start if above else (1 << 63) - 1
        middle = (end + next_start) // 2
        last_below, first_above = min(end + margin, middle) - 1, max(next_start - margin, middle)
        if below and address <= last_below:
            return below, below.start, last_below
        if above and address >= first_above:
            return above, first_above, next_start - 1
        return (
            None,
            min(address, last_below + 1) if below else end,
            max(address, first_above - 1) if above else next_start,
        )


class UninitializedOrigin(Struct, frozen=True):
    """The load that first read memory which nothing had written."""

    operation: Operation
    callers: tuple[Operation, ...]
    region: Region
    thread: ThreadId  # the first that did
    offset: int
    size: int


class Memory:
    """The memory that outlives a launch. Unless it `is_concrete`, the contents of allocations are unknown."""

    def __init__(self, *, is_concrete: bool) -> None:
        self.is_concrete = is_concrete
        self.global_space = AddressSpace("global")
        self.const_space = AddressSpace("const")
        self._origins: dict[object, tuple[int, UninitializedOrigin]] = {}  # each with its taint

    def allocate(self, name: str, size: int | None, storage: Storage | None = None, start: int | None = None) -> Region:
        """An allocation in global memory. By default concrete memory starts as uninitialized zeros."""
        if storage is None:
            storage = Bytes(size or 0, Unknown.UNINITIALIZED) if self.is_concrete else Storage()
        return self.global_space.add(name, size, storage, start=start)

    def without_contents(self) -> "Memory":
        """The same allocations at the same addresses, with unknown contents. An image places its own variables."""
        copy = Memory(is_concrete=False)
        copy.global_space._next_start = self.global_space._next_start
        regions: dict[Region | None, Region] = {
            region: copy.allocate(region.name, region.size, start=region.start)
            for region in self.global_space.regions
            if not region.is_variable
        }
        for region in self.global_space.regions:
            if region.alias_of:
                regions[region].alias_of = regions[region.alias_of]
        return copy

    def taint_for(self, origin: UninitializedOrigin) -> int:
        """Taints have 8 bits, so the origins past the first 250 are not told apart."""
        key = origin.operation, origin.callers, origin.region if origin.region.storage else origin.region.name
        taint = Unknown.UNINITIALIZED + 1 + len(self._origins)
        if key not in self._origins and taint > _LARGEST_TAINT:
            return Unknown.UNINITIALIZED.value
        return self._origins.setdefault(key, (taint, origin))[0]

    def uninitialized_origin(self, taint: int) -> UninitializedOrigin | None:
        return next((origin for own, origin in self._origins.values() if own == taint), None)
