"""Allocating and freeing device, pinned and managed memory."""

import numpy as np

from inspector.formats.alignment import round_up
from inspector.model.capture import Note
from inspector.model.run import MemoryKind, Work
from inspector.model.run_findings import InvalidFree, UseAfterFree
from inspector.runtime.calls.pointers import put
from inspector.runtime.calls.registry import Call, Extent, Int32, exports
from inspector.runtime.calls.streams import find_stream, synchronize_device
from inspector.runtime.device import PITCH_ALIGNMENT
from inspector.runtime.errors import CudaError
from inspector.runtime.footprints import Span
from inspector.runtime.memory import DEVICE_MEMORY_BYTES, Allocation
from inspector.runtime.ordering import Operation, Stream

_MEMORY_TYPES = {"pinned": 1, "device": 2, "variable": 2, "heap": 2, "managed": 3}  # as in cudaMemoryType
_NO_DEVICE = -2
_HOST_ALLOC_FLAGS = 7
_ATTACH_FLAGS = (1, 2)  # cudaMemAttachGlobal and cudaMemAttachHost
_MACHINE_FULL = Note("An allocation failed, because this machine has too little memory to simulate it.")
_FULL = Note(f"An allocation failed, because the simulated GPU has {DEVICE_MEMORY_BYTES >> 30} GiB of memory.")


def _allocate(call: Call, kind: MemoryKind, size: int) -> int:
    memory = call.context.memory
    call.details["bytes"] = size
    try:
        if memory.used_bytes + size <= DEVICE_MEMORY_BYTES:
            return memory.allocate(kind, size, call.at).address if size else 0
        call.context.notes[_FULL] = None
    except MemoryError:
        call.context.notes[_MACHINE_FULL] = None
    raise CudaError("cudaErrorMemoryAllocation")


@exports("cudaMalloc", kind="allocate")
def allocate_device(call: Call, result: int, size: int) -> None:
    put(call, result, "Q", _allocate(call, "device", size))


@exports("cudaMallocAsync", kind="allocate")
def allocate_in_stream(call: Call, result: int, size: int, handle: int) -> None:
    stream, address = find_stream(call, handle), _allocate(call, "device", size)
    put(call, result, "Q", address)
    if allocation := call.context.memory.find(address):
        _submit_whole(call, stream, allocation)


@exports("cudaMallocFromPoolAsync", kind="allocate")
def allocate_from_pool(call: Call, result: int, size: int, pool: int, handle: int) -> None:
    allocate_in_stream(call, result, size, handle)


def _submit_whole(call: Call, stream: Stream, allocation: Allocation) -> None:
    """Every use must be ordered with a stream's allocating and freeing, as if those wrote each byte."""
    everything = Span(allocation, "store", np.array([0, allocation.size]))
    call.context.submit(stream, Operation(Work(call.name, False, call.at, stream.name), [everything]), 1)


@exports("cudaMallocHost", arguments=2, kind="allocate")
@exports("cudaHostAlloc", kind="allocate")
def allocate_pinned(call: Call, result: int, size: int, flags: Int32 = 0) -> None:
    if flags & ~_HOST_ALLOC_FLAGS:
        raise CudaError
    put(call, result, "Q", _allocate(call, "pinned", size))


@exports("cudaMallocManaged", kind="allocate")
def allocate_managed(call: Call, result: int, size: int, flags: Int32) -> None:
    if flags not in _ATTACH_FLAGS:
        raise CudaError
    put(call, result, "Q", _allocate(call, "managed", size))


@exports("cudaMemPrefetchAsync", "cudaMemAdvise")
def advise(call: Call, address: int, size: int) -> None:
    """These affect only a program's speed, but they need managed memory."""
    found = call.context.memory.find(address)
    if not found or found.is_freed or found.buffer.kind != "managed":
        raise CudaError
    if not 0 <= address - found.address <= found.page_bytes - size:
        raise CudaError


@exports("cudaStreamAttachMemAsync")
def attach(call: Call, handle: int, address: int, size: int) -> None:
    find_stream(call, handle)
    advise(call, address, size)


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
        allocation = _freeable(call, address, ("device", "managed"))
        if allocation.buffer.kind == "managed":
            raise CudaError("cudaErrorNotSupported")
        _submit_whole(call, stream, allocation)
        call.context.memory.free(allocation, call.at)


@exports("cudaHostRegister")
def register_host_memory(call: Call, address: int, size: int) -> None:
    registered = call.context.memory.registered
    if not (address and size) or call.context.memory.find(address):
        raise CudaError
    if any(address < other.stop and other.start < address + size for other in registered):
        raise CudaError("cudaErrorHostMemoryAlreadyRegistered")
    registered[range(address, address + size)] = None


@exports("cudaHostUnregister")
def unregister_host_memory(call: Call, address: int) -> None:
    registered = call.context.memory.registered_range(address)
    if registered is None:
        raise CudaError("cudaErrorHostMemoryNotRegistered")
    if registered.start != address:
        raise CudaError
    synchronize_device(call)
    call.context.memory.unregister(registered)


@exports("cudaHostGetDevicePointer")
def get_device_pointer(call: Call, result: int, address: int) -> None:
    memory = call.context.memory
    if registered := memory.registered_range(address):
        memory.map_registered(registered)
    elif not (found := memory.find(address)) or found.is_freed or found.buffer.kind != "pinned":
        raise CudaError
    put(call, result, "Q", address)


@exports("cudaPointerGetAttributes")
def get_pointer_attributes(call: Call, result: int, address: int) -> None:
    allocation = call.context.memory.find(address)
    if allocation and not allocation.is_freed and 0 <= address - allocation.address < allocation.size:
        host_pointer = address if allocation.is_host_visible else 0
        put(call, result, "iiQQ", _MEMORY_TYPES[allocation.buffer.kind], 0, address, host_pointer)
    elif call.context.memory.registered_range(address):
        put(call, result, "iiQQ", _MEMORY_TYPES["pinned"], 0, address, address)
    else:
        put(call, result, "iiQQ", 0, _NO_DEVICE, 0, address)


@exports("cudaMemGetInfo")
def get_memory_info(call: Call, free_result: int, total_result: int) -> None:
    put(call, free_result, "Q", DEVICE_MEMORY_BYTES - call.context.memory.used_bytes)
    put(call, total_result, "Q", DEVICE_MEMORY_BYTES)


@exports("cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool")
def get_default_pool(call: Call, result: int) -> None:
    put(call, result, "Q", 1)
