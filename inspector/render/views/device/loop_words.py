"""Phrases that describe a loop in the PTX or SASS."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.analysis.device.loops.finder import CodeLoop
from inspector.model.work import Work
from inspector.render.words import count, join, line_text

_NOUNS: dict[Work, tuple[str, str]] = {
    "global_load": ("global load", "global loads"),
    "global_store": ("global store", "global stores"),
    "shared_load": ("shared load", "shared loads"),
    "shared_store": ("shared store", "shared stores"),
    "generic_load": ("generic load", "generic loads"),
    "generic_store": ("generic store", "generic stores"),
    "local": ("local memory access", "local memory accesses"),
    "async_copy": ("asynchronous copy", "asynchronous copies"),
    "texture": ("texture access", "texture accesses"),
    "atomic": ("atomic", "atomics"),
    "tensor": ("tensor-core instruction", "tensor-core instructions"),
    "barrier": ("barrier", "barriers"),
    "warp": ("warp operation", "warp operations"),
    "call": ("call", "calls"),
}
_PRECISIONS: dict[Work, str] = {"fp16": "half", "fp32": "float", "fp64": "double"}


def unroll_factor(loop: CodeLoop) -> str:
    """Such as `4×`. Empty if the loop is not known to be unrolled."""
    return f"{loop.unroll}×" if loop.unroll and loop.unroll > 1 else ""


def unrolled_cell(loop: CodeLoop) -> str:
    factor = "unknown" if loop.unroll is None else unroll_factor(loop)
    if loop.is_remainder:
        return f"remainder, {factor}" if factor else "remainder"
    return factor or "no"


def unrolled_clause(loop: CodeLoop) -> str:
    factor = unroll_factor(loop)
    return f", unrolled {factor}" if factor else ""


def loop_note(loop: CodeLoop, main_file: str) -> str:
    """The note beside the loop's first label in a listing."""
    note = "remainder loop" if loop.is_remainder else "loop"
    if loop.origin.at:
        note += f" {'within' if loop.origin.is_implicit else 'on'} {line_text(loop.origin.at, main_file)}"
    return note + unrolled_clause(loop)


def minor_loops(loops: Sequence[CodeLoop]) -> str:
    """Such as `3 spin waits and 1 tiny loop`."""
    kinds = Counter("spin wait" if loop.is_spin_wait else "tiny loop" for loop in loops)
    return join(count(number, noun) for noun, number in sorted(kinds.items()))


def instruction_mix(loop: CodeLoop) -> str:
    return join(_iter_work(loop.mix, loop.multiply_adds), limit=20) or "only integer instructions and branches"


def _iter_work(mix: Counter[Work], multiply_adds: int) -> Iterator[str]:
    yield from (count(mix[work], *nouns) for work, nouns in _NOUNS.items() if mix[work])
    arithmetic = {name: mix[work] for work, name in _PRECISIONS.items() if mix[work]}
    if len(arithmetic) > 1 or not multiply_adds:
        yield from (count(total, f"{name} operation") for name, total in arithmetic.items())
        return
    ((name, total),) = arithmetic.items()
    yield count(multiply_adds, f"{name} FMA")
    if total > multiply_adds:
        yield count(total - multiply_adds, f"other {name} operation")
