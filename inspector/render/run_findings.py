"""The sentences of the findings that come from running a program."""

from inspector.model.findings import Finding
from inspector.model.run import Buffer, Work
from inspector.model.run_findings import (
    CopyOverrun,
    Deadlock,
    DestroyedHandle,
    EarlyTiming,
    HostAccess,
    HostOverrun,
    InvalidAddress,
    InvalidFree,
    KernelAborted,
    LaunchRejected,
    MissingSync,
    OutputLost,
    PitchTooSmall,
    StackOverflow,
    UninitializedCopy,
    UninitializedResult,
    UseAfterFree,
    WrongMemory,
)
from inspector.model.source import Location
from inspector.render.findings import Message, describe
from inspector.render.launch_errors import explain_error
from inspector.render.words import count, line_text, sentence, thread_text

_NULL_PAGE = 1 << 22
_HEAP_HEADER = -8  # where glibc keeps the size of a block
_ABORTS = {
    "cudaErrorAssert": ("an assertion failed", "The assertion's message is on standard error."),
    "cudaErrorLaunchFailure": (
        "a thread executed `trap`",
        "If the line calls `grid.sync()`, launch the kernel with `cudaLaunchCooperativeKernel`.",
    ),
    "cudaErrorMisalignedAddress": ("an address was not aligned to the access's size", "Align the pointer."),
    "cudaErrorIllegalAddress": ("a thread used an invalid address", "Check the pointers and indices on that line."),
}

_message = describe.register


def buffer_text(buffer: Buffer, file: str | None) -> str:
    if buffer.name:
        return f"the variable `{buffer.name}`"
    place = f" allocated on {line_text(buffer.at, file)}" if buffer.at else ""
    kind = "the device's heap" if buffer.kind == "heap" else f"{buffer.kind} memory"
    return f"the {count(buffer.size, 'byte')} of {kind}{place}" if buffer.size else f"the {kind}{place}"


def _buffer(buffer: Buffer, finding: Finding) -> str:
    return buffer_text(buffer, finding.at.file if finding.at else None)


def _on(at: Location | None, finding: Finding) -> str:
    return f" on {line_text(at, finding.at.file if finding.at else None)}" if at else ""


def _actor(work: Work | None) -> str:
    if work is None:
        return "host code"
    return f"the kernel `{work.name}`" if work.is_kernel else f"`{work.name}`"


def _verbs(work: Work | None, is_write: bool) -> tuple[str, str]:
    if work and work.name.startswith("cudaMalloc"):
        return "allocates", "allocating"
    if work and work.name.startswith("cudaFree"):
        return "frees", "freeing"
    return ("writes", "writing") if is_write else ("reads", "reading")


@_message
def _launch_rejected(finding: LaunchRejected) -> Message:
    return Message(f"The launch of `{finding.kernel}` failed with `{finding.error}`.", *explain_error(finding.cause))


@_message
def _wrong_memory(finding: WrongMemory) -> Message:
    subject = f"The {finding.role} of `{finding.call}`"
    result = "so the call returned an error and changed nothing."
    if finding.expected == "host" and finding.address:
        result = "and a copy whose direction does not match its pointers is undefined."
    if finding.expected == "symbol":
        return Message(
            f"{subject} is not a `__device__` or `__constant__` variable.",
            f"The runtime knows no variable at that address, {result}",
            "Pass the variable itself, without `&` or quotes. For allocated memory, use `cudaMemcpy`.",
        )
    if finding.buffer and finding.buffer.kind == "heap":
        return Message(
            f"{subject} comes from `malloc` or `new` in device code.",
            "The runtime's functions cannot use such memory, so the call returned an error and changed nothing.",
            "Allocate it with `cudaMalloc`, or let a kernel copy it.",
        )
    if not finding.address:
        return Message(
            f"{subject} is a null pointer.", sentence(f"nothing is allocated there, {result[:-1]}"), _ALLOCATE
        )
    actual = f"points into {_buffer(finding.buffer, finding)}" if finding.buffer else "is not in any CUDA allocation"
    advice = (
        "The destination comes first, then the source. Check their order and the direction, and pass `p`, not `&p`."
    )
    return Message(
        f"{subject} is not {finding.expected} memory.",
        f"The address {actual}, {result}",
        "Use `memset` for host memory." if finding.role == "pointer" else advice,
    )


