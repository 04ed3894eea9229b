"""Copies and memsets: linear, pitched, and to or from a device variable."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.model.assumptions import Sizes
from inspector.model.run import Work
from inspector.model.run_findings import PitchTooSmall, Role, WrongMemory
from inspector.runtime.calls.pointers import checked_allocation, put
from inspector.runtime.calls.registry import Call, Extent, Int32, PitchedPointer, exports
from inspector.runtime.calls.streams import find_stream, wait
from inspector.runtime.errors import CudaError, unsupported
from inspector.runtime.footprints import Span
from inspector.runtime.memory import Allocation
from inspector.runtime.ordering import Operation, Stream
from inspector.runtime.uninitialized import report_uninitialized
from inspector.sim.events import AccessKind
from inspector.sim.storage import Bytes

Side = Literal["device", "host"] | None

_TO_DEVICE, _TO_HOST, _ON_DEVICE, _DEFAULT = 1, 2, 3, 4
# The memory that each cudaMemcpyKind needs at the source and at the destination.
_SIDES: dict[int, tuple[Side, Side]] = {
    0: ("host", "host"),
    _TO_DEVICE: ("host", "device"),
    _TO_HOST: ("device", "host"),
    _ON_DEVICE: ("device", "device"),
    _DEFAULT: (None, None),
}
_BYTES_PER_MICROSECOND = 10_000
_COPIES_IN_TRANSIT = 3  # the data, its taints, and the destination


class _Box(NamedTuple):
    """One end of a copy: rows that are `pitch` bytes apart, in slices of `rows` rows."""

    address: int
    pitch: int
    rows: int = 1

    def row_addresses(self, extent: Sizes) -> NDArray[np.intp]:
        _, height, depth = extent
        return self.address + self.pitch * (self.rows * np.arange(depth)[:, None] + np.arange(height)).ravel()

    def check(self, call: Call, extent: Sizes, role: Role, expected: Side) -> Allocation | None:
        width, height, depth = extent
        is_memset, is_one_row = role == "pointer", height * depth == 1
        if width > self.pitch and not (is_one_row and (is_memset or self.pitch == 0)):
            call.context.report(PitchTooSmall(call.name, role, self.pitch, width, at=call.at))
            raise CudaError("cudaErrorInvalidValue" if is_memset or is_one_row else "cudaErrorInvalidPitchValue")
        size = self.pitch * (self.rows * (depth - 1) + height - 1) + width
        return checked_allocation(call, self.address, size, role, expected)

    def iter_spans(self, allocation: Allocation | None, extent: Sizes, kind: AccessKind) -> Iterator[Span]:
        if allocation:
            starts = self.row_addresses(extent) - allocation.address
            yield Span(allocation, kind, np.column_stack([starts, starts + extent[0]]).ravel())


def _is_on_device(allocation: Allocation | None) -> bool:
    return allocation is not None and not allocation.is_host_visible


def _submit(call: Call, stream: Stream, spans: list[Span], extent: Sizes, *, blocks_host: bool) -> None:
    size = call.details["bytes"] = extent[0] * extent[1] * extent[2]
    operation = Operation(Work(call.name, False, call.at, stream.name), spans)
    call.context.submit(stream, operation, 1 + size / _BYTES_PER_MICROSECOND)
    if blocks_host:
        wait(call, stream.clock)


def _copy(call: Call, to: _Box, source: _Box, extent: Sizes, kind: int, handle: int) -> None:
    """Which copies block the host is described under "API synchronization behavior" in the runtime's reference."""
    if kind not in _SIDES:
        raise CudaError("cudaErrorInvalidMemcpyDirection")
    stream = find_stream(call, handle)
    if 0 in extent:
        return
    written = to.check(call, extent, "destination", _SIDES[kind][1])
    read = source.check(call, extent, "source", _SIDES[kind][0])
    sides = ["device" if _is_on_device(allocation) else "host" for allocation in (read, written)]
    call.details["direction"] = "_to_".join(sides)
    if call.name.endswith("Async"):
        blocks_host = written is None or all(each is None or each.buffer.kind == "pinned" for each in (read, written))
    else:
        blocks_host = "host" in sides
    if read and written:
        written.widest_store = max(written.widest_store, read.widest_store)
    spans = [*source.iter_spans(read, extent, "load"), *to.iter_spans(written, extent, "store")]
    _submit(call, stream, spans, extent, blocks_host=blocks_host)
    call.context.watchdog.require_memory(_COPIES_IN_TRANSIT * math.prod(extent))
    if not call.context.fault:
        for target, origin in zip(
            to.row_addresses(extent).tolist(), source.row_addresses(extent).tolist(), strict=True
        ):
            _copy_row(call, written, target, read, origin, extent[0])


def _copy_row(call: Call, written: Allocation | None, to: int, read: Allocation | None, source: int, size: int) -> None:
    host = call.context.host
    if read is None:
        data, taints = host.read(source, size), np.zeros(1, np.uint8)
    else:
        offset = source - read.address
        data, taints = read.storage.data[offset : offset + size], read.storage.taints(offset, size)
        if not _is_on_device(written):
            report_uninitialized(call.context, Work(call.name, False, call.at, ""), read, offset, taints)
    if written is None:
        host.write(to, data)
    else:
        keeps_taints = _is_on_device(written) and taints.any()
        written.storage.set_bytes(to - written.address, data, taints if keeps_taints else 0)


