"""Whether two kernels whose threads do other things still leave the same behind, as two tilings of one copy do."""

import math
from collections.abc import Sequence
from itertools import product

from inspector.diff.trial.cases import Case, Picker
from inspector.diff.trial.effects import Act, Effects, Parting, first_parting
from inspector.diff.trial.subject import Run, Subject
from inspector.ir.evaluator.inputs import Dim3
from inspector.ir.evaluator.trace import Access
from inspector.ir.evaluator.values import WARP_SIZE

_MOST_STEPS = 12_000  # of a warp, on one side
_COLLECTIVES = frozenset({"shfl", "vote", "redux", "bar", "barrier", "activemask", "match"})


def is_settled_alone(runs: Sequence[Run], parting: Parting) -> bool:
    """Whether the thread stores other values in one place, with no help from other threads."""
    old, new = parting
    if not (old and new and old.kind == new.kind == "store" and old.address == new.address):
        return False
    uses_shared = any(access.space == "shared" for run in runs for access in run.trace.accesses)
    return not uses_shared and _COLLECTIVES.isdisjoint(o.opcode.base for run in runs for o in run.trace.reached)


def leave_the_same(subjects: Sequence[Subject], picker: Picker, case: Case, runs: Sequence[Run]) -> bool | None:
    """Follows the thread's whole block, then the grid. None if that shows nothing."""
    size = math.prod(case.block)
    cost = max(run.trace.steps for run in runs) * -(-size // WARP_SIZE)
    if cost > _MOST_STEPS or any(o.role != "pure" and o.opcode.base != "tex" for run in runs for o in run.uncomputed):
        return False
    choices: list[list[Dim3]] = [[case.block_index]]
    if 1 < math.prod(case.grid) <= _MOST_STEPS // cost:
        choices.append(list(product(*(range(length) for length in case.grid))))  # type: ignore[arg-type]
    case = case._replace(is_hostile=False)  # the other threads are real now
    for blocks in choices:
        # With the warps in either order, so that a missing barrier shows.
        for threads in (range(size), range(size - 1, -1, -1)):
            whole = [[each.run(picker, case, _MOST_STEPS, block=(b, threads)) for b in blocks] for each in subjects]
            old, new = map(_left_behind, whole)
            if old.stopped or new.stopped:
                return False
            if first_parting(old, new, runs[0].held):
                if all(any(run.is_out_of_bounds for run in own) for own in whole):
                    picker.avoid(case.block)
                    return None
                break
        else:
            return bool(old.free) or None
    return False


def _left_behind(runs: Sequence[Run]) -> Effects:
    """All but what was stored in shared memory."""
    acts: list[Act] = []
    for effects in (run.effects for run in runs):
        if effects.stopped:
            return effects
        acts += effects.free
        acts += (act for stretch in effects.stretches for act in stretch if not isinstance(act.event, Access))
    return Effects([], acts, None)
