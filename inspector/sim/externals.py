"""Calls of functions that the driver provides, such as `vprintf`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.effects import Call
from inspector.ir.operations import Operation
from inspector.sim.accesses import Request, load, store
from inspector.sim.groups import Group, Subgroup
from inspector.sim.launch import AssertionFailedError
from inspector.sim.memory import window_at
from inspector.sim.printf import format_output, iter_argument_slots
from inspector.sim.storage import Bytes
from inspector.sim.values import Tainted, Unknown, Value, bits_of, spread, taint_of, worst_taint

_LONGEST_STRING = 1 << 16
_WORK_PER_THREAD = 5


class ExternalCall(Struct):
    group: Group
    operation: Operation
    call: Call

    def argument(self, index: int, width: int = 64, offset: int = 0) -> Value:
        address = self.group.address_of(self.call.arguments[index]) + offset
        return load(self.group, Request(self.operation, "load", "local", width, 1), np.uint64(address))[0]

    def set_result(self, value: Value, width: int) -> None:
        for variable in self.call.returns:
            request = Request(self.operation, "store", "local", width, 1)
            store(self.group, request, np.uint64(self.group.address_of(variable)), [value])

    def numbers(self, value: Value, width: int = 64) -> list[int | None]:
        """Each thread's value, or None where it is unknown."""
        group = self.group
        if worst_taint(value) >= Unknown.UNINITIALIZED:
            group.batch.observer.on_uninitialized_use(group.event(self.operation), "value", value)
        numbers: list[int | None] = spread(bits_of(value, DTYPES[width]), group.count).tolist()
        if not isinstance(value, Tainted) or group.batch.state.is_concrete:
            return numbers
        return [None if taint else n for n, taint in zip(numbers, spread(taint_of(value), group.count), strict=True)]

    def string(self, lane: int, address: int | None) -> str | None:
        """The C string at a generic address, with one character for each byte. None if it is unknown."""
        if address is None:
            return None
        batch = self.group.batch
        space, window = window_at(address)
        address -= window
        region = batch.state.spaces[space].find(address)
        if region is None or not isinstance(storage := batch.storage(region), Bytes):
            return None
        start = address - region.start
        if not 0 <= start < (region.size or 0):
            return None
        offsets = np.arange(start, min(region.size or 0, start + _LONGEST_STRING))
        threads = np.full(offsets.size, self.group.threads[lane])
        characters = storage.read(batch.byte_positions(region, threads, offsets), 8)
        text = spread(bits_of(characters, np.uint8), offsets.size).tobytes().partition(b"\0")[0]
        is_unknown = spread(taint_of(characters), offsets.size)[: len(text) + 1].any()
        return None if is_unknown and not batch.state.is_concrete else text.decode("latin-1")


def _vprintf(call: ExternalCall) -> None:
    group, formats, buffers = call.group, call.numbers(call.argument(0)), call.argument(1)
    group.batch.state.outcome.work += _WORK_PER_THREAD * group.count
    counts: NDArray[Any] = np.zeros(group.count, np.uint32)
    for address in dict.fromkeys(formats):
        lanes = np.flatnonzero([own == address for own in formats])
        part = ExternalCall(Subgroup(group, lanes), call.operation, call.call)
        format_text = part.string(0, address)
        if format_text is None or isinstance(buffers, Tainted):
            group.batch.observer.on_print(part.group.event(call.operation), [None] * lanes.size, format_text)
            continue
        columns = []
        for offset, size in iter_argument_slots(format_text):
            request = Request(call.operation, "load", "generic", 8 * size, 1)
            addresses = spread(buffers, group.count)[lanes] + np.uint64(offset)
            columns.append(part.numbers(load(part.group, request, addresses)[0], 8 * size))
        counts[lanes] = len(columns)
        texts = [
            format_output(format_text, [column[lane] for column in columns], lambda at: part.string(lane, at))  # noqa: B023
            for lane in range(lanes.size)
        ]
        group.batch.observer.on_print(part.group.event(call.operation), texts, format_text)
    call.set_result(counts, 32)


def _assert_fail(call: ExternalCall) -> None:
    raise AssertionFailedError(call.operation, call.group.frame.callers)


External = Callable[[ExternalCall], None]
EXTERNALS: dict[str, External] = {"vprintf": _vprintf, "__assertfail": _assert_fail}
