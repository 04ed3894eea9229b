"""Adds the changes of lines and of loops to a kernel's listing."""

from msgspec.structs import replace

from inspector.analysis.device.loops.finder import FunctionLoops
from inspector.diff.listing.lines import line_of
from inspector.diff.side import Side
from inspector.diff.summary.line_map import LineMap, LinePair
from inspector.diff.summary.lines import line_changes
from inspector.diff.summary.loops import compare_loops
from inspector.ir.function import Function
from inspector.model.changes import CodeChange
from inspector.model.source import Location


def with_line_changes(code: CodeChange, sides: tuple[Side, Side], functions: tuple[Function, Function]) -> CodeChange:
    loops = [side.loop_finder.of(function) for side, function in zip(sides, functions, strict=True)]
    old, new = (
        {at: side.source[at] for at in _lines_of(code, index, loops[index]) if at in side.source}
        for index, side in enumerate(sides)
    )
    is_one_text = all(side.source.get(at) == text for side in sides for at, text in (*old.items(), *new.items()))
    # Two kernels of one file share their text, but not their lines.
    is_one_function = (
        len({side.title(function.routine.symbol) for side, function in zip(sides, functions, strict=True)}) == 1
    )
    line_map = LineMap(old, new, is_one_text and is_one_function)
    changes = compare_loops(loops[0], loops[1], line_map)
    unrolled: set[LinePair] = set()
    for index, (side, function) in enumerate(zip(sides, functions, strict=True)):
        for loop in loops[index].loops:
            change = changes.get(line_map.of(index, loop.origin.at))
            if change and change.old and change.new:
                body = function.routine.body
                unrolled.update(line_map.of(index, line_of(body[at], side.source_files)) for at in loop.positions)
    return replace(code, lines=line_changes(code, line_map, changes, unrolled))


def with_totals(code: CodeChange) -> CodeChange:
    return replace(code, lines=line_changes(code, LineMap({}, {}), {}, set()))


def _lines_of(code: CodeChange, side: int, loops: FunctionLoops) -> set[Location]:
    lines = {line.at for row in code.rows if (line := row.new if side else row.old)}
    lines.update(loop.origin.at for loop in loops.loops)
    lines.update(gone.source.at for gone in loops.removed)
    return set(filter(None, lines))
