"""The result of running a whole program."""

from collections.abc import Collection
from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.assumptions import Sizes
from inspector.model.capture import Note
from inspector.model.findings import Finding
from inspector.model.launch_errors import LaunchError
from inspector.model.record import Record
from inspector.model.source import Diagnostic, Location
from inspector.model.timeline import Direction, EventKind

SIMULATED_SUFFIX = " (simulated)"  # ends the name of the simulated GPU

MemoryKind = Literal["device", "pinned", "managed", "variable", "heap"]  # the heap is that of device `malloc`


class Buffer(Record):
    """An allocation of the runtime's, or a `__device__` variable."""

    kind: MemoryKind
    size: int  # 0 if it is found without running, and is not known
    at: Location | None  # where it was allocated
    name: str | None = None  # a variable's
    freed_at: Location | None = None


class Work(Record):
    """A launch, copy or memset that was queued on a stream."""

    name: str  # of the kernel, or of the runtime function
    is_kernel: bool
    at: Location | None
    stream: str


class ArgumentValue(Record):
    name: str | None
    type: str | None
    data: bytes
    value: int | float | None  # None for a struct
    buffer: Buffer | None = None  # for a pointer, what it points into
    buffer_offset: int = 0


class RunLaunch(Record):
    """One launch, as it really happened."""

    at: Location | None
    kernel: str  # unqualified
    symbol: str
    grid: Sizes
    block: Sizes
    dynamic_shared_bytes: int
    arguments: tuple[ArgumentValue, ...]
    error: str | None = None  # the launch's own error, or the one that the kernel caused
    rejection: LaunchError | None = None  # why the runtime did not accept it


class RuntimeCall(Record):
    """A call that allocates, frees, queues work or waits. Consecutive repeats are counted, not listed."""

    at: Location | None
    name: str
    kind: EventKind
    waited: bool  # whether the host waited for the GPU in it
    stream: str | None = None
    bytes: int | None = None
    direction: Direction | None = None
    error: str | None = None
    times: int = 1


class Run(Record):
    name: str
    arch: Arch | None = None  # of the simulated GPU. None if the program ran on a real one
    status: int | None = None  # negative for a signal; None if the program did not run to its end
    stdout: str = ""
    stderr: str = ""
    output: str = ""  # both streams, in the order of arrival
    unsupported: str | None = None  # the call or instruction that stopped the simulation
    stopped: Note | None = None  # why the program did not run to its end
    diagnostics: tuple[Diagnostic, ...] = ()
    findings: tuple[Finding, ...] = ()
    launches: tuple[RunLaunch, ...] = ()
    calls: tuple[RuntimeCall, ...] = ()
    notes: tuple[Note, ...] = ()

    def first_launch(self, symbols: Collection[str], near: Location | None = None) -> RunLaunch | None:
        """The first launch of one of these kernels, preferring the line that is nearest to `near`."""

        def distance(launch: RunLaunch) -> int:
            return abs(launch.at.line - near.line) if launch.at and near else 0

        return min((launch for launch in self.launches if launch.symbol in symbols), key=distance, default=None)
