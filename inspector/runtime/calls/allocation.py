"""Allocating and freeing device, pinned and managed memory."""

import numpy as np

from inspector.formats.alignment import round_up
from inspector.model.capture import Note
from inspector.model.run import MemoryKind, Work
from inspector.model.run_findings import InvalidFree, UseAfterFree
from inspector.runtime.calls.pointers import put
from inspector.runtime.calls.registry import Call, Extent, exports
from inspector.runtime.calls.streams import find_stream, synchronize_device
from inspector.runtime.device import PITCH_ALIGNMENT
from inspector.runtime.errors import CudaError
from inspector.runtime.footprints import Span
from inspector.runtime.memory import DEVICE_MEMORY_BYTES, Allocation
from inspector.runtime.ordering import Operation

_MEMORY_TYPES = {"pinned": 1, "device": 2, "variable": 2, "managed": 3}  # as in cudaMemoryType
_NO_DEVICE = -2
_FULL = Note(f"An allocation failed, because the simulated GPU has {DEVICE_MEMORY_BYTES >> 30} GiB of memory.")


def _allocate(call: Call, kind: MemoryKind, size: int) -> int:
    memory = call.context.memory
    call.details["bytes"] = size
    if memory.used_bytes + size > DEVICE_MEMORY_BYTES:
        call.context.notes[_FULL] = None
        raise CudaError("cudaErrorMemoryAllocation")
    return memory.allocate(kind, size, call.at).address if size else 0


@exports("cudaMalloc", "cudaMallocAsync", "cudaMallocFromPoolAsync", kind="allocate")
def allocate_device(call: Call, result: int, size: int) -> None:
    put(call, result, "Q", _allocate(call, "device", size))


@exports("cudaMallocHost", "cudaHostAlloc", kind="allocate")
def allocate_pinned(call: Call, result: int, size: int) -> None:
    put(call, result, "Q", _allocate(call, "pinned", size))


@exports("cudaMallocManaged", kind="allocate")
def allocate_managed(call: Call, result: int, size: int) -> None:
    put(call, result, "Q", _allocate(call, "managed", size))


@exports("cudaMallocPitch", kind="allocate")
def allocate_pitched(call: Call, result: int, pitch_result: int, width: int, height: int) -> None:
    pitch = round_up(width, PITCH_ALIGNMENT)
    put(call, result, "Q", _allocate(call, "device", pitch * height))
    put(call, pitch_result, "Q", pitch)


@exports("cudaMalloc3D", kind="allocate")
def allocate_3d(call: Call, result: int, extent: Extent) -> None:
    width, height, depth = extent
    pitch = round_up(width, PITCH_ALIGNMENT)
    put(call, result, "4Q", _allocate(call, "device", pitch * height * depth), pitch, width, height)


def _freeable(call: Call, address: int, kinds: tuple[MemoryKind, ...]) -> Allocation:
    context, at = call.context, call.at
    allocation = context.memory.find(address)
    if allocation is None:
        context.report(InvalidFree(call.name, None, at=at))
    elif allocation.is_freed:
        context.report(UseAfterFree(allocation.buffer, Work(call.name, False, at, ""), at=at))
    elif address != allocation.address or allocation.buffer.kind not in kinds or allocation.buffer.name:
        context.report(InvalidFree(call.name, allocation.buffer, address - allocation.address, at=at))
    else:
        call.details["bytes"] = allocation.size
        return allocation
    raise CudaError


@exports("cudaFree", "cudaFreeHost", kind="free")
def free(call: Call, address: int) -> None:
    if address:
        allocation = _freeable(call, address, ("pinned",) if call.name == "cudaFreeHost" else ("device", "managed"))
        synchronize_device(call)
        call.context.memory.free(allocation, call.at)


@exports("cudaFreeAsync", kind="free")
def free_in_stream(call: Call, address: int, handle: int) -> None:
    stream = find_stream(call, handle)
    if address:
        allocation = _freeable(call, address, ("device",))
        everything = Span(allocation, "store", np.array([0, allocation.size]))
        call.context.submit(stream, Operation(Work(call.name, False, call.at, stream.name), [everything]), 1)
        call.context.memory.free(allocation, call.at)


@exports("cudaHostRegister")
def register_host_memory(call: Call, address: int, size: int) -> None:
    registered = call.context.memory.registered
    if not (address and size):
        raise CudaError
    if any(address < other.stop and other.start < address + size for other in registered):
        raise CudaError("cudaErrorHostMemoryAlreadyRegistered")
    registered[range(address, address + size)] = None


def _registered_range(call: Call, address: int) -> range | None:
    return next((each for each in call.context.memory.registered if address in each), None)


@exports("cudaHostUnregister")
def unregister_host_memory(call: Call, address: int) -> None:
    registered = _registered_range(call, address)
    if registered is None or registered.start != address:
        raise CudaError("cudaErrorHostMemoryNotRegistered")
    synchronize_device(call)
    del call.context.memory.registered[registered]


@exports("cudaHostGetDevicePointer")
def get_device_pointer(call: Call, result: int, address: int) -> None:
    memory = call.context.memory
    if registered := _registered_range(call, address):
        mirror = memory.registered[registered] or memory.allocate("device", len(registered), call.at)
        memory.registered[registered] = mirror
        put(call, result, "Q", mirror.address + address - registered.start)
        return
    allocation = memory.find(address)
    if allocation is None or allocation.is_freed or not allocation.is_host_visible:
        raise CudaError
    put(call, result, "Q", address)


@exports("cudaPointerGetAttributes")
def get_pointer_attributes(call: Call, result: int, address: int) -> None:
    allocation = call.context.memory.find(address)
    if allocation and not allocation.is_freed and 0 <= address - allocation.address < allocation.size:
        host_pointer = address if allocation.is_host_visible else 0
        put(call, result, "iiQQ", _MEMORY_TYPES[allocation.buffer.kind], 0, address, host_pointer)
    elif _registered_range(call, address):
        put(call, result, "iiQQ", _MEMORY_TYPES["pinned"], 0, 0, address)
    else:
        put(call, result, "iiQQ", 0, _NO_DEVICE, 0, address)


@exports("cudaMemGetInfo")
def get_memory_info(call: Call, free_result: int, total_result: int) -> None:
    put(call, free_result, "Q", DEVICE_MEMORY_BYTES - call.context.memory.used_bytes)
    put(call, total_result, "Q", DEVICE_MEMORY_BYTES)


@exports("cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool")
def get_default_pool(call: Call, result: int) -> None:
    put(call, result, "Q", 1)
