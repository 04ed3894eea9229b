"""What the caller chooses: the launch, the budget, and what to do about things that a launch does not settle."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from inspector.ir.evaluator.integers import integer_rule
from inspector.ir.evaluator.values import DATA, UNDEFINED
from inspector.ir.operations import Opcode, Operation

Dim3 = tuple[int, int, int]


class Pointer(NamedTuple):
    """Into global memory. Two with one `base` point into one allocation, which is aligned as `cudaMalloc` does."""

    base: str
    offset: int = 0


class Member(NamedTuple):
    size: int
    value: int | Pointer


# An `int` may be negative, and is a float's bits. A struct is its members by offset. What is left out is unknown.
Argument = int | Pointer | Mapping[int, Member] | None


class Launch(NamedTuple):
    grid: Dim3
    block: Dim3
    arguments: Sequence[Argument] = ()
    shared_bytes: int | None = None  # dynamic
    is_y_first: bool = False  # as if the kernel's threads were dealt to warps with y fastest, which no GPU does
    may_overlap: bool = False  # two bases may be one allocation, so what is stored in global memory is not remembered

    @property
    def block_size(self) -> int:
        return math.prod(self.block)

    def thread_index(self, thread: int) -> Dim3:
        x, y, _ = self.block
        if self.is_y_first:
            return thread // y % x, thread % y, thread // (x * y)
        return thread % x, thread // x % y, thread // (x * y)


class Budget(NamedTuple):
    steps: int = 100_000  # instructions of a warp, summed over the warps
    memory: int = 1 << 20  # bytes written
    turns: int | None = None  # of one loop. Then the warp goes on after it, and what the loop writes is unknown


class Policy:
    """By default, whatever the launch does not settle is unknown. A subclass may make values up instead."""

    undefined = UNDEFINED  # what a register holds before its first write
    hashes = False  # whether a result that has no rule is a hash of its operation and operands, taken as its bits
    contested = frozenset({"global", "shared", "local"})  # where what is not followed may write
    is_racy = True  # whether others may also write at an atomic or a volatile load, and not only at a barrier

    def rule(self, opcode: Opcode) -> Callable[..., int] | None:
        """From the known sources of a pure instruction to its result. Asked once, when the instruction is decoded."""
        return integer_rule(opcode)

    def note_hashed(self, operation: Operation) -> None:
        """Told of each instruction that has no rule, when it is decoded."""

    def load(self, operation: Operation, address: int, size: int, epoch: int) -> int:
        """What memory holds where no followed thread has written. `epoch` counts the times that others may have."""
        return DATA

    def branch(self, operation: Operation) -> bool | None:
        """Whether a branch on an unknown is taken. With None both ways are looked at, and their events are in doubt."""
        return None
