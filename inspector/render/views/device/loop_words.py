"""A loop of the code, in words."""

from collections import Counter
from collections.abc import Iterator

from inspector.analysis.device.loops.finder import CodeLoop
from inspector.lift.mix import Work
from inspector.model.source import Location
from inspector.render.words import count, join, times

_NOUNS: dict[Work, tuple[str, str]] = {
    "global_load": ("global load", "global loads"),
    "global_store": ("global store", "global stores"),
    "shared_load": ("shared load", "shared loads"),
    "shared_store": ("shared store", "shared stores"),
    "generic_load": ("generic load", "generic loads"),
    "generic_store": ("generic store", "generic stores"),
    "local": ("access to local memory", "accesses to local memory"),
    "async_copy": ("asynchronous copy", "asynchronous copies"),
    "texture": ("texture access", "texture accesses"),
    "atomic": ("atomic", "atomics"),
    "tensor": ("tensor-core instruction", "tensor-core instructions"),
    "barrier": ("barrier", "barriers"),
    "warp": ("warp operation", "warp operations"),
    "call": ("call", "calls"),
}
_PRECISIONS: dict[Work, str] = {"fp16": "half", "fp32": "float", "fp64": "double"}


def line_words(at: Location, main_file: str) -> str:
    return f"line {at.line}" if at.file == main_file else str(at)


def loop_place(loop: CodeLoop, main_file: str) -> str:
    origin = loop.origin
    if origin.at is None:
        return "unknown line"
    return f"within {line_words(origin.at, main_file)}" if origin.is_hidden else line_words(origin.at, main_file)


def unrolling_words(loop: CodeLoop) -> str:
    factor = "unknown" if loop.unroll is None else "no" if loop.unroll == 1 else times(loop.unroll)
    if loop.is_remainder:
        return "remainder" if loop.unroll == 1 else f"remainder, {factor}"
    return factor


def unrolled_clause(loop: CodeLoop) -> str:
    return f", unrolled {times(loop.unroll)}" if loop.unroll and loop.unroll > 1 else ""


def loop_note(loop: CodeLoop, main_file: str) -> str:
    """For the margin of a listing."""
    origin, noun = loop.origin, "remainder loop" if loop.is_remainder else "loop"
    place = f" {'within' if origin.is_hidden else 'of'} {line_words(origin.at, main_file)}" if origin.at else ""
    return f"{noun}{place}{unrolled_clause(loop)}"


def turn_words(loop: CodeLoop) -> str:
    return join(_iter_work(loop.mix, loop.multiply_adds), limit=20) or "only integer work and branches"


def _iter_work(mix: Counter[Work], multiply_adds: int) -> Iterator[str]:
    yield from (count(mix[work], *nouns) for work, nouns in _NOUNS.items() if mix[work])
    precisions = [name for work, name in _PRECISIONS.items() if mix[work]]
    others = sum(mix[work] for work in _PRECISIONS) - multiply_adds
    if len(precisions) > 1:
        yield from (count(mix[work], f"{name} operation") for work, name in _PRECISIONS.items() if mix[work])
        return
    if multiply_adds:
        yield f"{multiply_adds:,} {precisions[0]} FMA"
    if others:
        yield count(others, f"{'other ' * bool(multiply_adds)}{precisions[0]} operation")