@exports("cudaMemcpy", arguments=4, kind="copy")
@exports("cudaMemcpyAsync", kind="copy")
def copy(call: Call, to: int, source: int, size: int, kind: Int32, stream: int = 0) -> None:
    _copy(call, _Box(to, size), _Box(source, size), (size, 1, 1), kind, stream)


@exports("cudaMemcpy2D", arguments=7, kind="copy")
@exports("cudaMemcpy2DAsync", kind="copy")
def copy_2d(
    call: Call, to: int, to_pitch: int, source: int, pitch: int, width: int, height: int, kind: Int32, stream: int = 0
) -> None:
    _copy(call, _Box(to, to_pitch), _Box(source, pitch), (width, height, 1), kind, stream)


@exports("cudaMemcpy3D", arguments=1, kind="copy")
@exports("cudaMemcpy3DAsync", kind="copy")
def copy_3d(call: Call, parameters: int, stream: int = 0) -> None:
    fields = call.context.host.unpack("19Qi", parameters)
    boxes = []
    for array, x, y, z, pointer, pitch, _, rows in (fields[8:16], fields[:8]):
        if array:
            raise unsupported("cudaArray", call.at)
        boxes.append(_Box(pointer + x + pitch * (y + rows * z), pitch, rows))
    width, height, depth, kind = fields[16:]
    _copy(call, boxes[0], boxes[1], (width, height, depth), kind, stream)


def _variable(call: Call, symbol: int, role: Role) -> Allocation:
    """The host names a `__managed__` variable by its real address, and any other by that of its shadow."""
    context = call.context
    allocation = context.modules.variables.get(symbol) or context.memory.find(symbol)
    if (
        allocation is None
        or not allocation.buffer.name
        or not (symbol in context.modules.variables or allocation.is_host_visible)
    ):
        context.report(WrongMemory(call.name, role, symbol, "symbol", None, at=call.at))
        raise CudaError("cudaErrorInvalidSymbol")
    return allocation


@exports("cudaMemcpyToSymbol", arguments=5, kind="copy")
@exports("cudaMemcpyToSymbolAsync", kind="copy")
def copy_to_symbol(call: Call, symbol: int, source: int, size: int, offset: int, kind: Int32, stream: int = 0) -> None:
    address = _variable(call, symbol, "destination").address + offset
    if kind not in (_TO_DEVICE, _ON_DEVICE, _DEFAULT):
        raise CudaError("cudaErrorInvalidMemcpyDirection")
    copy(call, address, source, size, kind, stream)


@exports("cudaMemcpyFromSymbol", arguments=5, kind="copy")
@exports("cudaMemcpyFromSymbolAsync", kind="copy")
def copy_from_symbol(call: Call, to: int, symbol: int, size: int, offset: int, kind: Int32, stream: int = 0) -> None:
    address = _variable(call, symbol, "source").address + offset
    if kind not in (_TO_HOST, _ON_DEVICE, _DEFAULT):
        raise CudaError("cudaErrorInvalidMemcpyDirection")
    copy(call, to, address, size, kind, stream)


@exports("cudaGetSymbolAddress")
def get_symbol_address(call: Call, result: int, symbol: int) -> None:
    put(call, result, "Q", _variable(call, symbol, "source").address)


@exports("cudaGetSymbolSize")
def get_symbol_size(call: Call, result: int, symbol: int) -> None:
    put(call, result, "Q", _variable(call, symbol, "source").size)


def _fill(call: Call, box: _Box, value: int, extent: Sizes, handle: int) -> None:
    stream = find_stream(call, handle)
    if 0 in extent:
        return
    allocation = box.check(call, extent, "pointer", "device")
    blocks_host = not (call.name.endswith("Async") or _is_on_device(allocation))
    _submit(call, stream, list(box.iter_spans(allocation, extent, "store")), extent, blocks_host=blocks_host)
    if allocation and _is_on_device(allocation) and extent[0] == allocation.size and not value % 256:
        allocation.region.storage = Bytes(allocation.size)  # zeros take no memory until they are written
        return
    call.context.watchdog.require_memory(math.prod(extent))
    row = np.broadcast_to(np.uint8(value % 256), extent[0])
    for address in box.row_addresses(extent).tolist():
        if allocation:
            allocation.storage.set_bytes(address - allocation.address, row)
        else:
            call.context.host.write(address, row.tobytes())


@exports("cudaMemset", arguments=3, kind="set")
@exports("cudaMemsetAsync", kind="set")
def fill(call: Call, address: int, value: Int32, size: int, stream: int = 0) -> None:
    _fill(call, _Box(address, size), value, (size, 1, 1), stream)


@exports("cudaMemset2D", arguments=5, kind="set")
@exports("cudaMemset2DAsync", kind="set")
def fill_2d(call: Call, address: int, pitch: int, value: Int32, width: int, height: int, stream: int = 0) -> None:
    _fill(call, _Box(address, pitch), value, (width, height, 1), stream)


@exports("cudaMemset3D", arguments=3, kind="set")
@exports("cudaMemset3DAsync", kind="set")
def fill_3d(call: Call, pointer: PitchedPointer, value: Int32, extent: Extent, stream: int = 0) -> None:
    address, pitch, _, rows = pointer
    _fill(call, _Box(address, pitch, rows), value, extent, stream)
