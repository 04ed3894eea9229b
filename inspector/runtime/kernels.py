"""Runs a launch on the simulator, together with the launches that it makes, and queues the result on a stream."""

import struct
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from inspector.model.launch_errors import LaunchError
from inspector.model.run import RunLaunch, Work
from inspector.model.run_findings import (
    LaunchRejected,
)
from inspector.model.source import Location
from inspector.runtime.arguments import decode_argument
from inspector.runtime.context import Context
from inspector.runtime.device_calls import CHILD_LAUNCH_ERROR, DeviceRuntime
from inspector.runtime.diagnosis import Diagnosis
from inspector.runtime.errors import CudaError
from inspector.runtime.footprints import FootprintRecorder
from inspector.runtime.launch_checks import error_name, why_rejected
from inspector.runtime.modules import LoadedKernel
from inspector.runtime.monitor import Monitor
from inspector.runtime.ordering import Operation, Stream
from inspector.runtime.repeats import LaunchEffects
from inspector.runtime.uninitialized import check_host_visible_results, tracking_host_visible
from inspector.runtime.watching import LiveLaunch, watch_nothing
from inspector.sim.launch import (
    Budget,
    Launch,
)
from inspector.sim.simulator import simulate

_STACK_SLACK = 2  # an H200 ran a recursion that needed 1.1 times its limit, and faulted at 10 times


class KernelRunner:
    """Handles one launch by the host."""

    def __init__(self, context: Context, stream: Stream) -> None:
        self._context, self._stream = context, stream
        self._recorder = FootprintRecorder(context.memory, context.has_streams)
        self._printed: list[str] = []
        self._device_runtime = DeviceRuntime(context)
        self._work = 0.0
        self._fault: str | None = None

    def launch(self, loaded: LoadedKernel, launch: Launch, at: Location | None, *, is_cooperative: bool) -> None:
        context = self._context
        work = Work(loaded.kernel.title, True, at, self._stream.name)
        if rejection := why_rejected(loaded, launch, context.device, is_cooperative=is_cooperative):
            error = error_name(rejection, context.device)
            self._reject(loaded, launch, at, error, rejection)
            raise CudaError(error)
        self._record(loaded, launch, at, context.fault)
        if context.fault:  # the GPU would never reach it
            return
        simulate_grid = partial(
            self._simulate_grid, loaded, launch, at, self._grid_workspace() if is_cooperative else {}
        )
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
        self, loaded: LoadedKernel, launch: Launch, at: Location | None, specials: dict[str, int]
    ) -> LaunchEffects:
        self._fault = self._simulate(loaded, launch, at, specials)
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
            self._record(loaded, launch, at, None)
            fault = self._simulate(loaded, launch, at, {})
            children.extendleft(reversed(self._device_runtime.take_launches()))
        return fault

    def _reject(
        self, loaded: LoadedKernel, launch: Launch, at: Location | None, error: str, cause: LaunchError
    ) -> None:
        self._record(loaded, launch, at, error, cause)
        self._context.has_wrong_results = True
        self._context.report(LaunchRejected(loaded.kernel.title, error, cause, at=at, symbols=(loaded.kernel.symbol,)))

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
        diagnosis = Diagnosis(context, live)
        with context.watch(live) as observers:
            outcome = live.outcome = simulate(
                live.image,
                loaded.kernel.symbol,
                launch,
                [self._recorder, *diagnosis.observers, *observers, monitor],
                budget=Budget(stack_bytes=_STACK_SLACK * context.limits["cudaLimitStackSize"]),
                externals=self._device_runtime.externals,
                specials={"nsmid": context.device.sm_count, "envreg1": 0, "envreg2": 0, **specials},
            )
        self._work += outcome.work
        is_shared_with_host = any(each.buffer.kind in ("pinned", "managed") for each in self._recorder.touched)
        may_wait = is_shared_with_host or context.queue.can_overlap(self._stream)
        if error := diagnosis.conclude(outcome.stop, may_wait_for_others=may_wait):
            context.launches[-1] = replace(live.record, error=error)
        return error

    def _grid_workspace(self) -> dict[str, int]:
        """`grid.sync()` finds its barrier through two special registers."""
        workspace = self._context.grid_workspaces[self._stream]
        workspace.storage.set_bytes(0, bytes(workspace.size))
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
