"""Theoretical occupancy: the resident blocks per SM of a kernel on an architecture, and what limits them."""

from bisect import bisect_left
from functools import cache, lru_cache
from math import prod

from msgspec.structs import replace

from inspector.model.architecture import Arch
from inspector.model.program import Kernel
from inspector.model.record import Record
from inspector.reference import load_table

WARP = 32
MAX_THREADS = 1024
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)
DEFAULT_SHARED = 48 * 1024  # for one block, unless the kernel opts in to more
BLOCK_SIZES = range(WARP, MAX_THREADS + 1, WARP)

_REGISTERS = 65536
_REGISTER_UNIT = 256  # a warp's registers are allocated in these steps


class Limits(Record):
    number: int
    warps: int
    blocks: int
    shared_kb: int
    barriers: int | None = None
    block_registers: int = _REGISTERS
    partitions: int = 4  # each has its own share of the registers, and a warp lives in one

    @property
    def reserved_shared(self) -> int:
        return 1024 if self.number >= 80 else 0

    @property
    def block_shared(self) -> int:
        """The most that one block can have, with the opt-in where there is one."""
        return self.shared_kb * 1024 - self.reserved_shared if self.number >= 70 else DEFAULT_SHARED


class Residency(Record):
    blocks: int
    limited_by: tuple[str, ...]  # of "registers", "shared memory", "warps", "blocks" and "barriers"


class Reduction(Record):
    """How much less of each resource a kernel must use for one more block to be resident."""

    registers: int  # per thread
    shared_bytes: int  # per block, static and dynamic together


class Occupancy(Record):
    limits: Limits
    registers: int
    shared_bytes: int
    barriers: int
    launch_bound: int | None

    @property
    def max_threads(self) -> int:
        """The largest block that can be launched."""
        return min(self.register_threads, self.launch_bound or MAX_THREADS)

    @property
    def register_threads(self) -> int:
        """The largest block whose registers fit. The hardware allocates a block's warps in multiples of four."""
        warps = self.limits.block_registers // self._warp_registers // 4 * 4
        return min(MAX_THREADS, warps * WARP)

    @property
    def _warp_registers(self) -> int:
        return _round_up(max(self.registers, 1) * WARP, _REGISTER_UNIT)

    def resident(self, threads: int, dynamic_shared: int = 0) -> Residency:
        """Matches the runtime's occupancy calculator, which ignores `__launch_bounds__`."""
        allowed = self._blocks_allowed(threads, dynamic_shared)
        blocks = min(allowed.values())
        return Residency(blocks, tuple(name for name, most in allowed.items() if most == blocks))

    def reduction_for_next_block(self, threads: int, dynamic_shared: int = 0) -> Reduction | None:
        """None if fewer registers and less shared memory would not help, because something else is a limiter too."""
        blocks, shared = self.resident(threads, dynamic_shared).blocks, self.shared_bytes + dynamic_shared

        def gains_a_block(registers: int, shared_bytes: int) -> bool:
            return replace(self, registers=registers, shared_bytes=shared_bytes).resident(threads).blocks > blocks

        if not gains_a_block(0, 0):
            return None
        # The two limits are independent, so each is searched for with the other resource unused.
        return Reduction(
            bisect_left(range(self.registers), True, key=lambda saved: gains_a_block(self.registers - saved, 0)),
            bisect_left(range(shared), True, key=lambda saved: gains_a_block(0, shared - saved)),
        )

    def _blocks_allowed(self, threads: int, dynamic_shared: int) -> dict[str, int]:
        """The resident blocks that each resource would allow if it were the only limit."""
        limits, warps = self.limits, _round_up(threads, WARP) // WARP
        register_warps = _REGISTERS // limits.partitions // self._warp_registers * limits.partitions
        allowed = {
            "registers": register_warps // warps if threads <= self.register_threads else 0,
            "warps": limits.warps // warps if threads <= MAX_THREADS else 0,
            "blocks": limits.blocks,
        }
        shared = self.shared_bytes + dynamic_shared
        if allocated := _round_up(shared + limits.reserved_shared, 128 if limits.number >= 80 else 256):
            allowed["shared memory"] = limits.shared_kb * 1024 // allocated if shared <= limits.block_shared else 0
        if limits.barriers and self.barriers:
            allowed["barriers"] = limits.barriers // self.barriers
        return allowed


@cache
def limits_of(arch: Arch) -> Limits | None:
    row = load_table("limits")["architectures"].get(str(arch.number))
    return Limits(arch.number, **row) if row else None


def most_block_shared() -> int:
    """The most shared memory that a block can have on any architecture."""
    return max(Limits(int(number), **row).block_shared for number, row in load_table("limits")["architectures"].items())


def occupancy_of(kernel: Kernel, arch: Arch) -> Occupancy | None:
    """None without a cubin's figures, and for an architecture whose limits are not known."""
    limits = limits_of(arch)
    if limits is None or kernel.registers is None or kernel.shared_bytes is None:
        return None
    bound = prod(kernel.required_block) if kernel.required_block else kernel.launch_bound
    return Occupancy(limits, kernel.registers, kernel.shared_bytes, kernel.barriers or 0, bound)


@lru_cache(maxsize=4096)  # a library's thousands of kernels share few combinations
def blocks_per_sm(occupancy: Occupancy) -> dict[int, int]:
    return {threads: occupancy.resident(threads).blocks for threads in BLOCK_SIZES}


def _round_up(number: int, unit: int) -> int:
    return number + -number % unit
