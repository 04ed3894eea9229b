"""What became of each loop."""

from collections import defaultdict

from inspector.analysis.device.loops.finder import CodeLoop, FunctionLoops
from inspector.diff.summary.places import Place, Places
from inspector.model.changes import LoopChange, LoopShape


def compare_loops(old: FunctionLoops, new: FunctionLoops, places: Places) -> dict[Place, LoopChange]:
    """Those whose shape changed."""
    before, after = _shapes(old, places, 0), _shapes(new, places, 1)
    changes = {place: LoopChange(before.get(place), after.get(place)) for place in before | after}
    return {place: change for place, change in changes.items() if _differs(change)}


def _differs(change: LoopChange) -> bool:
    old, new = change.old, change.new
    if not (old and old.copies and new and new.copies):
        return any(shape and shape.copies for shape in (old, new))
    is_unrolled_otherwise = None not in (old.unroll, new.unroll) and old.unroll != new.unroll
    return is_unrolled_otherwise or old.copies != new.copies


def _shapes(function: FunctionLoops, places: Places, side: int) -> dict[Place, LoopShape]:
    copies: defaultdict[Place, list[CodeLoop]] = defaultdict(list)
    for loop in function.loops:
        copies[places.of(side, loop.origin.at)].append(loop)
    shapes = {
        places.of(side, gone.written.at): LoopShape(0, is_unrolled_away=gone.is_repeated) for gone in function.vanished
    }
    for place, loops in copies.items():
        widest = max(loops, key=lambda loop: (loop.unroll or 0, len(loop.positions)))
        shapes[place] = LoopShape(
            copies=len(loops),
            remainders=sum(loop.is_remainder for loop in loops),
            unroll=widest.unroll if all(loop.unroll for loop in loops) else None,
            instructions=len(widest.positions),
            is_inner=all(loop.depth > 1 for loop in loops),
            is_hidden=widest.origin.is_hidden,
        )
    return shapes
