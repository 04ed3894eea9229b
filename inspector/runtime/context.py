"""The state of the runtime during one run, and the record of what the program did."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count

from msgspec import Struct, field

from inspector.formats.c_header import CHeader
from inspector.ir.operations import Operation as Instruction
from inspector.ir.operations import source_line
from inspector.model.capture import Note
from inspector.model.device_findings import DeviceFinding
from inspector.model.findings import Finding
from inspector.model.run import RunLaunch, RuntimeCall
from inspector.model.source import Location
from inspector.runtime.device import Device
from inspector.runtime.device_code import ProgramCode
from inspector.runtime.errors import CudaError
from inspector.runtime.host import Host
from inspector.runtime.memory import Allocation, DeviceMemory
from inspector.runtime.modules import Modules
from inspector.runtime.monitor import Watchdog
from inspector.runtime.ordering import Clock, Operation, Stream, WorkQueue
from inspector.runtime.page_guard import PageGuard
from inspector.runtime.repeats import RepeatCache
from inspector.runtime.watching import Watcher, watch_nothing
from inspector.sim.memory import Region

SUCCESS = "cudaSuccess"

_FIRST_HANDLE = 0x1000  # the values below it name the default streams
_GRID_WORKSPACE_BYTES = 8
_LIMITS = {"cudaLimitStackSize": 1024, "cudaLimitPrintfFifoSize": 1 << 20, "cudaLimitMallocHeapSize": 8 << 20}


class HostThread(Struct):
    last_error: str = SUCCESS
    stream: Stream | None = None  # its per-thread default stream
    configurations: list[tuple[bytes, Location | None]] = field(default_factory=list)  # of `<<<>>>`, with their lines
    launch_at: Location | None = None  # of the configuration that was popped last


class Event(Struct):
    has_timing: bool
    clock: Clock | None = None  # None until it is recorded
    time: float = 0


class Context:
    def __init__(self, host: Host, device: Device, types: CHeader, code: ProgramCode, watchdog: Watchdog) -> None:
        self.host, self.device, self.types, self.watchdog = host, device, types, watchdog
        self.error_codes = types.enumeration("cudaError")
        self.sources, self.files = code.sources, {file.name for file in code.sources}
        self.watch: Watcher = watch_nothing
        self.has_streams = False  # whether the program can create any
        self.memory = DeviceMemory(host)
        self.modules = Modules(code.modules, self.memory)
        self.grid_workspaces: defaultdict[Stream, Allocation] = defaultdict(
            lambda: self.memory.allocate("variable", _GRID_WORKSPACE_BYTES, None, "grid barrier")
        )
        self.repeats = RepeatCache()
        self.queue = WorkQueue()
        self.guard = PageGuard(host)
        self.threads: defaultdict[int, HostThread] = defaultdict(HostThread)
        self.streams: dict[int, Stream] = {}
        self.events: dict[int, Event] = {}
        self.destroyed: dict[int, Location | None] = {}  # streams and events, with the line that destroyed each
        self.handles = count(_FIRST_HANDLE, 16)
        self.limits = dict(_LIMITS)
        self.time = 0.0  # in milliseconds, counted from the simulated work so that it is the same in every run
        self.heap_bytes = 0  # allocated by device code
        self.has_used_heap = False  # which fixes its size
        self.has_wrong_results = False  # through a reported mistake, of which uninitialized data is a consequence
        self.fault: str | None = None  # a kernel's error, which becomes sticky once the host has waited for it
        self.sticky_error: str | None = None

        self.findings: dict[object, Finding] = {}
        self.reports = 0  # counts repeats too
        self.described: dict[Hashable, set[str]] = {}  # the kinds of finding that some observations led to
        self.untouched_notes: dict[Region, tuple[int, Note]] = {}  # each holds until a launch reaches past its offset
        self.notes: dict[Note, None] = {}
        self.launches: list[RunLaunch] = []
        self.calls: list[RuntimeCall] = []

    def report(self, finding: Finding) -> None:
        """Keeps the first finding of each kind on each line."""
        self.reports += 1
        detail = finding.key if isinstance(finding, DeviceFinding) else None
        self.findings.setdefault((type(finding), finding.at, detail), finding)

    def line_of(self, instruction: Instruction | None, callers: Sequence[Instruction]) -> Location | None:
        return source_line(instruction, callers, self.files) if instruction else None

    def submit(self, stream: Stream, operation: Operation, microseconds: float) -> None:
        for conflict in self.queue.submit(stream, operation):
            self.report(conflict)
        self.guard.restrict(operation.spans)
        self.fault = self.fault or operation.error
        self.time += microseconds / 1000

    def wait(self, clock: Clock) -> None:
        """The host waits for work, and only now sees what that printed and whether it faulted."""
        if finished := self.queue.wait(clock):
            self.guard.reset(self.queue.iter_pending_spans())
        for operation in finished:
            self.host.print(operation.printed)
            self.host.print(operation.assertions, is_error=True)
            self.sticky_error = self.sticky_error or operation.error
        if self.sticky_error:
            raise CudaError(self.sticky_error)
