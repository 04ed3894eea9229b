"""Streams, events and waiting."""

from inspector.model.capture import Note
from inspector.model.run_findings import DestroyedHandle, EarlyTiming
from inspector.runtime.calls.pointers import put
from inspector.runtime.calls.registry import Call, Int32, exports
from inspector.runtime.context import Event
from inspector.runtime.errors import CudaError, NotReadyError
from inspector.runtime.ordering import Clock, Stream, join

_LEGACY, _PER_THREAD = 1, 2  # the values of cudaStreamLegacy and cudaStreamPerThread
_NON_BLOCKING, _DISABLE_TIMING = 1, 2
_HIGHEST_PRIORITY = -5
_TIMING = Note("Event timings count simulated work. They are not GPU times, so do not compare speeds with them.")


def find_stream(call: Call, handle: int) -> Stream:
    context, thread = call.context, call.thread
    if handle == _PER_THREAD or (not handle and call.has_per_thread_stream):
        if thread.stream is None:
            thread.stream = Stream("a per-thread default stream")
            context.queue.add_stream(thread.stream)
        stream = thread.stream
    elif handle <= _LEGACY:
        stream = context.queue.legacy
    elif handle in context.streams:
        stream = context.streams[handle]
    else:
        raise _invalid_handle(call, handle, "stream")
    call.details["stream"] = stream.name
    return stream


def wait(call: Call, clock: Clock) -> None:
    call.waited = True
    call.context.wait(clock)


def _query(call: Call, clock: Clock) -> None:
    """Work is unfinished when it is first asked about, so only a program that reads the answer goes on to wait."""
    unfinished = call.context.queue.last_unfinished(clock)
    if unfinished and not unfinished.was_queried:
        unfinished.was_queried = True
        raise NotReadyError
    wait(call, clock)


def _find_event(call: Call, handle: int) -> Event:
    if handle not in call.context.events:
        raise _invalid_handle(call, handle, "event")
    return call.context.events[handle]


def _invalid_handle(call: Call, handle: int, noun: str) -> CudaError:
    if handle in call.context.destroyed:
        call.context.report(DestroyedHandle(call.name, noun, call.context.destroyed[handle], at=call.at))
    return CudaError("cudaErrorInvalidResourceHandle")


@exports("cudaDeviceSynchronize", "cudaThreadSynchronize", kind="sync")
def synchronize_device(call: Call) -> None:
    wait(call, call.context.queue.everything())


@exports("cudaStreamCreate", arguments=1)
@exports("cudaStreamCreateWithFlags", arguments=2)
@exports("cudaStreamCreateWithPriority")
def create_stream(call: Call, result: int, flags: Int32 = 0, priority: Int32 = 0) -> None:
    if flags & ~_NON_BLOCKING:
        raise CudaError
    context, handle = call.context, next(call.context.handles)
    put(call, result, "Q", handle)
    name = f"stream {context.queue.stream_count}"
    context.streams[handle] = Stream(name, not flags & _NON_BLOCKING, min(0, max(priority, _HIGHEST_PRIORITY)))
    context.queue.add_stream(context.streams[handle])


@exports("cudaStreamDestroy")
def destroy_stream(call: Call, handle: int) -> None:
    """It does not wait for the stream's work."""
    if call.context.streams.pop(handle, None) is None:
        raise _invalid_handle(call, handle, "stream")
    call.context.destroyed[handle] = call.at


@exports("cudaStreamSynchronize", kind="sync")
def synchronize_stream(call: Call, handle: int) -> None:
    wait(call, call.context.queue.position(find_stream(call, handle)))


@exports("cudaStreamQuery", kind="sync")
def query_stream(call: Call, handle: int) -> None:
    _query(call, call.context.queue.position(find_stream(call, handle)))


@exports("cudaStreamWaitEvent", kind="other")
def wait_for_event(call: Call, handle: int, event: int) -> None:
    join(find_stream(call, handle).clock, _find_event(call, event).clock or {})


@exports("cudaStreamGetFlags")
def get_stream_flags(call: Call, handle: int, result: int) -> None:
    put(call, result, "i", 0 if find_stream(call, handle).is_blocking else _NON_BLOCKING)


@exports("cudaStreamGetPriority")
def get_stream_priority(call: Call, handle: int, result: int) -> None:
    put(call, result, "i", find_stream(call, handle).priority)


@exports("cudaStreamIsCapturing", "cudaStreamGetDevice")
def answer_zero(call: Call, handle: int, result: int) -> None:
    find_stream(call, handle)
    put(call, result, "i", 0)


@exports("cudaDeviceGetStreamPriorityRange")
def get_priority_range(call: Call, least: int, greatest: int) -> None:
    for result, priority in ((least, 0), (greatest, _HIGHEST_PRIORITY)):
        if result:
            put(call, result, "i", priority)


@exports("cudaLaunchHostFunc", kind="other")
def launch_host_function(call: Call, handle: int, function: int, data: int) -> None:
    """It counts as a wait, since the function can tell the rest of the program that the work is done."""
    call.context.wait(call.context.queue.position(find_stream(call, handle)))
    call.context.host.call(function, data)


@exports("cudaStreamAddCallback", kind="other")
def add_callback(call: Call, handle: int, function: int, data: int) -> None:
    call.context.wait(call.context.queue.position(find_stream(call, handle)))
    call.context.host.call(function, handle, 0, data)


@exports("cudaEventCreate", arguments=1)
@exports("cudaEventCreateWithFlags")
def create_event(call: Call, result: int, flags: Int32 = 0) -> None:
    handle = next(call.context.handles)
    put(call, result, "Q", handle)
    call.context.events[handle] = Event(has_timing=not flags & _DISABLE_TIMING)


@exports("cudaEventDestroy")
def destroy_event(call: Call, handle: int) -> None:
    _find_event(call, handle)
    del call.context.events[handle]
    call.context.destroyed[handle] = call.at


@exports("cudaEventRecord", "cudaEventRecordWithFlags", kind="other")
def record_event(call: Call, handle: int, stream_handle: int) -> None:
    event, stream = _find_event(call, handle), find_stream(call, stream_handle)
    stream.clock = call.context.queue.position(stream)
    event.clock, event.time = dict(stream.clock), call.context.time


@exports("cudaEventQuery", kind="sync")
def query_event(call: Call, handle: int) -> None:
    _query(call, _find_event(call, handle).clock or {})


@exports("cudaEventSynchronize", kind="sync")
def synchronize_event(call: Call, handle: int) -> None:
    wait(call, _find_event(call, handle).clock or {})


@exports("cudaEventElapsedTime")
def elapsed_time(call: Call, result: int, start_handle: int, end_handle: int) -> None:
    start, end = _find_event(call, start_handle), _find_event(call, end_handle)
    if start.clock is None or end.clock is None or not (start.has_timing and end.has_timing):
        raise CudaError("cudaErrorInvalidResourceHandle")
    if unfinished := call.context.queue.last_unfinished(end.clock):
        call.context.report(EarlyTiming(unfinished.work, at=call.at))
        raise NotReadyError
    call.context.notes[_TIMING] = None
    put(call, result, "f", end.time - start.time)