_ALLOCATE = "Check that the allocation succeeded, and that a helper which allocates takes the pointer by reference."


@_message
def _copy_overrun(finding: CopyOverrun) -> Message:
    start = f", starting at byte {finding.offset:,}," if finding.offset else ""
    return Message(
        f"`{finding.call}` runs outside its {'allocation' if finding.role == 'pointer' else finding.role}.",
        f"It covers {count(finding.size, 'byte')}{start} of {_buffer(finding.buffer, finding)}, "
        "so it returned `cudaErrorInvalidValue`.",
        "Use one size for the allocation and this call. Sizes are in bytes, not elements.",
    )


@_message
def _host_overrun(finding: HostOverrun) -> Message:
    return Message(
        f"`{finding.call}` runs past the end of its {finding.role} in host memory.",
        f"It covers {count(finding.size, 'byte')}, and the host allocation has {finding.available:,}. "
        "The runtime does not notice this.",
        "Use one size for the allocation and this call. `malloc` takes bytes, not elements.",
    )


@_message
def _pitch_too_small(finding: PitchTooSmall) -> Message:
    return Message(
        f"The pitch of the {finding.role} of `{finding.call}` is less than the width.",
        f"Rows of {count(finding.width, 'byte')} cannot be {finding.pitch:,} apart, "
        "so it returned `cudaErrorInvalidPitchValue`.",
        "Give both in bytes, not elements.",
    )


@_message
def _destroyed_handle(finding: DestroyedHandle) -> Message:
    return Message(
        f"`{finding.call}` uses the {finding.noun} that was destroyed{_on(finding.destroyed_at, finding)}.",
        "This is undefined. Here the call returned an error, and with a GPU it can crash the program.",
        f"Destroy the {finding.noun} once, after its last use.",
    )


@_message
def _invalid_free(finding: InvalidFree) -> Message:
    buffer = finding.buffer
    if buffer is None:
        evidence = "The pointer is not in any CUDA allocation."
    elif finding.offset:
        evidence = f"The pointer is at byte {finding.offset:,} of {_buffer(buffer, finding)}, not at its start."
    else:
        evidence = f"The pointer refers to {_buffer(buffer, finding)}."
    return Message(
        f"`{finding.call}` cannot free this pointer.",
        evidence,
        "Pair `cudaMalloc` with `cudaFree`, `cudaMallocHost` with `cudaFreeHost`, and `malloc` with `free`.",
    )


@_message
def _use_after_free(finding: UseAfterFree) -> Message:
    return Message(
        f"Use after free: {_actor(finding.user)} uses memory that was freed{_on(finding.buffer.freed_at, finding)}.",
        f"The address{_on(finding.access_at, finding)} is in {_buffer(finding.buffer, finding)}.",
        "Free the memory once, after its last use.",
    )


@_message
def _host_access(finding: HostAccess) -> Message:
    if finding.offset == _HEAP_HEADER:
        return Message(
            "The program crashed because host code read just before a device pointer, as `free` and `delete` do.",
            f"The pointer refers to {_buffer(finding.buffer, finding)}.",
            "Free device memory with `cudaFree`.",
        )
    return Message(
        "The program crashed because host code dereferenced a device pointer.",
        f"It accessed byte {finding.offset:,} of {_buffer(finding.buffer, finding)}, which the CPU cannot address.",
        "Copy the data with `cudaMemcpy`, or allocate it with `cudaMallocManaged`.",
    )


@_message
def _uninitialized_copy(finding: UninitializedCopy) -> Message:
    return Message(
        f"`{finding.call}` copies uninitialized data to the host.",
        f"At least {count(finding.unwritten_bytes, 'byte')} of it were never written, or hold a variable that "
        f"was never set. The first is byte {finding.first_offset:,} of {_buffer(finding.buffer, finding)}.",
        "Check that a launch writes every element, and that this is the right buffer and size.",
    )


