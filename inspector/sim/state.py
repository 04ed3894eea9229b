"""The state of a running launch, and of one batch of its blocks."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from inspector.ir.arithmetic.lanes import Bits
from inspector.ir.effects import Space
from inspector.ir.expr import Variable
from inspector.sim.events import Broadcast
from inspector.sim.images import Image, Layout
from inspector.sim.launch import Argument, Budget, Launch, Outcome
from inspector.sim.memory import WINDOWS, AddressSpace, Region
from inspector.sim.storage import Bytes, Elements, Storage, padded
from inspector.sim.threads import ThreadLayout
from inspector.sim.values import Indexes, Unknown

DYNAMIC_SHARED = ""  # the name of the one region that all `extern __shared__` arrays share
# What the driver sets aside in each block. Its users clear single bits of it, so it counts as initialized.
RESERVED_SHARED = Variable("reserved shared memory", space="shared", size=1024)
_LARGEST_SHARED = 1 << 18  # bytes, for a region of unknown size
_LARGEST_STACK = 1 << 19
_ROW = 16  # bytes. Local memory is interleaved by thread in rows of this size, so that unused stack costs nothing


class LaunchState:
    def __init__(
        self,
        image: Image,
        symbol: str,
        launch: Launch,
        observer: Broadcast,
        budget: Budget,
        externals: Mapping[str, Callable[[Any], None]],
        specials: Mapping[str, int],
    ) -> None:
        self.image, self.symbol, self.launch = image, symbol, launch
        self.observer, self.budget, self.externals, self.specials = observer, budget, externals, specials
        self.memory = image.memory
        self.is_concrete = image.memory.is_concrete
        self.outcome = Outcome()
        self.stores = 0  # counts the changes to memory that another thread could be waiting for
        self.spaces: dict[Space, AddressSpace] = {
            "global": self.memory.global_space,
            "const": self.memory.const_space,
            "shared": AddressSpace("shared"),
            "local": AddressSpace("local"),
            "param": AddressSpace("param"),
        }
        self._layout = image.parameters(symbol)
        self.parameters = _pack(launch, self._layout, is_concrete=self.is_concrete)
        self.spaces["param"].add("parameters", self.parameters.data.size, self.parameters, start=0)
        if image.has_physical_shared_addresses:
            self.spaces["shared"].add(DYNAMIC_SHARED, None, start=0)
        self._regions: dict[object, Region] = {}

    def space_of(self, variable: Variable) -> str:
        declared = self.image.declarations.get(variable.name)
        return variable.space or (declared.space if declared else "global")

    def window_of(self, variable: Variable) -> int:
        return next((start for space, start in WINDOWS.items() if space == self.space_of(variable)), 0)

    def address_of(self, variable: Variable, depth: int) -> int:
        """`depth` is the number of calls in progress, since each has its own local variables."""
        space = self.space_of(variable)
        if space == "param":
            return self._layout[variable.index or 0][0]
        if space == "local":
            return self._place("local", (variable, depth), variable.name, variable.size)
        if space != "shared":
            return self.image.address_of(variable)
        size = variable.size if variable.space else self.image.declarations[variable.name].size
        if size is None:
            return self._place("shared", DYNAMIC_SHARED, DYNAMIC_SHARED, self.launch.shared_bytes)
        return self._place("shared", variable.name, variable.name, size)

    def _place(self, space: Space, key: object, name: str, size: int | None) -> int:
        if key not in self._regions:
            self._regions[key] = self.spaces[space].add(name, size, is_variable=bool(name))
        return self._regions[key].start


class Batch:
    """Blocks that run together. It holds their shared and local memory."""

    def __init__(self, state: LaunchState, blocks: Indexes) -> None:
        self.state = state
        self.observer = state.observer
        self.layout = ThreadLayout(state.launch, blocks)
        self.is_alive = np.zeros(self.layout.size, bool)
        self.is_alive[self.layout.threads] = True
        self.alive_count = self.layout.threads.size
        self.copies: Any = None  # the asynchronous copies in flight; `copies` makes it on first use
        self._storage: dict[Region, Bytes] = {}
        self._fill = dict.fromkeys(("shared", "local"), Unknown.UNINITIALIZED.value)
        self._specials: dict[str, Bits | None] = {}

    def special(self, name: str) -> Bits | None:
        if name not in self._specials:
            given = self.state.specials.get(name)
            self._specials[name] = self.layout.special(name) if given is None else np.uint32(given)
        return self._specials[name]

    def storage(self, region: Region) -> Storage:
        if region.storage:
            return region.storage
        if region.space in self.state.image.unread_spaces:
            return Storage()
        if region not in self._storage:
            copies = self.layout.blocks.size if region.space == "shared" else self.layout.size
            size = copies * self.capacity(region)
            fill = 0 if region.name == RESERVED_SHARED.name else self._fill[region.space]
            self._storage[region] = Bytes(size, fill, is_concrete=self.state.is_concrete)
        return self._storage[region]

    def local_digests(self) -> list[bytes]:
        return [storage.digest() for region, storage in self._storage.items() if region.space == "local"]

    def capacity(self, region: Region) -> int:
        """The bytes of one block's or one thread's copy of a region."""
        if region.size is not None:
            return padded(region.size)
        return _LARGEST_SHARED if region.space == "shared" else _LARGEST_STACK

    def byte_positions(self, region: Region, threads: Indexes, offsets: Indexes) -> Indexes:
        """Where these threads' accesses lie in the region's storage."""
        if region.space == "local":
            return (offsets // _ROW * self.layout.size + threads) * _ROW + offsets % _ROW
        if region.space == "shared" and self.layout.blocks.size > 1:
            slots = self.layout.slots if threads.size == self.layout.size else self.layout.slots.take(threads)
            return offsets + slots * self.capacity(region)
        return offsets

    def next_element(self, region: Region, elements: Elements, index: int, width: int) -> Elements:
        """The positions of element `index` of a vector access."""
        row, within = divmod(index, 8 * _ROW // width) if region.space == "local" else (0, index)
        return elements + (row * self.layout.size * 8 * _ROW // width + within) if index else elements

    def forget(self, space: str, taint: int, *, initializes: bool = True) -> None:
        """Marks a whole state space as unknown. An atomic does not initialize the arrays that nothing has touched."""
        if space in self._fill:
            taint = min(taint, Unknown.DATA.value)
            self._fill[space] = taint if initializes else self._fill[space]
            for region, storage in self._storage.items():
                if region.space == space:
                    storage.forget(taint)


def _pack(launch: Launch, layout: Layout, *, is_concrete: bool) -> Bytes:
    size = max((offset + length for offset, length in layout), default=0)
    parameters = Bytes(size, 0 if is_concrete else Unknown.ARGUMENT, is_concrete=is_concrete)
    for (offset, length), argument in zip(layout, launch.arguments, strict=False):
        for start, data in _pieces(argument, length).items():
            parameters.set_bytes(offset + start, data[: max(0, length - start)])
    return parameters


def _pieces(argument: Argument, size: int) -> Mapping[int, bytes]:
    if isinstance(argument, int):
        return {0: (argument % (1 << 8 * size)).to_bytes(size, "little")}
    return {0: argument} if isinstance(argument, bytes) else argument or {}
