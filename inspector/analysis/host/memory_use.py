"""The allocations that each event of a trace uses, and the bytes of them that it is certain to touch."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from inspector.analysis.host.execution.events import Event, KernelCall, MemoryAccess, RuntimeCall, Trace
from inspector.analysis.host.execution.values import Pointer
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.launches import LaunchAnalysis
from inspector.analysis.host.ordering import stream_of
from inspector.analysis.host.runtime_calls import iter_operands, offset_of
from inspector.analysis.launch.concrete import concrete_launch
from inspector.analysis.launch.invocations import iter_passed
from inspector.analysis.launch.picks import Picks
from inspector.analysis.session import Session
from inspector.analysis.simulation.launches import ptx_function
from inspector.analysis.simulation.pointer_use import PointerUse
from inspector.formats.names import parse_name
from inspector.model.program import Inspection
from inspector.model.run import Buffer, Work
from inspector.model.source import Allocation, Location
from inspector.sim.values import Indexes

Bytes = range | Indexes  # offsets in one allocation


class Use(NamedTuple):
    allocation: Allocation
    touched: Callable[[bool], Bytes]  # the bytes that it writes, or with False all. A kernel is simulated for these


def first_common(first: Bytes, second: Bytes) -> int | None:
    if isinstance(first, range) and isinstance(second, range):
        start = max(first.start, second.start)
        return start if start < min(first.stop, second.stop) else None
    if isinstance(first, range):
        return first_common(second, first)
    is_common = (first >= second.start) & (first < second.stop) if isinstance(second, range) else np.isin(first, second)
    return int(first[is_common][0]) if is_common.any() else None


def buffer_of(allocation: Allocation, freed_at: Location | None = None) -> Buffer:
    if allocation.maker == "variable":
        return Buffer("variable", allocation.bytes or 0, allocation.at, allocation.name)
    kind = allocation.memory
    return Buffer(
        kind if kind in ("pinned", "managed") else "device", allocation.bytes or 0, allocation.at, None, freed_at
    )


class MemoryUses:
    def __init__(self, inspection: Inspection, host: HostFacts, launches: LaunchAnalysis) -> None:
        self._session = Session.of(inspection)
        self._host = host
        self._launches = launches
        self._target = next((target for target in inspection.targets if target.ptx), None)
        self._sites = {position: launch for launch in inspection.launches for position in launch.compiled_at}

    def of(self, trace: Trace, event: Event) -> list[Use]:
        """Only of memory that CUDA allocated."""
        return [use for use in self._iter_uses(trace, event) if use.allocation.memory != "pageable"]

    def work(self, event: Event) -> Work | None:
        """None for an access by the host."""
        stream = stream_of(event, self._host.default_stream)
        name = (
            "the default stream"
            if isinstance(stream, str)
            else f"`{stream.name}`"
            if stream and stream.name
            else "its stream"
        )
        if isinstance(event, KernelCall):
            return Work(parse_name(event.function or "").base, True, self.line_of(event), name)
        return Work(event.name, False, self.line_of(event), name) if isinstance(event, RuntimeCall) else None

    def line_of(self, event: Event) -> Location | None:
        if isinstance(event, MemoryAccess):
            return event.at
        position = event.position
        return position and (self._sites[position].at if position in self._sites else position.at)

    def _iter_uses(self, trace: Trace, event: Event) -> Iterator[Use]:
        given = self._host.given
        if isinstance(event, MemoryAccess):
            yield from self._iter_span(event.pointer, offset_of(event.pointer, given), 1, event.is_write)
        elif isinstance(event, RuntimeCall):
            for operand in iter_operands(event, given):
                length = 1 if operand.pitch or operand.length is None else operand.length  # rows have gaps
                yield from self._iter_span(operand.pointer, operand.start, length, operand.is_written)
        elif isinstance(event, KernelCall):
            use = cache(partial(self._pointer_use, trace, event))
            for allocation in dict.fromkeys(
                filter(None, (each.allocation for each in iter_passed(event.invocation.arguments)))
            ):
                yield Use(allocation, partial(_kernel_bytes, use, allocation))

    def _iter_span(self, pointer: Pointer, start: int | None, length: int, is_write: bool) -> Iterator[Use]:
        span = range(0) if start is None else range(start, start + length)
        if pointer.is_valid is None and (allocation := self._host.excerpts.allocation(pointer.object)):
            yield Use(allocation, lambda only_written: span if is_write or not only_written else range(0))

    def _pointer_use(self, trace: Trace, call: KernelCall) -> PointerUse | None:
        site, target = self._sites.get(call.position) if call.position else None, self._target
        if site is None or target is None or (invocation := self._launches.invocation(site, trace, call)).is_refused:
            return None
        kernel = next((kernel for kernel in target.kernels if kernel.symbol in invocation.symbols), None)
        code = ptx_function(self._session, target, kernel) if kernel else None
        if kernel is None or code is None:
            return None
        return PointerUse(self._session, target, kernel, concrete_launch(site, invocation, Picks(kernel, code)))


def _kernel_bytes(pointer_use: Callable[[], PointerUse | None], allocation: Allocation, only_written: bool) -> Bytes:
    use = pointer_use()
    return use.offsets(allocation, only_written=only_written) if use else range(0)