@_message
def _uninitialized_result(finding: UninitializedResult) -> Message:
    delivery = finding.delivery
    source = _buffer(finding.buffer, finding) if finding.buffer else f"{finding.space} memory"
    route = "stores the result in pinned or managed memory" if delivery.is_kernel else "copies the result to the host"
    return Message(
        "A kernel computes its result from uninitialized memory.",
        f"It reads bytes of {source} that nothing wrote, and {_actor(delivery)}{_on(delivery.at, finding)} {route}.",
        "Copy or set all of the data before the launch. Sizes are in bytes, not elements."
        if finding.buffer
        else "Write every element before it is read.",
    )


@_message
def _early_timing(finding: EarlyTiming) -> Message:
    return Message(
        "`cudaEventElapsedTime` is called before its event is known to have happened.",
        sentence(
            f"{_actor(finding.unfinished)}{_on(finding.unfinished.at, finding)} may still be running, "
            "so the call returned `cudaErrorNotReady` and stored no time"
        ),
        "Call `cudaEventSynchronize` on the second event first.",
    )


@_message
def _missing_sync(finding: MissingSync) -> Message:
    later, earlier = finding.later, finding.earlier
    if later is None:
        cause = "and the host has not waited for it"
        advice = "Call `cudaDeviceSynchronize` or `cudaStreamSynchronize` first."
    else:
        cause = f"and {later.stream} does not wait for {earlier.stream}"
        advice = "Put both in one stream, or order them with `cudaStreamWaitEvent` or `cudaStreamSynchronize`."
    return Message(
        f"Missing synchronization: {_actor(later)} {_verbs(later, finding.later_writes)[0]} data that "
        f"{_actor(earlier)} may still be {_verbs(earlier, finding.earlier_writes)[1]}.",
        f"Both access byte {finding.offset:,} of {_buffer(finding.buffer, finding)}. "
        f"`{earlier.name}` was queued{_on(earlier.at, finding)}, {cause}.",
        advice,
    )


@_message
def _output_lost(finding: OutputLost) -> Message:
    return Message(
        f"The output of `{finding.kernel}` is lost, because the program exits without waiting for it.",
        "A launch returns at once, and device `printf` is flushed only when the host synchronizes.",
        "Call `cudaDeviceSynchronize` before `main` returns.",
    )


@_message
def _invalid_address(finding: InvalidAddress) -> Message:
    is_null = finding.address < _NULL_PAGE
    through = f" through `{finding.parameter}`" if finding.parameter else ""
    return Message(
        f"`{finding.kernel}` was aborted by {'a null pointer' if is_null else 'an address outside device memory'}.",
        sentence(
            f"{thread_text(finding.thread)} accesses {'address ' + hex(finding.address) if is_null else 'it'}{through}"
            f"{_on(finding.access_at, finding)}, which gives `cudaErrorIllegalAddress`"
        ),
        _ALLOCATE if is_null else "Pass a pointer from `cudaMalloc` or `cudaMallocManaged`, including inside structs.",
    )


@_message
def _stack_overflow(finding: StackOverflow) -> Message:
    return Message(
        f"`{finding.kernel}` was aborted, because the recursion{_on(finding.access_at, finding)} overflowed the stack.",
        f"{finding.depth:,} nested calls need {finding.size:,} bytes, and a thread's stack has {finding.limit:,}.",
        "Raise the limit with `cudaDeviceSetLimit(cudaLimitStackSize, bytes)`, or use a loop.",
    )


@_message
def _deadlock(finding: Deadlock) -> Message:
    return Message(
        f"Deadlock: `{finding.kernel}` never finishes.",
        "Every thread that has not exited is waiting, and nothing can end the wait. A GPU would hang.",
        "Check that each lock is released, each flag is set, and each barrier is reached.",
    )


@_message
def _kernel_aborted(finding: KernelAborted) -> Message:
    cause, advice = _ABORTS[finding.error]
    return Message(
        f"`{finding.kernel}` was aborted, because {cause}{_on(finding.access_at, finding)}.",
        f"The next call that waits for it returns `{finding.error}`, and so do all later calls.",
        advice,
    )
