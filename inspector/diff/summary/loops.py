"""Compares how each source loop was compiled on the two sides."""

from collections import defaultdict

from inspector.analysis.device.loops.finder import CodeLoop, FunctionLoops
from inspector.diff.summary.line_map import LineMap, LinePair
from inspector.model.changes import LoopChange, LoopShape


def compare_loops(old: FunctionLoops, new: FunctionLoops, line_map: LineMap) -> dict[LinePair, LoopChange]:
    """The loops that were added, removed, duplicated or unrolled differently."""
    before, after = _shapes(old, line_map, 0), _shapes(new, line_map, 1)
    changes = {pair: LoopChange(before.get(pair), after.get(pair)) for pair in before | after}
    return {pair: change for pair, change in changes.items() if _differs(change)}


def _differs(change: LoopChange) -> bool:
    old, new = change.old, change.new
    if not (old and old.copies and new and new.copies):
        return any(shape and shape.copies for shape in (old, new))
    unroll_changed = None not in (old.unroll, new.unroll) and old.unroll != new.unroll
    return unroll_changed or old.copies != new.copies


def _shapes(function: FunctionLoops, line_map: LineMap, side: int) -> dict[LinePair, LoopShape]:
    copies: defaultdict[LinePair, list[CodeLoop]] = defaultdict(list)
    for loop in function.loops:
        copies[line_map.of(side, loop.origin.at)].append(loop)
    shapes = {
        line_map.of(side, gone.source.at): LoopShape(0, is_fully_unrolled=gone.is_repeated) for gone in function.removed
    }
    for pair, loops in copies.items():
        widest = max(loops, key=lambda loop: (loop.unroll or 0, len(loop.positions)))
        shapes[pair] = LoopShape(
            copies=len(loops),
            remainders=sum(loop.is_remainder for loop in loops),
            unroll=widest.unroll if all(loop.unroll for loop in loops) else None,
            instructions=len(widest.positions),
            is_inner=all(loop.depth > 1 for loop in loops),
            is_hidden=widest.origin.is_implicit,
        )
    return shapes
