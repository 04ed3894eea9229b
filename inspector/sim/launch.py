"""What goes into a simulation, and what comes out."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct, field

from inspector.ir.operations import Operation
from inspector.model.architecture import WARP_SIZE

Dim3: TypeAlias = tuple[int, int, int]
# An `int` is an integer, an address or a float's bits. A mapping gives parts of a struct by their byte offsets.
# Whatever is None or left out is unknown.
Argument: TypeAlias = int | bytes | Mapping[int, bytes] | None


class Launch(Struct, frozen=True):
    grid: Dim3
    block: Dim3
    arguments: Sequence[Argument] = ()
    shared_bytes: int | None = 0  # dynamic shared memory; None if unknown
    is_y_fastest: bool = False  # a what-if that no GPU offers: warps are filled along y before x

    @property
    def block_size(self) -> int:
        return math.prod(self.block)

    @property
    def block_count(self) -> int:
        return math.prod(self.grid)

    @property
    def warps_per_block(self) -> int:
        return -(-self.block_size // WARP_SIZE)


class Budget(Struct, frozen=True):
    """Work is roughly microseconds, but is counted from the instructions, so that results can be reproduced."""

    work: float = math.inf
    # Only with unknown inputs: a loop that has taken this much skips to its last iterations, or else to its end.
    work_for_loops: float = math.inf
    stack_bytes: float = math.inf  # for each thread's calls, once it is in a recursion


class StopError(Exception):
    """Ends a simulation. Any other exception is a bug in cuinspect and is never caught."""

    def __init__(self, operation: Operation | None, callers: tuple[Operation, ...] = ()) -> None:
        super().__init__(operation and str(operation.instruction))
        self.operation, self.callers = operation, callers


class KernelFaultError(StopError):
    """The kernel did something that aborts a launch on a GPU."""

    error: str  # the runtime's name for it


class IllegalAddressError(KernelFaultError):
    error = "cudaErrorIllegalAddress"


class StackOverflowError(IllegalAddressError):
    def __init__(self, operation: Operation, callers: tuple[Operation, ...], size: int) -> None:
        super().__init__(operation, callers)
        self.size = size


class MisalignedAddressError(KernelFaultError):
    error = "cudaErrorMisalignedAddress"


class TrapError(KernelFaultError):
    error = "cudaErrorLaunchFailure"


class AssertionFailedError(KernelFaultError):
    error = "cudaErrorAssert"


class DeadlockError(KernelFaultError):
    """No thread can go on. A GPU would hang, or hit its watchdog."""

    error = "cudaErrorLaunchTimeout"


class UnsupportedError(StopError):
    """The simulator cannot execute an instruction, or call a function."""

    def __init__(self, what: str, operation: Operation | None = None, callers: tuple[Operation, ...] = ()) -> None:
        super().__init__(operation, callers)
        self.what = what


class BudgetExceededError(StopError):
    pass


class Outcome(Struct):
    stop: StopError | None = None
    work: float = 0
    blocks: int = 0  # that ran to their end
    # With unknown inputs the simulation goes on where it would otherwise stop. These say what it passed over.
    skipped_loops: dict[Operation, None] = field(default_factory=dict)  # the first operation of each
    unknown_branches: dict[Operation, None] = field(default_factory=dict)
    unknown_addresses: dict[Operation, None] = field(default_factory=dict)
    unsupported: dict[Operation, str] = field(default_factory=dict)  # each with its opcode or its callee's name

    @property
    def is_exact(self) -> bool:
        """Whether the observers saw exactly what the simulated blocks do."""
        passed_over = self.skipped_loops or self.unknown_branches or self.unknown_addresses or self.unsupported
        return not self.stop and not passed_over
