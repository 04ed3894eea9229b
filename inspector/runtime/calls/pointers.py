"""Checks the pointers that a call is given, and stores its results through them."""

import struct
from typing import Literal

import numpy as np

from inspector.model.run import Work
from inspector.model.run_findings import CopyOverrun, HostOverrun, MissingSync, Role, UseAfterFree, WrongMemory
from inspector.model.source import Location
from inspector.runtime.calls.registry import Call
from inspector.runtime.context import Context
from inspector.runtime.errors import CudaError
from inspector.runtime.memory import Allocation


def put(call: Call, address: int, layout: str, *values: int | float) -> None:
    put_bytes(call, address, struct.pack(layout, *values))


def put_bytes(call: Call, address: int, data: bytes) -> None:
    if not address:
        raise CudaError
    call.context.host.write(address, np.frombuffer(data, np.uint8))


def checked_allocation(
    call: Call, address: int, size: int, role: Role, expected: Literal["device", "host"] | None
) -> Allocation | None:
    """The allocation that holds these bytes, or None for pageable host memory."""
    context, at = call.context, call.at
    allocation = context.memory.find(address)
    is_registered = context.memory.registered_range(address) is not None
    if allocation is None:
        if address and (expected != "device" or is_registered):
            if (available := context.host.heap_block_size(address) or size) < size:
                context.report(HostOverrun(call.name, role, size, available, at=at))
            return None
        context.report(WrongMemory(call.name, role, address, expected or "device", None, at=at))
    elif allocation.is_freed:
        context.report(UseAfterFree(allocation.buffer, Work(call.name, False, at, ""), at=at))
    elif allocation.buffer.kind == "heap":
        context.report(WrongMemory(call.name, role, address, "device", allocation.buffer, at=at))
    elif not 0 <= (offset := address - allocation.address) <= allocation.size - size:
        context.report(CopyOverrun(allocation.buffer, call.name, role, offset, size, at=at))
    else:
        if expected == "host" and not allocation.is_host_visible:  # undefined, though a GPU lets it pass
            context.report(WrongMemory(call.name, role, address, expected, allocation.buffer, at=at))
        return allocation
    raise CudaError


def report_unwaited(context: Context, allocation: Allocation, offset: int, is_write: bool, at: Location | None) -> bool:
    """Reports a host access to a byte that queued work still uses. Returns whether there is such work."""
    for operation in context.queue.iter_pending():
        for span in operation.spans:
            if span.allocation is allocation and (is_write or span.is_write) and span.contains(offset):
                buffer = allocation.buffer
                context.report(MissingSync(None, is_write, operation.work, span.is_write, buffer, offset, at=at))
                return True
    return False
