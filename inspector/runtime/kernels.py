"""Runs a launch on the simulator, together with the launches that it makes, and queues the result on a stream."""

import struct
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from inspector.model.capture import Note
from inspector.model.findings import Finding, ThreadIndex
from inspector.model.launch_errors import LaunchError
from inspector.model.run import RunLaunch, Work
from inspector.model.run_findings import (
    Deadlock,
    InvalidAddress,
    KernelAborted,
    LaunchRejected,
    StackOverflow,
    UseAfterFree,
)
from inspector.model.source import Location
from inspector.runtime.arguments import decode_argument
from inspector.runtime.context import Context
from inspector.runtime.device_calls import CHILD_LAUNCH_ERROR, DeviceRuntime
from inspector.runtime.errors import CudaError, RunStoppedError, unsupported
from inspector.runtime.footprints import FootprintRecorder
from inspector.runtime.launch_checks import error_name, why_rejected
from inspector.runtime.memory import Allocation
from inspector.runtime.modules import LoadedKernel
from inspector.runtime.monitor import Monitor
from inspector.runtime.ordering import Operation, Stream
from inspector.runtime.repeats import LaunchEffects
from inspector.runtime.uninitialized import check_host_visible_results, tracking_host_visible
from inspector.runtime.watching import LiveLaunch, watch_nothing
from inspector.sim.events import Access
from inspector.sim.launch import (
    Budget,
    DeadlockError,
    KernelFaultError,
    Launch,
    StackOverflowError,
    StopError,
    UnsupportedError,
)
from inspector.sim.simulator import simulate

_GRID_WORKSPACE_BYTES = 8
_STACK_SLACK = 2  # an H200 ran a recursion that needed 1.1 times its limit, and faulted at 10 times
_NEAR = 1 << 32  # bytes from a pointer argument, within which an address is blamed on it


