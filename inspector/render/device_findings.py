"""The sentences of the findings that come from simulating a kernel."""

import re

from inspector.model.device_findings import (
    Actor,
    BadMask,
    DeviceFinding,
    DivergentBarrier,
    IndexOverflow,
    Misaligned,
    OutOfBounds,
    Place,
    PrintfFormat,
    Race,
    RaceFix,
    Uninitialized,
)
from inspector.model.source import Location
from inspector.render.findings import Message, describe
from inspector.render.words import ACCESS_VERBS, count, index_text, line_text, sentence, sentences, thread_text

_message = describe.register

_USES = {
    "branch": "branches on it",
    "address": "computes an address from it",
    "value": "uses it",
    "store": "stores a result that depends on it",
}
_BARRIER_PLACES = {
    "after": "after {line}",
    "loop_end": "at the end of the body of the loop on {line}",
    "between": "between the two accesses on {line}",
}
_MASK_ADVICE = "Let the whole warp execute it, or compute the mask before the branch with `__ballot_sync`."


def array_text(place: Place) -> str:
    if place.array:
        return f"`{place.array}`"
    return "dynamic shared memory" if place.is_dynamic else f"{place.space.replace('const', 'constant')} memory"


def place_text(place: Place) -> str:
    if place.index is not None:
        return f"`{place.array}{''.join(f'[{index}]' for index in place.index)}`"
    last = place.offset + place.width - 1
    span = f"bytes {place.offset:,} to {last:,}" if place.width > 1 else f"byte {last:,}"
    return f"{span} of {array_text(place)}"


def actor_text(actor: Actor, other: Actor) -> str:
    """Leaves out the block if the two threads share it."""
    if actor.thread.block == other.thread.block:
        return f"thread {index_text(actor.thread.thread)}"
    return thread_text(actor.thread)


def _line(at: Location | None, finding: DeviceFinding) -> str:
    return line_text(at, finding.at.file if finding.at else None) if at else "an unknown line"


def _does(actor: Actor, verb: str, finding: DeviceFinding) -> str:
    """`on line 4, thread 1 of block 0 reads`"""
    return f"{f'on {_line(actor.at, finding)}, ' if actor.at else ''}{thread_text(actor.thread)} {verb}"


def _evidence(finding: DeviceFinding, *facts: str) -> str:
    """The facts, and what they rest on."""
    tried = f"It appears with each of the {finding.sizes_tried} sizes that were tried and reach this code."
    return sentences(
        *facts,
        f"The launch is called from {_line(finding.called_from, finding)}." if finding.called_from else "",
        f"Given: `{' '.join(finding.given)}`." if finding.given else "",
        f"Assumed: {', '.join(finding.assumed)}. {tried}" if finding.assumed else "",
    )


@_message
def _race(finding: Race) -> Message:
    first, second = finding.first, finding.second
    earlier = "copies asynchronously" if first.is_in_flight else ACCESS_VERBS[first.kind]
    also = "also " if first.kind == second.kind else ""
    action = f"{ACCESS_VERBS[second.kind]} {place_text(finding.place)}"
    same_block = first.thread.block == second.thread.block
    if first.is_in_flight:
        order = "No wait covers that copy yet."
    elif same_block:
        order = "There is no `__syncthreads()` between them."
    else:
        order = "Blocks run in any order, and `__syncthreads()` does not order them."
    return Message(
        f"Race: threads of `{finding.kernel}` access {array_text(finding.place)} without synchronization.",
        _evidence(
            finding,
            sentence(
                f"{_does(second, action, finding)}, which {actor_text(first, second)} {also}{earlier} "
                f"on {_line(first.at, finding)}"
            ),
            "Whether that write happens depends on the data." if finding.is_conditional else "",
            order,
        ),
        _race_advice(finding),
    )


def _race_advice(finding: Race) -> str:
    first, second, fixes = finding.first, finding.second, finding.fixes
    if first.is_in_flight:
        return "Wait for the copy's group first. Other threads also need a `__syncthreads()` after that wait."
    if not fixes and first.thread.block != second.thread.block and "load" in (first.kind, second.kind):
        return "Write to another array than the one that is read, or split the work into two launches."
    places = [
        _BARRIER_PLACES[fix.kind].format(line=_line(fix.at, finding)) for fix in fixes if fix.kind in _BARRIER_PLACES
    ]
    barriers = f"Add `__syncthreads()` {', and '.join(places)}." if places else ""
    return sentences(*(_rewrite(fix) for fix in fixes), barriers)


