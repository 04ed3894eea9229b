"""Runs a launch on the simulator, together with the launches that it makes, and queues the result on a stream."""

from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from inspector.model.capture import Note
from inspector.model.findings import Finding, ThreadIndex
from inspector.model.launch_errors import LaunchError
from inspector.model.run import RunLaunch, Work
from inspector.model.run_findings import InvalidAddress, KernelAborted, LaunchRejected, UseAfterFree
from inspector.model.source import Location
from inspector.runtime.arguments import decode_argument
from inspector.runtime.context import Context
from inspector.runtime.device_calls import DeviceRuntime
from inspector.runtime.errors import CudaError, RunStoppedError, unsupported
from inspector.runtime.footprints import FootprintRecorder
from inspector.runtime.launch_checks import error_name, why_rejected
from inspector.runtime.memory import Allocation
from inspector.runtime.modules import LoadedKernel
from inspector.runtime.monitor import Monitor
from inspector.runtime.ordering import Operation, Stream
from inspector.runtime.watching import LiveLaunch
from inspector.sim.events import Access
from inspector.sim.launch import DeadlockError, KernelFaultError, Launch, StopError, UnsupportedError
from inspector.sim.simulator import simulate

_GRID_WORKSPACE_BYTES = 8
_NEAR = 1 << 32  # bytes from a pointer argument, within which an address is blamed on it


class KernelRunner:
    """Handles one launch by the host."""

    def __init__(self, context: Context, stream: Stream) -> None:
        self._context, self._stream = context, stream
        self._recorder = FootprintRecorder(context.memory, context.has_streams, self._on_freed)
        self._printed: list[str] = []
        self._device_runtime = DeviceRuntime(context)
        self._work = 0.0

    def launch(self, loaded: LoadedKernel, launch: Launch, at: Location | None, *, is_cooperative: bool) -> None:
        context = self._context
        work = self._current = Work(loaded.kernel.title, True, at, self._stream.name)
        if rejection := self._reject(loaded, launch, at, is_cooperative):
            raise CudaError(rejection)
        if context.fault:  # the GPU would never reach it
            self._record(loaded, launch, at, context.fault)
            return
        self._copy_registered(to_device=True)
        error = self._simulate(loaded, launch, at, self._grid_workspace() if is_cooperative else {})
        children = deque(self._device_runtime.take_launches())
        while children and not error:
            child = children.popleft()
            child_at = context.line_of(child.operation, child.callers)
            if not self._reject(child.kernel, child.launch, child_at, False):
                self._current = replace(work, name=child.kernel.kernel.title, at=child_at)
                error = self._simulate(child.kernel, child.launch, child_at, {})
                children.extendleft(reversed(self._device_runtime.take_launches()))
        self._copy_registered(to_device=False)
        spans = list(self._recorder.iter_spans())
        for span in spans:
            if span.allocation.is_host_visible:  # the host's own stores would not clear a taint
                span.allocation.storage.forget(0)
        printed, assertions = (
            "".join(texts).encode("latin-1") for texts in (self._printed, self._device_runtime.errors)
        )
        context.submit(self._stream, Operation(work, spans, printed, assertions, error), self._work / 1000)

    def _reject(self, loaded: LoadedKernel, launch: Launch, at: Location | None, is_cooperative: bool) -> str | None:
        rejection = why_rejected(loaded, launch, self._context.device, is_cooperative=is_cooperative)
        if rejection is None:
            return None
        error = error_name(rejection, self._context.device)
        self._record(loaded, launch, at, error, rejection)
        self._context.has_failed_launch = True
        self._report(loaded, LaunchRejected(loaded.kernel.title, error, rejection, at=at))
        return error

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
        self._record(loaded, launch, at, None)
        monitor = Monitor(loaded.kernel.name, launch, context.watchdog, self._printed)
        self._device_runtime.module = loaded.module
        live = LiveLaunch(context.launches[-1], loaded.kernel, loaded.module.image, launch, context.memory)
        with context.watch(live) as observers:
            outcome = live.outcome = simulate(
                live.image,
                loaded.kernel.symbol,
                launch,
                [monitor, self._recorder, *observers],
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
            return RunStoppedError(
                Note(f"The run stopped at a deadlock in {where}: its threads wait for each other, or forever.")
            )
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

    def _copy_registered(self, *, to_device: bool) -> None:
        """Memory from `cudaHostRegister` cannot be shared with the program, so kernels use a copy of it."""
        host = self._context.host
        for addresses, mirror in self._context.memory.registered.items():
            if mirror is None:
                continue
            if to_device:
                mirror.storage.set_bytes(0, host.read(addresses.start, mirror.size))
            else:
                host.write(addresses.start, mirror.storage.data[: mirror.size])


def _used(index: Sequence[int], extents: Sequence[int]) -> tuple[int, ...]:
    dimensions = max((axis + 1 for axis, extent in enumerate(extents) if extent > 1), default=1)
    return tuple(index[:dimensions])
