"""The sentences of each kind of finding. To add a kind, register one function with `_message`."""

from collections import Counter
from functools import singledispatch
from typing import NamedTuple

from inspector.model.findings import (
    CopyOperand,
    CopyTooLong,
    DevicePointerOnHost,
    DoubleLiteral,
    EmptyKernel,
    Finding,
    HostPointer,
    InvalidCopyOperand,
    LaunchFails,
    LayoutDiffers,
    LocalArray,
    LocalCopy,
    NarrowedArgument,
    NullPointer,
    RegisterSpill,
    UnusedKernel,
    WrongCopyDirection,
)
from inspector.model.source import Allocation, Location
from inspector.render.launch_errors import explain_error
from inspector.render.layout_words import first_difference_sentence, risk_advice, risk_cause
from inspector.render.words import count, join, line_text, quoted, sentence, sentences

_MOST_LINES = 5
_ALLOCATE_FIRST = (
    "Allocate it first. A helper that calls `cudaMalloc` must take the pointer by reference or return it, "
    "or else it sets only its own copy."
)


class Message(NamedTuple):
    headline: str  # the conclusion, in one sentence
    evidence: str
    advice: str


@singledispatch
def describe(finding: Finding) -> Message:
    raise NotImplementedError(f"{type(finding).__name__} has no message")


_message = describe.register


@_message
def _launch_fails(finding: LaunchFails) -> Message:
    where = f" on {', '.join(map(str, finding.archs))}" if finding.archs else ""
    cause, advice = explain_error(finding.error)
    return Message(
        f"The launch of `{finding.kernel}` will fail{where}.",
        sentences(cause, _called_from(finding.verdict.called_from, finding)),
        advice,
    )


@_message
def _host_pointer(finding: HostPointer) -> Message:
    argument, origin = finding.argument, _origin(finding.allocation, finding)
    if finding.allocation.memory == "shadow":
        return Message(
            f"`{argument}` is not a device address in host code, but the kernel `{finding.kernel}` uses it as one.",
            f"It is {origin}. In host code, that name refers to a shadow variable in host memory.",
            "Use the variable directly in the kernel, or pass the address from `cudaGetSymbolAddress`.",
        )
    return Message(
        f"`{argument}` points to host memory, which the kernel `{finding.kernel}` cannot access "
        "unless the system has HMM or ATS.",
        f"It is {origin}, and the kernel dereferences it. HMM and ATS let a GPU use any host pointer. "
        "Without them, the next synchronizing call returns `cudaErrorIllegalAddress`.",
        "Pass memory from `cudaMalloc`, filled with `cudaMemcpy`, or memory from `cudaMallocManaged`.",
    )


@_message
def _null_pointer(finding: NullPointer) -> Message:
    where = f" on {_line(finding.access_at, finding)}" if finding.access_at else ""
    return Message(
        f"`{finding.argument}` is a null pointer, and the kernel `{finding.kernel}` dereferences it.",
        f"The access{where} faults, so the next synchronizing call returns `cudaErrorIllegalAddress`.",
        _ALLOCATE_FIRST,
    )


@_message
def _invalid_copy_operand(finding: InvalidCopyOperand) -> Message:
    operand, (width, pitch) = finding.operand, finding.width_and_pitch
    origin = _origin(operand.allocation, finding)
    problem, evidence, advice = {
        "null": ("is a null pointer", "Nothing is allocated there", _ALLOCATE_FIRST),
        "not_symbol": (
            "is not a `__device__` or `__constant__` variable",
            "The runtime knows no variable at that address",
            "Pass the variable itself, without `&` or quotes. For allocated memory, use `cudaMemcpy`.",
        ),
        "shadow": (
            "is not a device address",
            f"It is {origin}, whose name in host code refers to a shadow variable",
            "Use `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`, or the address from `cudaGetSymbolAddress`.",
        ),
        "pageable": ("is not device memory", f"It is {origin}", "Use `memset` for host memory."),
        "pitch": (
            "has a pitch that is less than the width",
            f"Rows of {count(width, 'byte')} do not fit a pitch of {pitch:,}",
            "Give the width and both pitches in bytes.",
        ),
    }[finding.problem]
    return Message(
        sentence(f"{_operand(operand)} of this `{finding.call}` {problem}"),
        f"{evidence}, so the call does not do what was meant.",
        advice,
    )


