"""Where the loops are, how far they were unrolled, and what one turn does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from inspector.analysis.device.loops.finder import CodeLoop, FunctionLoops, find_code_loops
from inspector.formats.names import parse_name
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Figure, Group, Mark, Table, Text
from inspector.render.views.absence import no_kernels
from inspector.render.views.device.code import missing_sass
from inspector.render.views.device.loop_words import (
    line_words,
    loop_place,
    turn_words,
    unrolled_clause,
    unrolling_words,
)
from inspector.render.views.names import short_names
from inspector.render.words import count, join

_HEADERS = ("Loop", "Code", "Unrolled", "Instructions", "One turn has")
_TIMES = "\N{MULTIPLICATION SIGN}"
_LEGEND = (
    "A turn is one pass through the code's loop, with each inner loop and both sides of each branch counted once. "
    "A remainder loop does the turns that the unrolled one leaves over. ptxas may unroll further than the PTX does."
)
_HIDDEN = "A loop “within” a line is not written there: it is a library function's, or the compiler made it."


def loops_view(inspection: Inspection) -> list[Block]:
    groups: list[Block] = [
        Group(f"Loops on {target.arch}", tuple(_iter_target(inspection, target)), target.arch)
        for target in inspection.targets
        if target.kernels or (target.ptx and target.ptx.functions)
    ]
    return groups or [no_kernels(inspection)]


def loops_section(inspection: Inspection) -> list[Block]:
    """A page whose code has no loop does without."""
    has_loops = any(function.loops for t in inspection.targets for function in find_code_loops(inspection, t))
    return loops_view(inspection) if has_loops else []


def _iter_target(inspection: Inspection, target: Target) -> Iterator[Block]:
    if not (target.ptx or target.sass):
        yield Text("No code was read. In a large file, `-k NAME` selects the kernels to read.", "muted")
        return
    names, straight = short_names(inspection.kernels), []
    loops: list[CodeLoop] = []
    for symbol, levels in _iter_functions(inspection, target):
        title = f"`{names.get(symbol) or parse_name(symbol).title}`"
        own = [(level, loop) for level in levels for loop in level.loops]
        loops += (loop for _, loop in own)
        blocks: list[Block] = [_table(own, inspection)] if own else []
        blocks += _iter_vanished(levels[-1], inspection)
        if blocks:
            yield Group(title, tuple(blocks), symbol=symbol if symbol in names else None)
        elif symbol in names:
            straight.append(title)
    if straight:
        yield Text(f"No loop in {join(straight, limit=12)}.")
    if loops:
        yield Text(_LEGEND + f" {_HIDDEN}" * any(loop.origin.is_hidden for loop in loops), "muted")
    if loops and not any(loop.origin.at for loop in loops):
        yield Text("This code has no line table. Build it with `-lineinfo` to see each loop's line.", "muted")
    if target.sass is None:
        yield missing_sass(inspection, target)


def _iter_functions(inspection: Inspection, target: Target) -> Iterator[tuple[str, list[FunctionLoops]]]:
    """Each one's PTX and SASS, as far as there are any. The last is what runs."""
    found = groupby(find_code_loops(inspection, target), key=lambda function: function.symbol)
    return ((symbol, list(levels)) for symbol, levels in found)


def _main_file(inspection: Inspection) -> str:
    return inspection.files[0].name if inspection.files else ""


def _table(loops: Iterable[tuple[FunctionLoops, CodeLoop]], inspection: Inspection) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for function, loop in loops:
        place = "· " * (loop.depth - 1) + loop_place(loop, _main_file(inspection))
        rows.append((place, function.level.upper(), unrolling_words(loop), len(loop.positions), turn_words(loop)))
    return Table(_HEADERS, tuple(rows))


def _iter_vanished(function: FunctionLoops, inspection: Inspection) -> Iterator[Text]:
    for is_repeated, fate in ((True, "Unrolled away"), (False, "No longer a loop")):
        gone = [each.written.at for each in function.vanished if each.is_repeated == is_repeated]
        if lines := [line_words(at, _main_file(inspection)) for at in gone]:
            yield Text(f"{fate}: the {'loops' if len(lines) > 1 else 'loop'} on {join(lines, limit=12)}.")


def loop_marks(inspection: Inspection) -> Iterator[Mark]:
    files, kernels = {file.name for file in inspection.files}, {kernel.symbol for kernel in inspection.kernels}
    for target in inspection.targets:
        for symbol, levels in _iter_functions(inspection, target):
            owner = symbol if symbol in kernels else None
            by_line: defaultdict[Location, list[tuple[FunctionLoops, CodeLoop]]] = defaultdict(list)
            for level, loop in ((each, loop) for each in levels for loop in each.loops):
                if loop.origin.at and loop.origin.at.file in files and not loop.origin.is_hidden:
                    by_line[loop.origin.at].append((level, loop))
            for at, loops in by_line.items():
                if running := [loop for level, loop in loops if level is levels[-1]]:
                    widest = max(running, key=lambda loop: loop.unroll or 0)
                    text, title = "loop" + _factor(widest, " "), _title(widest, levels[-1])
                    yield Mark(at, text, title, "muted", (_table(loops, inspection),), owner, target.arch)
            # A library has hundreds of these, and a mark would put each on the page.
            for gone in levels[-1].vanished:
                if gone.is_repeated and gone.written.at.file == _main_file(inspection):
                    title = "This loop was unrolled away: its body is repeated, with no branch back."
                    yield Mark(gone.written.at, "unrolled", title, "muted", (), owner, target.arch)


def _factor(loop: CodeLoop, before: str) -> str:
    return f"{before}{_TIMES}{loop.unroll}" if (loop.unroll or 1) > 1 else ""


def _title(loop: CodeLoop, function: FunctionLoops) -> str:
    size = count(len(loop.positions), f"{function.level.upper()} instruction")
    return f"A loop of {size}{unrolled_clause(loop)}. Each turn has {turn_words(loop)}."


def main_loop_figures(inspection: Inspection, target: Target) -> dict[str, Figure]:
    mains = {symbol: levels[-1].main for symbol, levels in _iter_functions(inspection, target)}
    loops = {kernel.symbol: loop for kernel in target.kernels if (loop := mains.get(kernel.symbol))}
    return {
        symbol: Figure(f"{len(loop.positions):,} instr.{_factor(loop, ', ')}", len(loop.positions), at=loop.origin.at)
        for symbol, loop in loops.items()
    }
