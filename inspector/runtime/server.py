"""Answers a running program's calls and faults."""

import struct
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from inspector.model.capture import Note
from inspector.model.run import RuntimeCall
from inspector.model.run_findings import HostAccess, OutputLost, UseAfterFree
from inspector.model.source import Location
from inspector.runtime.calls import allocation, copies, launches, management, registration, streams  # noqa: F401
from inspector.runtime.calls.pointers import report_unwaited
from inspector.runtime.calls.registry import Call, find_export, split_symbol
from inspector.runtime.context import Context
from inspector.runtime.errors import CudaError, NotReadyError, unsupported
from inspector.runtime.host import FAULT, STEPPED, FaultAnswer, Message

_MOST_STEPS = 1100  # accesses of one line that are checked one by one: a little more than a page of floats
_NEAR_STACK_POINTER = 4096


class Server:
    def __init__(self, context: Context, locate: Callable[[Sequence[int]], list[Location]]) -> None:
        self._context = context
        self._steps = Counter[Location | None]()
        self._user_line = cache(lambda frames: next((at for at in locate(frames) if at.file in context.files), None))

    def handle(self, message: Message) -> int:
        if message.name == STEPPED:
            self._context.guard.restrict(self._context.queue.iter_pending_spans())
            return 0
        at = self._user_line(message.frames)
        if message.name == FAULT:
            address, is_write, stack_pointer = struct.unpack_from("3Q", message.arguments)
            return self._handle_fault(address, bool(is_write), stack_pointer, at)
        return self._handle_call(message, at)

    def report_lost_output(self) -> None:
        for operation in self._context.queue.iter_pending():
            if operation.printed:
                self._context.report(OutputLost(operation.work.name, at=operation.work.at))

    def _handle_call(self, message: Message, at: Location | None) -> int:
        context, export = self._context, find_export(message.name)
        name, has_per_thread_stream = split_symbol(message.name)
        if export is None:
            raise unsupported(name, at)
        call = Call(context, name, at, context.threads[message.thread], has_per_thread_stream)
        error, reports = None, context.reports
        try:
            if context.sticky_error and not export.survives_faults:
                raise CudaError(context.sticky_error)
            result = export.invoke(call, message.arguments)
        except CudaError as failure:
            error, result = failure.name, context.error_codes[failure.name]
            if not isinstance(failure, NotReadyError):
                call.thread.last_error = error
                if context.reports == reports and not context.sticky_error:  # no finding explains it
                    context.notes[Note(f"`{name}`{_at(at)} returned `{error}`.")] = None
        if export.kind:
            self._record(RuntimeCall(call.at, call.name, export.kind, call.waited, error=error, **call.details))
        return result

    def _record(self, call: RuntimeCall) -> None:
        calls = self._context.calls
        if calls and replace(calls[-1], times=1) == call:
            calls[-1] = replace(call, times=calls[-1].times + 1)
        else:
            calls.append(call)

    def _handle_fault(self, address: int, is_write: bool, stack_pointer: int, at: Location | None) -> FaultAnswer:
        context = self._context
        found = context.memory.find(address)
        if found and found.is_freed:
            context.report(UseAfterFree(found.buffer, None, at=at))
            return FaultAnswer.CRASH
        if found and not found.is_host_visible:
            context.report(HostAccess(found.buffer, address - found.address, at=at))
            return FaultAnswer.CRASH
        if found and 0 <= (offset := address - found.address) < found.page_bytes:
            is_conflict = report_unwaited(context, found, offset, is_write, at)
            context.guard.release(found, None if is_conflict else offset)
            self._steps[at] += 1
            # The page also holds bytes that are in use, so the next access has to be checked too.
            return FaultAnswer.RETRY if is_conflict or self._steps[at] > _MOST_STEPS else FaultAnswer.STEP
        if stack_pointer and abs(address - stack_pointer) < _NEAR_STACK_POINTER:
            cause = "because its stack overflowed. Allocate large arrays with `malloc` or `std::vector`"
        else:
            cause = "on an access to invalid memory"
        context.notes[Note(f"The host code crashed{_at(at)}, {cause}.")] = None
        return FaultAnswer.CRASH


def _at(location: Location | None) -> str:
    return f" at {location}" if location else ""