def _rewrite(fix: RaceFix) -> str:
    return {
        "atomic": "Make the update atomic, with `atomicAdd` or one of its relatives.",
        "warp": "The threads of a warp need not run in lockstep: put `__syncwarp()` between each read and write.",
        "split": "Read into a local variable, call `__syncthreads()` outside any branch, and then write.",
    }.get(fix.kind, "")


@_message
def _divergent_barrier(finding: DivergentBarrier) -> Message:
    waiting, other, advice = finding.waiting, finding.other, ""
    elsewhere = "skips it and goes on to" if finding.is_skipped else "waits at the one on"
    cause = f"They disagree on the condition on {_line(finding.branch_at, finding)}." if finding.branch_at else ""
    if finding.branch_at and finding.is_loop:
        advice = "Give every thread of the block the same number of iterations, and test the bound inside the loop."
    elif finding.branch_at:
        advice = "Move the barrier out of that branch, so that every thread of the block reaches it."
    return Message(
        f"Divergent barrier: only some threads of a block of `{finding.kernel}` reach this `__syncthreads()`.",
        _evidence(
            finding,
            sentence(
                f"{_does(waiting, 'waits', finding)}, while {actor_text(other, waiting)} {elsewhere} "
                f"{_line(other.at, finding)}"
            ),
            cause,
            "This is undefined: the kernel may hang, or give wrong results.",
        ),
        advice,
    )


@_message
def _bad_mask(finding: BadMask) -> Message:
    caller, other = finding.caller, finding.other
    passes = _does(caller, f"passes the mask `{finding.mask or 0:#x}`", finding)
    if other is None:
        headline, fact = "omits a thread that executes it", f"{passes}, which lacks its own lane, {finding.lane}"
        advice = "Compute the mask with `__ballot_sync`, from the same condition as the branch around the call."
    elif finding.problem == "inactive_source":
        headline = "reads from a thread that does not take part"
        fact = (
            f"{_does(caller, f'reads from lane {finding.lane}', finding)}, which has exited, does not exist or is "
            f"outside the mask. The value is undefined, and one like it is used on {_line(other.at, finding)}"
        )
        advice = "Keep the whole warp in the shuffle, with a neutral value such as 0 in the threads that have no data."
    else:
        headline, advice = "names a thread that does not execute it", _MASK_ADVICE
        does = f"skips the call and goes on to {_line(other.at, finding)}" if other.at else "waits elsewhere"
        fact = f"{passes}, but {actor_text(other, caller)} {does}. This is undefined, and the warp may hang"
    subject = "a shuffle" if finding.problem == "inactive_source" else "the mask of a warp intrinsic"
    return Message(f"Bad mask: {subject} in `{finding.kernel}` {headline}.", _evidence(finding, sentence(fact)), advice)


@_message
def _misaligned(finding: Misaligned) -> Message:
    place, verb = finding.place, ACCESS_VERBS[finding.access]
    start = f"`{place.array}` points to byte {finding.pointer_offset:,} of its allocation."
    return Message(
        f"Misaligned access: `{finding.kernel}` {verb} {place.width} bytes "
        f"at an address that is not a multiple of {place.width}.",
        _evidence(
            finding,
            sentence(
                f"{_does(finding.actor, verb, finding)} {place_text(place)}, "
                f"{count(finding.excess, 'byte')} past such a multiple"
            ),
            start if finding.pointer_offset else "",
            "The launch fails with `cudaErrorMisalignedAddress`.",
        ),
        f"Pad the data so that every such address is a multiple of {place.width}, or use narrower accesses.",
    )


@_message
def _index_overflow(finding: IndexOverflow) -> Message:
    does = _does(finding.actor, ACCESS_VERBS[finding.access], finding)
    return Message(
        f"Index overflow: a 32-bit index into {array_text(finding.place)} wraps around in `{finding.kernel}`.",
        _evidence(
            finding,
            sentence(f"{does} {place_text(finding.place)}"),
            f"Its index should be {finding.intended:,}, which becomes {finding.wrapped:,} in 32 bits.",
        ),
        "Use a 64-bit index, and cast before multiplying, as in `size_t i = (size_t)blockIdx.x * blockDim.x`.",
    )


