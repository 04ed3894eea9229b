"""The runtime's allocations, as regions of the simulator's memory at addresses that are valid in the host program."""

import mmap
from collections import deque
from typing import Literal

from msgspec.structs import replace

from inspector.formats.alignment import round_up
from inspector.model.capture import Note
from inspector.model.run import Buffer, MemoryKind
from inspector.model.source import Location
from inspector.runtime.errors import RunStoppedError
from inspector.runtime.host import SHARED_BYTES, SHARED_START, STAGING_BYTES, Host
from inspector.sim.memory import WINDOWS, Memory, Region, window_at
from inspector.sim.storage import Bytes, padded
from inspector.sim.values import Unknown

DEVICE_MEMORY_BYTES = 16 << 30  # only the pages that are touched take memory on this machine

READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
# The host program has nothing mapped after the shared range, so it crashes when it dereferences a device pointer.
_RANGES = {
    "shared": range(SHARED_START + 2 * STAGING_BYTES, SHARED_START + SHARED_BYTES),
    "device": range(SHARED_START + SHARED_BYTES, SHARED_START + 33 * SHARED_BYTES),
}
_GAP = 4 << 20  # at least, so that an overrun does not land in the next allocation
_LARGE_GAP = 36 << 30  # so that even a wrapped 32-bit index of floats is nearest to its own allocation
_FREED_KEPT = 4096


class Allocation:
    def __init__(self, region: Region, buffer: Buffer) -> None:
        self.region = region
        self.buffer = buffer
        self.address = region.start + WINDOWS.get(region.space, 0)
        self.size = buffer.size
        self.is_freed = False
        self.widest_store = 0  # bytes of the widest element that a kernel has stored in it

    @property
    def storage(self) -> Bytes:
        assert isinstance(self.region.storage, Bytes)
        return self.region.storage

    @property
    def is_host_visible(self) -> bool:
        return self.address in _RANGES["shared"]

    @property
    def page_bytes(self) -> int:
        return round_up(max(self.size, 1), mmap.PAGESIZE)


class DeviceMemory:
    """Addresses are never reused, so a stale pointer still identifies the allocation that it came from."""

    def __init__(self, host: Host) -> None:
        self.simulated = Memory(is_concrete=True)
        self.used_bytes = 0
        self.by_region: dict[Region, Allocation] = {}
        self.registered: dict[range, Allocation | None] = {}  # by `cudaHostRegister`, with the device's copy
        self.untouched: list[Allocation] = []  # pinned and managed memory that may never have been accessed
        self._host = host
        self._next = {name: addresses.start for name, addresses in _RANGES.items()}
        self._freed: deque[Allocation] = deque()
        self._freed_storage = Bytes(0)  # what all freed allocations share, so that they take no memory

    def allocate(self, kind: MemoryKind, size: int, at: Location | None, name: str | None = None) -> Allocation:
        if kind in ("pinned", "managed"):
            start = self._reserve("shared", size, name is None)
            storage = Bytes(size, buffer=self._host.shared(start, padded(size)))
            self._host.protect(start, size, READ_WRITE)
        else:
            start = self._reserve("device", size, kind == "device")
            storage = Bytes(size, 0 if kind == "variable" else Unknown.UNINITIALIZED)
        region = self.simulated.global_space.add(name or "", size, storage, start=start, is_variable=bool(name))
        self.used_bytes += size
        allocation = self.adopt(region, Buffer(kind, size, at, name))
        if allocation.is_host_visible and not name:
            self.untouched.append(allocation)
        return allocation

    def registered_range(self, address: int) -> range | None:
        return next((each for each in self.registered if address in each), None)

    def map_registered(self, addresses: range) -> None:
        """Memory from `cudaHostRegister` cannot be shared with the program, so kernels use a copy at its address."""
        if self.registered[addresses] is None:
            region = self.simulated.allocate("", len(addresses), Bytes(len(addresses)), addresses.start)
            self.registered[addresses] = self.adopt(region, Buffer("pinned", len(addresses), None))

    def unregister(self, addresses: range) -> None:
        if mirror := self.registered.pop(addresses):
            self._forget(mirror.region)

    def adopt(self, region: Region, buffer: Buffer) -> Allocation:
        allocation = self.by_region[region] = Allocation(region, buffer)
        return allocation

    def free(self, allocation: Allocation, at: Location | None) -> None:
        allocation.is_freed = True
        allocation.buffer = replace(allocation.buffer, freed_at=at)
        if self._freed_storage.data.size < allocation.size:
            self._freed_storage = Bytes(allocation.size)
        allocation.region.storage = self._freed_storage
        self.used_bytes -= allocation.size
        if allocation.is_host_visible:
            self.untouched = [each for each in self.untouched if each is not allocation]
            self._host.protect(allocation.address, allocation.page_bytes, 0)
            self._host.discard(allocation.address, allocation.page_bytes)
        self._freed.append(allocation)
        if len(self._freed) > _FREED_KEPT:  # using an older one is reported as an invalid address instead
            self._forget(self._freed.popleft().region)

    def _forget(self, region: Region) -> None:
        self.simulated.global_space.remove(region)
        del self.by_region[region]

    def find(self, address: int) -> Allocation | None:
        """The allocation that contains the address, or that the address lies a little way outside."""
        space, window = window_at(address)
        if space == "const":
            region = self.simulated.const_space.find(address - window)
        elif any(address in addresses for addresses in _RANGES.values()):
            region = self.simulated.global_space.find(address)
        else:
            return None
        return self.by_region.get(region) if region else None

    def _reserve(self, name: Literal["shared", "device"], size: int, is_large_gap_wanted: bool) -> int:
        start = self._next[name]
        has_room = is_large_gap_wanted and start < _RANGES[name].start + len(_RANGES[name]) // 2
        self._next[name] += round_up(2 * size, _GAP) + (_LARGE_GAP if has_room else _GAP)
        if self._next[name] not in _RANGES[name]:
            raise RunStoppedError(
                Note("The run stopped: the program's allocations used up the simulated address space.")
            )
        return start