class KernelRunner:
    """Handles one launch by the host."""

    def __init__(self, context: Context, stream: Stream) -> None:
        self._context, self._stream = context, stream
        self._recorder = FootprintRecorder(context.memory, context.has_streams, self._on_freed)
        self._printed: list[str] = []
        self._device_runtime = DeviceRuntime(context)
        self._work = 0.0
        self._fault: str | None = None

    def launch(self, loaded: LoadedKernel, launch: Launch, at: Location | None, *, is_cooperative: bool) -> None:
        context = self._context
        work = self._current = Work(loaded.kernel.title, True, at, self._stream.name)
        if rejection := why_rejected(loaded, launch, context.device, is_cooperative=is_cooperative):
            error = error_name(rejection, context.device)
            self._reject(loaded, launch, at, error, rejection)
            raise CudaError(error)
        self._record(loaded, launch, at, context.fault)
        if context.fault:  # the GPU would never reach it
            return
        simulate_grid = partial(self._simulate_grid, loaded, launch, at, is_cooperative)
        with self._sharing_registered(launch), tracking_host_visible(context):
            if context.watch is watch_nothing:
                key = loaded, launch.grid, launch.block, launch.shared_bytes, *launch.arguments, at, is_cooperative
                effects = context.repeats.run(key, simulate_grid)
            else:
                effects = simulate_grid()
            check_host_visible_results(context, work, effects.spans)
        printed, assertions = (
            "".join(texts).encode("latin-1") for texts in (self._printed, self._device_runtime.errors)
        )
        context.submit(
            self._stream, Operation(work, effects.spans, printed, assertions, self._fault), effects.work / 1000
        )

    def _simulate_grid(
        self, loaded: LoadedKernel, launch: Launch, at: Location | None, is_cooperative: bool
    ) -> LaunchEffects:
        self._fault = self._simulate(loaded, launch, at, self._grid_workspace() if is_cooperative else {})
        self._fault = self._fault or self._simulate_children()
        is_repeatable = not (self._fault or self._printed or self._device_runtime.was_called)
        return LaunchEffects(list(self._recorder.iter_spans()), self._work, self._recorder.touched, is_repeatable)

    def _simulate_children(self) -> str | None:
        children, fault = deque(self._device_runtime.take_launches()), None
        while children and not fault:
            loaded, launch, at, rejection = children.popleft()
            if rejection:
                self._reject(loaded, launch, at, CHILD_LAUNCH_ERROR, rejection)
                continue
            self._current = replace(self._current, name=loaded.kernel.title, at=at)
            self._record(loaded, launch, at, None)
            fault = self._simulate(loaded, launch, at, {})
            children.extendleft(reversed(self._device_runtime.take_launches()))
        return fault

    def _reject(
        self, loaded: LoadedKernel, launch: Launch, at: Location | None, error: str, cause: LaunchError
    ) -> None:
        self._record(loaded, launch, at, error, cause)
        self._context.has_wrong_results = True
        self._report(loaded, LaunchRejected(loaded.kernel.title, error, cause, at=at))

    def _record(
        self,
        loaded: LoadedKernel,
        launch: Launch,
        at: Location | None,
        error: str | None,
        rejection: LaunchError | None = None,
    ) -> None:
        kernel, memory = loaded.kernel, self._context.memory
        data = [argument for argument in launch.arguments if isinstance(argument, bytes)]
        arguments = tuple(decode_argument(*pair, memory) for pair in zip(kernel.params, data, strict=True))
        shared_bytes = launch.shared_bytes or 0
        self._context.launches.append(
            RunLaunch(
                at, kernel.name, kernel.symbol, launch.grid, launch.block, shared_bytes, arguments, error, rejection
            )
        )

    def _simulate(
        self, loaded: LoadedKernel, launch: Launch, at: Location | None, specials: dict[str, int]
    ) -> str | None:
        """Returns the error of a kernel that faulted."""
        context = self._context
        monitor = Monitor(loaded.kernel, launch, context.watchdog, self._printed)
        self._device_runtime.module = loaded.module
        live = LiveLaunch(context.launches[-1], loaded.kernel, loaded.module.image, launch, context.memory)
        with context.watch(live) as observers:
            outcome = live.outcome = simulate(
                live.image,
                loaded.kernel.symbol,
                launch,
                [self._recorder, *observers, monitor],
                budget=Budget(stack_bytes=_STACK_SLACK * context.limits["cudaLimitStackSize"]),
                externals=self._device_runtime.externals,
                specials={"nsmid": context.device.sm_count, "envreg1": 0, "envreg2": 0, **specials},
            )
        self._work += outcome.work
        if outcome.stop is None:
            return None
        if not isinstance(outcome.stop, KernelFaultError) or isinstance(outcome.stop, DeadlockError):
            raise self._why_stopped(outcome.stop, loaded)
        context.launches[-1] = replace(context.launches[-1], error=outcome.stop.error)
        self._report(loaded, self._explain_fault(outcome.stop, monitor.wild_access, loaded, context.launches[-1]))
        return outcome.stop.error

    def _explain_fault(
        self, fault: KernelFaultError, wild: Access | None, loaded: LoadedKernel, launch: RunLaunch
    ) -> Finding:
        title, access_at = loaded.kernel.title, self._context.line_of(fault.operation, fault.callers)
        if isinstance(fault, StackOverflowError):
            limit = self._context.limits["cudaLimitStackSize"]
            return StackOverflow(title, access_at, len(fault.callers) + 1, fault.size, limit, at=launch.at)
        if wild is None:
            return KernelAborted(title, access_at, fault.error, at=launch.at)
        address, thread = int(wild.offsets[0]) % 2**64, wild.layout.identify(wild.threads[0])
        pointers = (
            each for each in launch.arguments if (each.type or "").endswith("*") and isinstance(each.value, int)
        )
        below = [
            (address - int(each.value or 0), each.name)
            for each in pointers
            if 0 <= address - int(each.value or 0) < _NEAR
        ]
        index = ThreadIndex(_used(thread.block, launch.grid), _used(thread.thread, launch.block))
        parameter = min(below, key=lambda pair: pair[0])[1] if below else None
        return InvalidAddress(title, access_at, index, address, parameter, at=launch.at)

    def _why_stopped(self, stop: StopError, loaded: LoadedKernel) -> RunStoppedError:
        at = self._context.line_of(stop.operation, stop.callers)
        if isinstance(stop, UnsupportedError):
            return unsupported(stop.what, at)
        where = f"`{loaded.kernel.title}`" + (f" at {at}" if at else "")
        if isinstance(stop, DeadlockError):
            is_shared_with_host = any(each.buffer.kind in ("pinned", "managed") for each in self._recorder.touched)
            if is_shared_with_host or self._context.queue.can_overlap(self._stream):
                doubt = "If they wait for the host or for another stream, it is the simulator that cannot run this."
                return RunStoppedError(Note(f"The run stopped at a deadlock in {where}: no thread can go on.", doubt))
            self._report(loaded, Deadlock(loaded.kernel.title, at, at=at or self._current.at))
            return RunStoppedError(Note(f"The run stopped at a deadlock in {where}."))
        if self._context.watchdog.has_expired():
            return RunStoppedError(self._context.watchdog.note(where))
        return RunStoppedError(Note(f"The run stopped in {where}: its calls are nested too deeply."))

    def _on_freed(self, access: Access, allocation: Allocation) -> None:
        access_at = self._context.line_of(access.operation, access.callers)
        self._context.report(UseAfterFree(allocation.buffer, self._current, access_at, at=self._current.at))

    def _report(self, loaded: LoadedKernel, finding: Finding) -> None:
        self._context.report(replace(finding, symbols=(loaded.kernel.symbol,)))

    def _grid_workspace(self) -> dict[str, int]:
        """`grid.sync()` finds its barrier through two special registers."""
        workspace = self._context.memory.allocate("variable", _GRID_WORKSPACE_BYTES, None, "grid barrier")
        return dict(zip(("envreg1", "envreg2"), divmod(workspace.address, 2**32), strict=True))

    @contextmanager
    def _sharing_registered(self, launch: Launch) -> Iterator[None]:
        """Copies the registered host memory that a kernel may use to the simulator, and back."""
        host, memory = self._context.host, self._context.memory
        for data in launch.arguments:
            if memory.registered and isinstance(data, bytes) and len(data) % 8 == 0:
                for addresses in filter(
                    None, (memory.registered_range(*each) for each in struct.iter_unpack("Q", data))
                ):
                    memory.map_registered(addresses)
        mirrors = list(filter(None, memory.registered.values()))
        for mirror in mirrors:
            mirror.storage.set_bytes(0, host.read(mirror.address, mirror.size))
        yield
        for mirror in mirrors:
            host.write(mirror.address, mirror.storage.data[: mirror.size])


def _used(index: Sequence[int], extents: Sequence[int]) -> tuple[int, ...]:
    dimensions = max((axis + 1 for axis, extent in enumerate(extents) if extent > 1), default=1)
    return tuple(index[:dimensions])