@_message
def _wrong_copy_direction(finding: WrongCopyDirection) -> Message:
    wrong = ", and ".join(f"{_operand(each)} is {_origin(each.allocation, finding)}" for each in finding.wrong)
    advice = "The destination comes first, then the source. Fix the order or the direction, or use `cudaMemcpyDefault`."
    if finding.addressed_pointer:
        advice = f"Pass `{finding.addressed_pointer}` without the `&`. Only an allocation takes the pointer's address."
    direction = "cudaMemcpy" + finding.direction.title().replace("_", "")
    return Message(
        f"The direction `{direction}` does not match the pointers of this `{finding.call}`.",
        f"{sentence(wrong)} This is undefined behaviour, and usually returns `cudaErrorInvalidValue`.",
        advice,
    )


@_message
def _copy_too_long(finding: CopyTooLong) -> Message:
    operand, allocation = finding.operand, finding.operand.allocation
    verb = "reads" if operand.role == "source" else "writes"
    is_on_host = allocation is not None and allocation.memory == "pageable"
    size = f" (`{allocation.size_text}` bytes)" if allocation and allocation.size_text else ""
    subject = f"`{operand.text}`" if operand.text else f"its {operand.role}"
    given = ", ".join(f"`{name}` = {value:,}" for name, value in finding.given)
    return Message(
        f"This `{finding.call}` {verb} {finding.copied:,} bytes at {subject}, "
        f"which has room for only {finding.available:,}.",
        sentences(
            f"It is {_origin(allocation, finding)}{size}, "
            f"so the call {'overruns it' if is_on_host else 'returns `cudaErrorInvalidValue`'}.",
            given and f"Given: {given}.",
        ),
        "Use the same size for the allocation and the copy. Both count bytes, not elements.",
    )


def _operand(operand: CopyOperand) -> str:
    return f"the {operand.role} `{operand.text}`" if operand.text else f"the {operand.role}"


@_message
def _device_pointer_on_host(finding: DevicePointerOnHost) -> Message:
    name = finding.allocation.name
    access = f"`{finding.function}`" if finding.function else f"this {'write' if finding.is_write else 'read'}"
    return Message(
        f"Host code dereferences {f'the device pointer `{name}`' if name else 'a device pointer'}.",
        f"It is {_origin(finding.allocation, finding)}. The CPU cannot access that, so {access} crashes.",
        "Copy the data to the host with `cudaMemcpy`, or allocate it with `cudaMallocManaged`.",
    )


@_message
def _layout_differs(finding: LayoutDiffers) -> Message:
    found, cause = finding.type, finding.cause
    if found.host and found.device and found.host.size != found.device.size:
        differs = f"has {count(found.host.size, 'byte')} on the host and {found.device.size:,} on the device"
    elif found.difference and found.difference.is_of_meaning:
        differs = "has a member whose type differs between host and device"
    else:
        differs = "has different member offsets on the host and the device"
    return Message(
        f"`{found.name}`, used as {found.uses[0]}, {differs} ({', '.join(map(str, found.archs))}).",
        sentences(first_difference_sentence(found.difference), f"The cause: {risk_cause(cause)}."),
        risk_advice(cause),
    )


@_message
def _narrowed_argument(finding: NarrowedArgument) -> Message:
    parameter = f"`{finding.parameter}`" if isinstance(finding.parameter, str) else finding.parameter
    received = "" if finding.received is None else f", so the kernel receives {finding.received:.10g}"
    return Message(
        f"`{finding.argument}` is narrowed from `{finding.from_type}` to `{finding.to_type}` "
        f"in the launch of `{finding.kernel}`.",
        f"Parameter {parameter} has type `{finding.to_type}`, and the argument is converted implicitly{received}.",
        f"Use the same type for both, or cast to `{finding.to_type}` if the loss is intended.",
    )


@_message
def _register_spill(finding: RegisterSpill) -> Message:
    return Message(
        f"`{finding.kernel}` spills registers to local memory.",
        sentences(
            f"On {finding.arch}, ptxas reports {finding.store_bytes:,} bytes of spill stores and "
            f"{finding.load_bytes:,} bytes of spill loads, at {finding.registers} registers per thread.",
            f"That includes the spills of {quoted(finding.callees)}, which it calls." if finding.callees else "",
            _spill_lines(finding),
            _spills_in_main_loop(finding),
        ),
        "Reduce register pressure, or relax `__launch_bounds__` or `-maxrregcount` if you set them.",
    )


def _spill_lines(finding: RegisterSpill) -> str:
    stores = [each.at for each in finding.instructions if each.at and each.is_store]
    loads = [each.at for each in finding.instructions if each.at and not each.is_store]
    places = {"stores": stores, "loads": loads}
    clauses = [f"the {kind} are on {_lines(lines, finding)}" for kind, lines in places.items() if lines]
    return sentence(", and ".join(clauses)) if clauses else ""


