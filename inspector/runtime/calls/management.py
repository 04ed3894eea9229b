"""Errors, and the selection, properties and limits of the device."""

from contextlib import suppress

from inspector.runtime.calls.pointers import put, put_bytes
from inspector.runtime.calls.registry import Call, Int32, exports
from inspector.runtime.calls.streams import synchronize_device
from inspector.runtime.context import SUCCESS
from inspector.runtime.errors import CudaError


def enumerator(call: Call, enumeration: str, value: int) -> str:
    names = (name for name, own in call.context.types.enumeration(enumeration).items() if own == value)
    if name := next(names, None):
        return name
    raise CudaError


@exports("cudaGetLastError", "cudaPeekAtLastError", survives_faults=True)
def get_last_error(call: Call) -> int:
    error = call.thread.last_error
    if call.name == "cudaGetLastError":
        call.thread.last_error = SUCCESS
    return call.context.error_codes[error]


@exports("cudaGetDeviceCount", survives_faults=True)
def get_device_count(call: Call, result: int) -> None:
    put(call, result, "i", 1)


@exports("cudaGetDevice", "cudaChooseDevice", "cudaGetDeviceFlags", "cudaDeviceGetCacheConfig", survives_faults=True)
def get_device(call: Call, result: int) -> None:
    put(call, result, "i", 0)


@exports("cudaSetDevice", "cudaInitDevice", survives_faults=True)
def require_device(call: Call, device: Int32) -> None:
    if device != 0:
        raise CudaError("cudaErrorInvalidDevice")


@exports("cudaGetDeviceProperties", survives_faults=True)
def get_properties(call: Call, result: int, device: Int32) -> None:
    require_device(call, device)
    put_bytes(call, result, call.context.types.pack("cudaDeviceProp", call.context.device.properties))


@exports("cudaDeviceGetAttribute", survives_faults=True)
def get_attribute(call: Call, result: int, attribute: Int32, device: Int32) -> None:
    require_device(call, device)
    put(call, result, "i", call.context.device.attribute(enumerator(call, "cudaDeviceAttr", attribute)))


@exports("cudaDeviceCanAccessPeer", survives_faults=True)
def can_access_peer(call: Call, result: int, device: Int32, peer: Int32) -> None:
    require_device(call, device or peer)
    put(call, result, "i", 0)


@exports("cudaDeviceEnablePeerAccess")
def enable_peer_access(call: Call, peer: Int32) -> None:
    require_device(call, peer)
    raise CudaError("cudaErrorPeerAccessUnsupported")


@exports("cudaDriverGetVersion", survives_faults=True)
def get_driver_version(call: Call, result: int) -> None:
    put(call, result, "i", call.context.device.cuda_version)


@exports("cudaDeviceSetLimit")
def set_limit(call: Call, limit: Int32, value: int) -> None:
    name = enumerator(call, "cudaLimit", limit)
    if name == "cudaLimitMallocHeapSize" and call.context.has_used_heap:
        raise CudaError
    call.context.limits[name] = value


@exports("cudaDeviceGetLimit")
def get_limit(call: Call, result: int, limit: Int32) -> None:
    put(call, result, "Q", call.context.limits.get(enumerator(call, "cudaLimit", limit), 0))


@exports("cudaDeviceReset", "cudaThreadExit", kind="sync", survives_faults=True)
def reset_device(call: Call) -> None:
    context = call.context
    with suppress(CudaError):
        synchronize_device(call)
    for addresses in list(context.memory.registered):
        context.memory.unregister(addresses)
    for allocation in list(context.memory.by_region.values()):
        if not (allocation.is_freed or allocation.buffer.name):
            context.memory.free(allocation, call.at)
    context.streams.clear()
    context.events.clear()
    context.heap_bytes, context.has_used_heap = 0, False
    if context.sticky_error:  # a reset does not make the GPU usable again
        context.sticky_error = "cudaErrorDevicesUnavailable"


@exports(
    "cudaCtxResetPersistingL2Cache",
    "cudaDeviceSetCacheConfig",
    "cudaDeviceSetSharedMemConfig",
    "cudaFuncSetCacheConfig",
    "cudaFuncSetSharedMemConfig",
    "cudaMemPoolSetAttribute",
    "cudaMemPoolTrimTo",
    "cudaProfilerStart",
    "cudaProfilerStop",
    "cudaSetDeviceFlags",
    "cudaStreamSetAttribute",
)
def accept_hint(call: Call) -> None:
    """These affect only a program's speed."""
