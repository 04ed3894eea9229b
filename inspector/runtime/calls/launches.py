"""Kernel launches, kernel attributes and occupancy queries."""

import math
import struct
from bisect import bisect_left

from inspector.analysis.device.occupancy import MAX_THREADS, occupancy_of
from inspector.model.launch_errors import NotAKernel
from inspector.model.run_findings import LaunchRejected
from inspector.runtime.calls.management import enumerator
from inspector.runtime.calls.pointers import put, put_bytes
from inspector.runtime.calls.registry import Call, Dim3, Int32, exports
from inspector.runtime.calls.streams import find_stream
from inspector.runtime.errors import CudaError, unsupported
from inspector.runtime.kernels import KernelRunner
from inspector.runtime.launch_checks import resident_blocks, shared_limit
from inspector.runtime.modules import LoadedKernel
from inspector.sim.launch import Launch

_CONFIGURATION = struct.Struct("3I3IQQ")  # grid, block, dynamic shared memory and stream
_ATTRIBUTE_BYTES = 72
_COOPERATIVE, _CLUSTER_DIMENSION = 2, 4  # as in cudaLaunchAttributeID


def _find_kernel(call: Call, function: int) -> LoadedKernel:
    if function not in call.context.modules.kernels:
        raise CudaError("cudaErrorInvalidDeviceFunction")
    return call.context.modules.kernels[function]


@exports("__cudaPushCallConfiguration", survives_faults=True)
def push_configuration(call: Call, grid: Dim3, block: Dim3, shared_bytes: int, stream: int) -> None:
    call.thread.configurations.append((_CONFIGURATION.pack(*grid, *block, shared_bytes, stream), call.at))


@exports("__cudaPopCallConfiguration", survives_faults=True)
def pop_configuration(call: Call, grid: int, block: int, shared_bytes: int, stream: int) -> None:
    if not call.thread.configurations:
        raise CudaError("cudaErrorMissingConfiguration")
    data, call.thread.launch_at = call.thread.configurations.pop()
    for address, part in ((grid, data[:12]), (block, data[12:24]), (shared_bytes, data[24:32]), (stream, data[32:])):
        put_bytes(call, address, part)


@exports("__cudaGetKernel", "cudaGetKernel", survives_faults=True)
def get_kernel(call: Call, result: int, function: int) -> None:
    put(call, result, "Q", function)


@exports("__cudaLaunchKernel", "cudaLaunchKernel", "cudaLaunchCooperativeKernel", kind="launch")
def launch_kernel(
    call: Call, function: int, grid: Dim3, block: Dim3, arguments: int, shared_bytes: int, stream: int
) -> None:
    # After `<<<>>>`, the caller is the stub, whose line is the kernel's own.
    call.at, call.thread.launch_at = call.thread.launch_at or call.at, None
    is_cooperative = call.name == "cudaLaunchCooperativeKernel"
    _launch(call, function, Launch(grid, block, (), shared_bytes), arguments, stream, is_cooperative)


@exports("cudaLaunchKernelExC", kind="launch")
def launch_with_attributes(call: Call, configuration: int, function: int, arguments: int) -> None:
    host, is_cooperative = call.context.host, False
    *sizes, shared_bytes, stream, attributes, count = host.unpack(_CONFIGURATION.format + "QI", configuration)
    for index in range(count):
        name, *values = host.unpack("i4x3I", attributes + index * _ATTRIBUTE_BYTES)
        is_cooperative |= name == _COOPERATIVE and values[0] != 0
        if name == _CLUSTER_DIMENSION and math.prod(values) > 1:
            raise unsupported("cudaLaunchAttributeClusterDimension", call.at)
    _launch(
        call, function, Launch(tuple(sizes[:3]), tuple(sizes[3:]), (), shared_bytes), arguments, stream, is_cooperative
    )


def _launch(call: Call, function: int, shape: Launch, pointers: int, handle: int, is_cooperative: bool) -> None:
    context = call.context
    loaded = context.modules.kernels.get(function)
    if loaded is None:
        error = "cudaErrorInvalidResourceHandle" if function else "cudaErrorInvalidDeviceFunction"
        context.has_wrong_results = True
        context.report(LaunchRejected("(unknown)", error, NotAKernel(), at=call.at))
        raise CudaError(error)
    call.name = loaded.kernel.title
    stream = find_stream(call, handle)
    addresses = context.host.unpack(f"{len(loaded.kernel.params)}Q", pointers)
    data = [
        context.host.read(at, param.size).tobytes() for at, param in zip(addresses, loaded.kernel.params, strict=True)
    ]
    launch = Launch(shape.grid, shape.block, data, shape.shared_bytes)
    KernelRunner(context, stream).launch(loaded, launch, call.at, is_cooperative=is_cooperative)


@exports("cudaFuncGetAttributes")
def get_attributes(call: Call, result: int, function: int) -> None:
    loaded, arch = _find_kernel(call, function), call.context.device.arch
    kernel, occupancy = loaded.kernel, occupancy_of(loaded.kernel, arch)
    attributes = {
        "sharedSizeBytes": kernel.shared_bytes or 0,
        "localSizeBytes": kernel.stack_bytes or 0,
        "maxThreadsPerBlock": occupancy.max_threads if occupancy else kernel.launch_bound or MAX_THREADS,
        "numRegs": kernel.registers or 0,
        "ptxVersion": loaded.module.code.ptx.arch.number,
        "binaryVersion": arch.number,
        "maxDynamicSharedSizeBytes": shared_limit(loaded),
        "preferredShmemCarveout": -1,
    }
    put_bytes(call, result, call.context.types.pack("cudaFuncAttributes", attributes))


@exports("cudaFuncSetAttribute")
def set_attribute(call: Call, function: int, attribute: Int32, value: Int32) -> None:
    loaded, name = _find_kernel(call, function), enumerator(call, "cudaFuncAttribute", attribute)
    if name == "cudaFuncAttributeMaxDynamicSharedMemorySize":
        if not 0 <= value <= call.context.device.limits.block_shared - (loaded.kernel.shared_bytes or 0):
            raise CudaError
        loaded.shared_limit = value
    elif "RequiredCluster" in name and value > 1:
        raise unsupported(name, call.at)


@exports("cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def get_resident_blocks(call: Call, result: int, function: int, threads: Int32, shared_bytes: int) -> None:
    if threads <= 0:
        raise CudaError
    put(call, result, "i", resident_blocks(_find_kernel(call, function), call.context.device, threads, shared_bytes))


@exports("cudaOccupancyAvailableDynamicSMemPerBlock")
def get_available_shared(call: Call, result: int, function: int, blocks: Int32, threads: Int32) -> None:
    loaded, device = _find_kernel(call, function), call.context.device
    if min(blocks, threads) <= 0 or resident_blocks(loaded, device, threads, 0) < blocks:
        raise CudaError
    sizes = range(shared_limit(loaded) + 1)
    too_large = bisect_left(sizes, True, key=lambda size: resident_blocks(loaded, device, threads, size) < blocks)
    put(call, result, "Q", too_large - 1)