def _spills_in_main_loop(finding: RegisterSpill) -> str:
    loop = f"the main loop, on {_line(finding.main_loop, finding)}" if finding.main_loop else "the main loop"
    if inside := sum(each.is_in_main_loop for each in finding.instructions):
        verb = "is" if inside == 1 else "are"
        return f"{inside:,} of the {count(len(finding.instructions), 'spill instruction')} {verb} in {loop}."
    return f"None of them is in {loop}." if finding.instructions and finding.has_main_loop else ""


@_message
def _empty_kernel(finding: EmptyKernel) -> Message:
    archs = join(map(str, finding.archs))
    return Message(
        f"The kernel `{finding.kernel}` is empty on {archs}.",
        f"A test of `__CUDA_ARCH__` compiles out its code, from {_line(finding.excluded_at, finding)}. "
        "A launch succeeds and does nothing, even on a newer GPU that JIT-compiles this PTX.",
        "Build for an architecture that the code supports, or add an `#else` branch with a fallback or `__trap()`.",
    )


@_message
def _local_array(finding: LocalArray) -> Message:
    array = f"The array in `{finding.name}`" if finding.is_member else f"The array `{finding.name}`"
    line = _line(finding.access_at, finding)
    advice = "Registers cannot be indexed at run time. Make every index a constant, or use shared memory."
    if finding.loop:
        index = f"the index of `{finding.subscript}`" if finding.subscript else f"the index on {line}"
        cause = f"The loop on {_line(finding.loop, finding)} is not fully unrolled, so {index} is not a constant."
        advice = "Registers cannot be indexed at run time. Give the loop a constant trip count and `#pragma unroll`."
    elif finding.subscript:
        cause = f"The index of `{finding.subscript}` on {line} is only known at run time."
    else:
        cause = sentence(f"{line} compiles to `{finding.opcode}`")
    stack = f"`{finding.function}` has a stack frame of {finding.stack_bytes:,} bytes." if finding.stack_bytes else ""
    return Message(f"{array} is in local memory, not in registers.", sentences(cause, stack), advice)


@_message
def _local_copy(finding: LocalCopy) -> Message:
    stack = f", and the kernel has a stack frame of {finding.stack_bytes:,} bytes" if finding.stack_bytes else ""
    return Message(
        f"Every thread of `{finding.kernel}` copies the parameter `{finding.parameter}` to local memory.",
        f"Its {finding.size:,} bytes are written with `{finding.opcode}`{stack}.",
        "If the kernel only reads it, declare it `const __grid_constant__`, so that taking its address needs no copy.",
    )


@_message
def _double_literal(finding: DoubleLiteral) -> Message:
    return Message(
        f"The literal `{finding.literal}` causes double-precision arithmetic in float code.",
        f"The other operands are promoted to `double` for {quoted(finding.opcodes[:3])}.",
        f"Write `{finding.literal}f`, or cast to `double` if the precision is intended.",
    )


@_message
def _unused_kernel(finding: UnusedKernel) -> Message:
    return Message(
        f"The kernel `{finding.kernel}` is never launched or referenced in this file.",
        "Its name appears only in its declaration" + ("." if finding.has_code else ", so no code is generated for it."),
        "Launch it or remove it, unless another file uses it.",
    )


def _line(at: Location, finding: Finding) -> str:
    return line_text(at, finding.at.file if finding.at else None)


def _lines(lines: list[Location], finding: Finding) -> str:
    """The lines that occur most often, in source order."""
    counts = Counter(lines)
    shown = sorted(at for at, _ in counts.most_common(_MOST_LINES))
    rest = [f"{len(counts) - len(shown)} more"] if len(counts) > len(shown) else []
    if len(counts) > 1 and all(finding.at and at.file == finding.at.file for at in shown):
        return f"lines {join([*(str(at.line) for at in shown), *rest], _MOST_LINES + 1)}"
    return join([*(_line(at, finding) for at in shown), *rest], _MOST_LINES + 1)


def _called_from(at: Location | None, finding: Finding) -> str:
    return f"This happens when it is called from {_line(at, finding)}." if at else ""


def _origin(allocation: Allocation | None, finding: Finding) -> str:
    if allocation is None:
        return "memory of unknown origin"
    side = {"pageable": "host", "shadow": "device"}.get(allocation.memory, allocation.memory)
    place = f" on {_line(allocation.at, finding)}" if allocation.at else ""
    if allocation.maker == "variable":
        return f"the {side} variable declared{place}" if place else f"a {side} variable"
    return f"{side} memory from the `{allocation.maker}`{place}"
