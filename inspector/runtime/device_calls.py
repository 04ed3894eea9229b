"""The runtime functions that device code calls: `assert`, `malloc`, and launches for dynamic parallelism."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from inspector.model.launch_errors import LaunchError
from inspector.model.source import Location
from inspector.runtime.context import Context
from inspector.runtime.launch_checks import why_rejected
from inspector.runtime.memory import Allocation
from inspector.runtime.modules import LoadedKernel, Module
from inspector.sim.externals import External, ExternalCall
from inspector.sim.launch import AssertionFailedError, IllegalAddressError, Launch
from inspector.sim.threads import ThreadLayout

CHILD_LAUNCH_ERROR = "cudaErrorInvalidConfiguration"

_CDP = "__cudaCDP2"
# They change nothing here, because child grids run one at a time, in order, after their parent.
_ALWAYS_SUCCEED = (
    "StreamCreateWithFlags",
    "StreamDestroy",
    "StreamWaitEvent",
    "EventCreateWithFlags",
    "EventRecord",
    "EventDestroy",
)
_TAIL_LAUNCH = 3  # the value of cudaStreamTailLaunch


class ChildLaunch(NamedTuple):
    kernel: LoadedKernel
    launch: Launch
    at: Location | None
    rejection: LaunchError | None


class DeviceRuntime:
    module: Module  # of the kernel that is running

    def __init__(self, context: Context) -> None:
        self._context = context
        self.errors: list[str] = []  # for the program's standard error
        self.was_called = False
        self._configured: dict[int, tuple[LoadedKernel, Launch, Allocation]] = {}  # by parameter buffer
        self._children: list[ChildLaunch] = []
        self._tails: list[ChildLaunch] = []
        self._last_errors: dict[tuple[ThreadLayout, int], int] = {}  # by thread
        functions: dict[str, External] = {
            "__assertfail": self._assertion_failed,
            "malloc": self._malloc,
            "free": self._free,
            f"{_CDP}GetParameterBufferV2": self._configure_launch,
            f"{_CDP}LaunchDeviceV2": self._launch,
            f"{_CDP}GetLastError": partial(self._get_error, self._last_errors.pop),
            f"{_CDP}PeekAtLastError": partial(self._get_error, self._last_errors.get),
            **{_CDP + name: _succeed for name in _ALWAYS_SUCCEED},
        }
        self.externals = {
            name + suffix: partial(self._call, function)
            for name, function in functions.items()
            for suffix in ("", "_ptsz")
        }

    def take_launches(self) -> list[ChildLaunch]:
        """The launches that the last kernel made, with its tail launches at the end."""
        launches = self._children + self._tails
        self._children, self._tails = [], []
        return launches

    def _call(self, function: External, call: ExternalCall) -> None:
        self.was_called = True
        function(call)

    def _assertion_failed(self, call: ExternalCall) -> None:
        texts = [_integers(call, index) for index in (0, 1, 3)]
        for lane, line in enumerate(_integers(call, 2, 32)):
            condition, file, function = (call.string(lane, addresses[lane]) for addresses in texts)
            thread = call.group.batch.layout.identify(call.group.threads[lane])
            block, index = (",".join(map(str, each)) for each in (thread.block, thread.thread))
            self.errors.append(
                f"{file}:{line}: {function}: block: [{block}], thread: [{index}] Assertion `{condition}` failed.\n"
            )
        raise AssertionFailedError(call.operation, call.group.frame.callers)

    def _malloc(self, call: ExternalCall) -> None:
        context, addresses = self._context, []
        at = context.line_of(call.operation, call.group.frame.callers)
        context.has_used_heap = True
        for size in _integers(call, 0):
            fits = context.heap_bytes + size <= context.limits["cudaLimitMallocHeapSize"]
            addresses.append(context.memory.allocate("heap", size, at).address if fits else 0)
            context.heap_bytes += size if fits else 0
        call.set_result(np.array(addresses, np.uint64), 64)

    def _free(self, call: ExternalCall) -> None:
        context = self._context
        for address in filter(None, _integers(call, 0)):
            allocation = context.memory.find(address)
            if (
                allocation is None
                or allocation.is_freed
                or allocation.address != address
                or allocation.buffer.kind != "heap"
            ):
                raise IllegalAddressError(call.operation, call.group.frame.callers)
            context.memory.free(allocation, context.line_of(call.operation, call.group.frame.callers))
            context.heap_bytes -= allocation.size

    def _configure_launch(self, call: ExternalCall) -> None:
        grids, blocks = (zip(*(_integers(call, n, 32, offset) for offset in (0, 4, 8)), strict=True) for n in (1, 2))
        addresses = []
        for function, grid, block, shared in zip(
            _integers(call, 0), grids, blocks, _integers(call, 3, 32), strict=True
        ):
            loaded = self.module.kernels.get(self.module.image.function_at(function) or "")
            if loaded is None:
                raise IllegalAddressError(call.operation, call.group.frame.callers)
            buffer = self._context.memory.allocate("variable", loaded.kernel.parameter_bytes, None, "parameters")
            self._configured[buffer.address] = loaded, Launch(grid, block, (), shared), buffer
            addresses.append(buffer.address)
        call.set_result(np.array(addresses, np.uint64), 64)

    def _launch(self, call: ExternalCall) -> None:
        context, errors = self._context, []
        for address, stream, thread in zip(_integers(call, 0), _integers(call, 1), _threads(call), strict=True):
            loaded, shape, buffer = self._configured.pop(address)
            data = buffer.storage.data.tobytes()
            arguments = [data[param.offset : param.offset + param.size] for param in loaded.kernel.params]
            context.memory.free(buffer, None)
            launch = Launch(shape.grid, shape.block, arguments, shape.shared_bytes)
            rejection = why_rejected(loaded, launch, context.device, is_cooperative=False)
            if rejection:
                self._last_errors[thread] = context.error_codes[CHILD_LAUNCH_ERROR]
            errors.append(self._last_errors[thread] if rejection else 0)
            child = ChildLaunch(loaded, launch, context.line_of(call.operation, call.group.frame.callers), rejection)
            (self._tails if stream == _TAIL_LAUNCH else self._children).append(child)
        call.set_result(np.array(errors, np.uint32), 32)

    def _get_error(self, look_up: Callable[[tuple[ThreadLayout, int], int], int], call: ExternalCall) -> None:
        call.set_result(np.array([look_up(thread, 0) for thread in _threads(call)], np.uint32), 32)


def _threads(call: ExternalCall) -> list[tuple[ThreadLayout, int]]:
    return [(call.group.batch.layout, thread) for thread in call.group.threads.tolist()]


def _integers(call: ExternalCall, index: int, width: int = 64, offset: int = 0) -> list[int]:
    return [number or 0 for number in call.numbers(call.argument(index, width, offset), width)]


def _succeed(call: ExternalCall) -> None:
    call.set_result(np.uint32(0), 32)