@_message
def _uninitialized(finding: Uninitialized) -> Message:
    place, user = finding.place, finding.user
    return Message(
        f"Uninitialized value: `{finding.kernel}` uses a part of {array_text(place)} that nothing has written.",
        _evidence(
            finding,
            sentence(f"{_does(finding.actor, 'reads', finding)} {place_text(place)}, which holds no value yet"),
            sentence(_does(user, _USES[finding.use], finding)),
        ),
        "Write every element before it is read. Shared memory does not start as zeros."
        if place.space == "shared"
        else "Write every element before it is read. Neither `cudaMalloc` nor a local array gives zeros.",
    )


@_message
def _out_of_bounds(finding: OutOfBounds) -> Message:
    verb, place = ACCESS_VERBS[finding.access], finding.place
    side = "before the start" if finding.is_before_start else "past the end"
    accessed = place_text(place)
    if place.index and place.space == "global":
        first = place.offset + finding.pointer_offset
        span = f"bytes {first:,} to {first + place.width - 1:,}" if place.width > 1 else f"byte {first:,}"
        accessed += f", {span}{' of the allocation' * bool(finding.pointer_offset)}"
    return Message(
        f"Out-of-bounds access: `{finding.kernel}` {verb} {side} of {array_text(place)}.",
        _evidence(finding, sentence(f"{_does(finding.actor, verb, finding)} {accessed}"), _array_size(finding)),
        _overrun_advice(finding),
    )


def _array_size(finding: OutOfBounds) -> str:
    size, allocation, place = count(finding.array_bytes, "byte"), finding.allocation, finding.place
    if allocation:
        formula = f"`{allocation.size_text}` = " if allocation.size_text and not allocation.size_text.isdigit() else ""
        where = f" on {_line(allocation.at, finding)}" if allocation.at else ""
        has = f"The allocation{where} has {formula}{size}"
    else:
        has = f"The launch provides {size}" if place.is_dynamic else f"{sentence(array_text(place))[:-1]} has {size}"
    start = f", and `{place.array}` points to its byte {finding.pointer_offset:,}" if finding.pointer_offset else ""
    reach = "" if finding.is_before_start else f" The accesses need at least {finding.needed_bytes:,}."
    return f"{has}{start}.{reach}"


def _overrun_advice(finding: OutOfBounds) -> str:
    cause, place = finding.cause, finding.place
    if cause is None:
        return ""
    line, array, needed = _line(cause.at, finding), array_text(place), f"{finding.needed_bytes:,} bytes"
    match cause.kind:
        case "comparison":
            return f"Write `{cause.new}` in place of `{cause.old}` on {line}. The access then stays in bounds."
        case "last_iteration":
            return f"The loop on {line} runs once too often: only its last iteration overruns. Use `<`, not `<=`."
        case "element_count":
            return (
                f"The size counts elements, but must count bytes. Multiply it by the element's `sizeof`, {place.width}."
            )
        case "no_check":
            return (
                f"Add a bounds check, so that the threads with global index {cause.limit:,} or more skip this access."
            )
        case "wide_check":
            return (
                f"The bounds check on {line} lets {cause.allowed:,} threads pass, but this access to {array} is in "
                f"bounds for only {cause.limit:,}. Tighten the check, or allocate {needed}."
            )
        case "first_threads" if cause.limit == 1:
            return "Check the lower bound too, so that the first thread skips this access."
        case "first_threads":
            return (
                f"Check the lower bound too, so that the threads below global index {cause.limit:,} skip this access."
            )
    if place.is_dynamic:
        return f"Pass at least {needed} as the launch's third parameter."
    return f"If the indices are right, make {array} at least {needed} large."


@_message
def _printf_format(finding: PrintfFormat) -> Message:
    conversion = finding.conversion
    supported = re.sub(r"hh|L", "", re.sub(r"[ztj]", "ll", conversion))
    return Message(
        f"Device `printf` does not support `{conversion}`.",
        "The GPU misreads that length modifier, so this value or those after it are printed wrongly.",
        f"Write `{supported}`.",
    )
