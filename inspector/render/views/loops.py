"""Where the loops are, how far they were unrolled, and what one turn does."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from inspector.analysis.device.loops import CodeLoop, FunctionLoops, LoopFinder
from inspector.formats.names import parse_name
from inspector.ir.mix import Work
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Group, Table, Text
from inspector.render.views.absence import no_kernels
from inspector.render.views.code import missing_sass
from inspector.render.words import count, join

_HEADERS = ("Loop", "Code", "Unrolled", "Instructions", "One turn has")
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
_LEGEND = (
    "A turn is one pass through the code's loop, with each inner loop and both sides of each branch counted once. "
    "A remainder loop does the turns that the unrolled one leaves over. ptxas may unroll further than the PTX does."
)


def loops_view(inspection: Inspection) -> list[Block]:
    finder = LoopFinder(inspection)
    groups: list[Block] = [
        Group(f"Loops on {target.arch}", tuple(_iter_target(inspection, target, finder)), target.arch)
        for target in inspection.targets
        if target.kernels or (target.ptx and target.ptx.functions)
    ]
    return groups or [no_kernels(inspection)]


def _iter_target(inspection: Inspection, target: Target, finder: LoopFinder) -> Iterator[Block]:
    if not (target.ptx or target.sass):
        yield Text("No code was read. In a large file, `-k NAME` selects the kernels to read.", "muted")
        return
    straight, has_loops = [], False
    for symbol, group in groupby(finder.iter_functions(target), key=lambda function: function.symbol):
        levels, title = list(group), f"`{parse_name(symbol).title}`"
        rows = [row for level in levels for row in _iter_rows(level, inspection.name)]
        remarks = list(_iter_vanished(levels, inspection.name))
        has_loops |= bool(rows)
        if rows or remarks:
            yield Group(title, (Table(_HEADERS, tuple(rows)), *remarks) if rows else tuple(remarks))
        else:
            straight.append(title)
    if straight:
        yield Text(f"No loop in {join(straight, limit=12)}.")
    if has_loops:
        yield Text(_LEGEND, "muted")
    if target.sass is None:
        yield missing_sass(inspection, target)


def _iter_rows(function: FunctionLoops, main_file: str) -> Iterator[tuple[Cell, ...]]:
    for loop in function.loops:
        place = "· " * (loop.depth - 1) + loop_place(loop, main_file)
        yield place, function.level.upper(), unrolling_words(loop), len(loop.positions), turn_words(loop)


def _iter_vanished(levels: list[FunctionLoops], main_file: str) -> Iterator[Text]:
    """The last level is what runs."""
    for is_repeated, fate in ((True, "Unrolled away"), (False, "No loop is left, and the body is there once")):
        gone = [_line(each.written.at, main_file) for each in levels[-1].vanished if each.is_repeated == is_repeated]
        if gone:
            yield Text(f"{fate}: the {'loops' if len(gone) > 1 else 'loop'} on {join(gone, limit=12)}.")


def _line(at: Location, main_file: str) -> str:
    return f"line {at.line}" if at.file == main_file else str(at)


def loop_place(loop: CodeLoop, main_file: str) -> str:
    origin = loop.origin
    if origin.at is None:
        return "unknown line"
    return f"within {_line(origin.at, main_file)}" if origin.is_hidden else _line(origin.at, main_file)


def unrolling_words(loop: CodeLoop) -> str:
    times = "unknown" if loop.unroll is None else "no" if loop.unroll == 1 else f"{loop.unroll} times"
    if loop.is_remainder:
        return "remainder" if loop.unroll == 1 else f"remainder, {times}"
    return times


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
