"""Whether two kernels whose threads do other things still leave the same behind, as two tilings of one copy do."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Literal

from inspector.diff.trial.atomics import without_equal_totals
from inspector.diff.trial.cases import Case, Picker
from inspector.diff.trial.effects import Act, Effects, Parting, first_parting
from inspector.diff.trial.subject import Run, Subject
from inspector.ir.evaluator.inputs import Dim3
from inspector.ir.evaluator.trace import Access
from inspector.ir.evaluator.values import WARP_SIZE, lanes_of

Together = Literal["same", "other", "nothing shown", "not followed"]

_MOST_STEPS = 12_000  # of a warp, on one side
_COLLECTIVES = frozenset({"shfl", "vote", "redux", "bar", "barrier", "activemask", "match"})


def is_settled_alone(runs: Sequence[Run], parting: Parting) -> bool:
    """Whether the thread stores other values in one place, with no help from other threads."""
    if not _is_clash(parting):
        return False
    uses_shared = any(access.space == "shared" for run in runs for access in run.trace.accesses)
    return not uses_shared and _COLLECTIVES.isdisjoint(o.opcode.base for run in runs for o in run.trace.reached)


def _is_clash(parting: Parting) -> bool:
    old, new = parting
    return bool(old and new and old.kind == new.kind == "store" and old.address == new.address)


def use_shared_memory_alike(runs: Sequence[Run]) -> bool:
    """Whether the thread reads and writes the same bytes of it on both sides."""
    old, new = (
        {
            (access.kind, access.address(lane) + offset)
            for access in run.trace.accesses
            if access.space == "shared"
            for lane, offset in product(lanes_of(access.mask), range(access.size))
        }
        for run in runs
    )
    return old == new


def compare_together(subjects: Sequence[Subject], picker: Picker, case: Case, runs: Sequence[Run]) -> Together:
    """Follows the thread's whole block, then the grid."""
    size = math.prod(case.block)
    cost = max(run.trace.steps for run in runs) * -(-size // WARP_SIZE)
    if cost > _MOST_STEPS or any(o.role != "pure" and o.opcode.base != "tex" for run in runs for o in run.uncomputed):
        return "not followed"
    choices: list[list[Dim3]] = [[case.block_index]]
    if 1 < math.prod(case.grid) <= _MOST_STEPS // cost:
        choices.append(list(product(*(range(length) for length in case.grid))))  # type: ignore[arg-type]
    may_overlap, held = case.is_hostile, runs[0].held
    case = case._replace(is_hostile=False)  # the other threads are real now
    for blocks in choices:
        # With the warps in either order, so that a missing barrier shows.
        for threads in (range(size), range(size - 1, -1, -1)):
            whole = [[each.run(picker, case, _MOST_STEPS, block=(b, threads)) for b in blocks] for each in subjects]
            old, new = map(_left_behind, whole)
            if old.stopped or new.stopped:
                return "not followed"
            rests = (Effects([], acts, None) for acts in without_equal_totals(old.free, new.free, held))
            if parting := first_parting(next(rests), next(rests), held):
                if all(any(run.is_out_of_bounds for run in own) for own in whole):
                    picker.avoid(case.block)
                    return "nothing shown"
                if may_overlap and all(map(_has_race, whole)):
                    return "nothing shown"
                if _is_clash(parting) and not may_overlap:  # which no other block can make up for
                    return "other"
                break
        else:
            return "same" if old.free else "nothing shown"
    return "other"


def _has_race(runs: Sequence[Run]) -> bool:
    """Whether one thread reads a word of global memory that another writes, as pointers that overlap can make it."""
    users: dict[str, defaultdict[int, set[tuple[int, int]]]] = {"load": defaultdict(set), "store": defaultdict(set)}
    for block, run in enumerate(runs):
        for access in (a for a in run.trace.accesses if a.space == "global" and a.kind in users):
            for lane, thread in zip(lanes_of(access.mask), access.threads, strict=True):
                for offset in range(0, access.size, 4):
                    users[access.kind][(access.address(lane) + offset) // 4].add((block, thread))
    readers, writers = users.values()
    return any(len(readers[word] | writers[word]) > 1 for word in readers.keys() & writers.keys())


def _left_behind(runs: Sequence[Run]) -> Effects:
    """All but what was stored in shared memory."""
    acts: list[Act] = []
    for effects in (run.effects for run in runs):
        if effects.stopped:
            return effects
        acts += effects.free
        acts += (act for stretch in effects.stretches for act in stretch if not isinstance(act.event, Access))
    return Effects([], acts, None)
