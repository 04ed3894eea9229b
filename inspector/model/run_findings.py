"""The findings that need the host program to run. `render/run_findings.py` has their sentences."""

from typing import Literal

from inspector.model.findings import Finding, ThreadIndex
from inspector.model.launch_errors import LaunchError
from inspector.model.run import Buffer, Work
from inspector.model.source import Location

Role = Literal["source", "destination", "pointer"]


class LaunchRejected(Finding):
    kind = "launch_fails"

    kernel: str
    error: str
    cause: LaunchError


class BufferFinding(Finding):
    buffer: Buffer

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.buffer.at, self.buffer.freed_at)


class WrongMemory(Finding):
    """A copy or memset was given an address outside the kind of memory that it needs."""

    kind = "bad_copy"

    call: str
    role: Role
    address: int
    expected: Literal["device", "host", "symbol"]
    buffer: Buffer | None


class CopyOverrun(BufferFinding):
    kind = "bad_copy"

    call: str
    role: Role
    offset: int
    size: int


class HostOverrun(Finding):
    """A copy is longer than the block from `malloc` or `new` that it starts at."""

    kind = "bad_copy"

    call: str
    role: Role
    size: int
    available: int


class PitchTooSmall(Finding):
    kind = "bad_copy"

    call: str
    role: Role
    pitch: int
    width: int


class DestroyedHandle(Finding):
    kind = "use_after_free"

    call: str
    noun: str  # "stream" or "event"
    destroyed_at: Location | None

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.destroyed_at,)


class InvalidFree(Finding):
    kind = "bad_free"

    call: str
    buffer: Buffer | None
    offset: int = 0


class UseAfterFree(BufferFinding):
    kind = "use_after_free"

    user: Work | None  # None for host code
    access_at: Location | None = None  # in a kernel

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.access_at, self.buffer.freed_at)


class HostAccess(BufferFinding):
    kind = "device_pointer_on_host"

    offset: int


class UninitializedCopy(BufferFinding):
    kind = "uninitialized"

    call: str
    unwritten_bytes: int  # in the first row that has any
    first_offset: int


class UninitializedResult(Finding):
    """A value that was computed from memory which nothing wrote reaches the host. Reported at the load."""

    kind = "uninitialized"

    space: str
    buffer: Buffer | None  # that the load read, in global memory
    delivery: Work  # the copy, or the kernel that stored it where the host can read it

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.delivery.at, self.buffer.at if self.buffer else None)


class EarlyTiming(Finding):
    kind = "missing_sync"

    unfinished: Work


class MissingSync(Finding):
    """An access that is not ordered after `earlier`, which touches the same bytes."""

    kind = "missing_sync"

    later: Work | None  # None for host code
    later_writes: bool
    earlier: Work
    earlier_writes: bool
    buffer: Buffer
    offset: int

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.earlier.at,)


class OutputLost(Finding):
    """The program ended without waiting for a kernel that prints."""

    kind = "missing_sync"

    kernel: str


class KernelFinding(Finding):
    """Reported at the launch."""

    kernel: str
    access_at: Location | None

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.access_at,)


class InvalidAddress(KernelFinding):
    """A kernel used an address that is nowhere near device memory."""

    kind = "host_pointer"

    thread: ThreadIndex
    address: int
    parameter: str | None  # the one whose value is just below the address


class StackOverflow(KernelFinding):
    kind = "kernel_fault"

    depth: int
    size: int
    limit: int


class Deadlock(KernelFinding):
    kind = "deadlock"


class KernelAborted(KernelFinding):
    kind = "kernel_fault"

    error: str
