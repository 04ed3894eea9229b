"""A warp, as an instruction sees it: its lanes, its registers and its memory."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from inspector.ir.evaluator.block import ThreadBlock
from inspector.ir.evaluator.memory import Cells
from inspector.ir.evaluator.trace import Access, Doubt, Event, NotFollowedError
from inspector.ir.evaluator.values import (
    ARGUMENT,
    DATA,
    FULL_MASK,
    OPAQUE,
    WARP_SIZE,
    Lanes,
    in_lane,
    lanes_of,
    merged,
    spread,
    unknown_among,
    varying,
)
from inspector.ir.operations import Operation

_LANE_MASKS: dict[str, Callable[[int], int]] = {
    "%laneid": lambda lane: lane,
    "%lanemask_eq": lambda lane: 1 << lane,
    "%lanemask_lt": lambda lane: (1 << lane) - 1,
    "%lanemask_le": lambda lane: (2 << lane) - 1,
    "%lanemask_ge": lambda lane: FULL_MASK & -1 << lane,
    "%lanemask_gt": lambda lane: FULL_MASK & -2 << lane,
}


class Warp(ABC):
    def __init__(self, block: ThreadBlock, index: int, mask: int) -> None:
        self.block, self.index = block, index
        self.mask = mask  # the lanes that run the present instruction
        self.alive = mask  # those whose registers still matter
        self.doubt, self.cause = Doubt.NONE, -1
        self.callers: tuple[Operation, ...] = ()
        self.registers: list[Lanes] = []
        self._followed = mask
        self._all = FULL_MASK >> max(0, WARP_SIZE * (index + 1) - block.launch.block_size)
        self._only_lane = lanes_of(mask)[0] if mask.bit_count() == 1 else None

    @property
    def is_whole(self) -> bool:
        """Whether it is known which lanes are here."""
        return self._followed == self._all and self.doubt != Doubt.WHICH

    def write(self, slot: int, value: Lanes) -> None:
        self.registers[slot] = value if self.mask == self.alive else merged(value, self.registers[slot], self.mask)

    def add_doubt(self, doubt: Doubt, reason: int) -> None:
        if doubt >= self.doubt:
            self.doubt, self.cause = doubt, reason & self.cause if doubt == self.doubt else reason

    def record(self, kind: Callable[..., Event], operation: Operation, *details: Any) -> None:
        self.block.trace.events.append(kind(operation, self.index, self.mask, self.doubt, self.callers, *details))

    def for_lanes(self, value_in: Callable[[int], int]) -> Lanes:
        if self._only_lane is not None:
            return value_in(self._only_lane)
        lanes = lanes_of(self.mask)
        if len(lanes) == WARP_SIZE:
            return list(map(value_in, lanes))
        values = {lane: value_in(lane) for lane in lanes}
        return [values.get(lane, values[lanes[0]]) for lane in range(WARP_SIZE)]

    def apart(self, value: Lanes) -> Lanes:
        """The same, where lanes need not agree on an unknown."""
        return varying(value) if isinstance(value, int) and value < 0 and self._only_lane is None else value

    def absent(self, operation: Operation, *known: int) -> int:
        """A result that lanes which are not followed have a part in."""
        result = operation.results[0]
        if not self.block.policy.hashes or not result:
            return OPAQUE
        return hash((zlib.crc32(operation.opcode.label.encode()), *known)) >> 8 & (1 << result.width) - 1

    def test(self, condition: Lanes, is_negated: bool) -> tuple[int, int, int]:
        """The lanes where it holds, those where it is unknown, and why."""
        if isinstance(condition, int):
            if condition < 0:
                return 0, self.mask, condition
            return self.mask if bool(condition) != is_negated else 0, 0, 0
        true = unknown = 0
        for lane in lanes_of(self.mask):
            if condition[lane] > 0:
                true |= 1 << lane
            elif condition[lane]:
                unknown |= 1 << lane
        reason = unknown_among([condition[lane] for lane in lanes_of(unknown)])
        return self.mask & ~true & ~unknown if is_negated else true, unknown, reason

    def _space(self, access: Access) -> str | None:
        """A call's parameters lie in local memory."""
        if access.space == "param":
            return self.block.addresses.space_of(access.address(lanes_of(access.mask)[0])) or "param"
        return access.space

    def load(self, access: Access, offset: int, size: int) -> Lanes:
        block, space = self.block, self._space(access)
        is_uniform = isinstance(access.base, int) and space != "local"
        shared = block.memory.get(space or "")
        if not (block.local if shared is None else shared) and not block.policy.hashes and space != "param":
            return DATA if is_uniform else self.apart(DATA)

        def unwritten(address: int, size: int) -> int:
            value = block.policy.load(access.operation, address, size, block.epochs.get(space or "", 0))
            return ARGUMENT if value == DATA and space == "param" else value

        def read(lane: int) -> int:
            address = access.address(lane)
            cells = block.local.get(WARP_SIZE * self.index + lane, _NO_CELLS) if shared is None else shared
            return address & DATA if address < 0 else cells.read(address + offset, size, unwritten)

        return read(0) if is_uniform else self.for_lanes(read)

    def store(self, access: Access, offset: int, size: int, value: Lanes) -> None:
        block, space = self.block, self._space(access)
        shared = block.memory.get(space or "")
        if (self.doubt and space != "local") or (space == "global" and block.launch.may_overlap):
            value = DATA
        if space and not (block.local if shared is None else shared) and max(spread(value)) < 0:
            return
        for lane in lanes_of(access.mask):
            address = access.address(lane)
            if address < 0:
                block.forget([space] if space else block.epochs)
                return
            cells = block.local.setdefault(WARP_SIZE * self.index + lane, Cells()) if shared is None else shared
            before = len(cells)
            cells.write(address + offset, size, in_lane(value, lane))
            block.written += len(cells) - before
        if block.written > block.budget.memory:
            raise NotFollowedError(f"it writes more than {block.budget.memory:,} bytes")

    def special(self, name: str) -> Lanes:
        launch, (stem, _, axis) = self.block.launch, name.partition(".")
        sizes = {"%ntid": launch.block, "%nctaid": launch.grid, "%ctaid": self.block.index}
        if stem in sizes and axis:
            return sizes[stem]["xyz".index(axis)]
        if name == "%dynamic_smem_size" and launch.shared_bytes is not None:
            return launch.shared_bytes
        lanes = range(WARP_SIZE) if self._only_lane is None else [self._only_lane]
        if stem == "%tid" and axis:
            values = [launch.thread_index(WARP_SIZE * self.index + lane)["xyz".index(axis)] for lane in lanes]
        elif name in _LANE_MASKS:
            values = [_LANE_MASKS[name](lane) for lane in lanes]
        else:
            return zlib.crc32(name.encode()) if self.block.policy.hashes else OPAQUE
        return values[0] if len(set(values[: self._all.bit_length()])) == 1 else values

    @abstractmethod
    def call(self, operation: Operation, symbol: str, arguments: list[Lanes], results: list[int]) -> Iterator[None]: ...

    @abstractmethod
    def call_within(self, operation: Operation, entry: int) -> Iterator[None]:
        """A subroutine of machine code, which shares its caller's registers."""


# One that has to wait for other warps returns an iterator, which yields at each wait.
Step = Callable[[Warp], Iterator[None] | None]
_NO_CELLS = Cells()
