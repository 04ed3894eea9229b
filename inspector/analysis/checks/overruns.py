"""The finding about an access out of bounds, with its cause where a simulation confirms one."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.places import integer_of, place_of, pointer_of
from inspector.analysis.threads.guards import find_guards
from inspector.ir.operations import Operation
from inspector.model.code import Instruction, PtxModule
from inspector.model.device_findings import OutOfBounds, OverrunCause
from inspector.model.source import Location
from inspector.sim.events import Access, Observer
from inspector.sim.observers.bounds import Overrun, distance_of
from inspector.sim.observers.check import AccessWitness
from inspector.sim.threads import ThreadId, ThreadLayout

_FIRST_THREAD = ThreadId((0, 0, 0), (0, 0, 0))
_LARGEST_HALO = 32  # elements between a thread's global index and its access
_MOST_EDITS = 8
_UNSIGNED_RANGE = 1 << 32
# The operators that are often mistyped in a bounds check: a pattern, the operator meant, and the PTX that it becomes.
_TYPOS = {
    "<=": (r"(?<!<)<=", "<", ("setp",)),
    ">": (r"(?<=[\w)] )>(?= )|(?<=\w)>(?=\w)", ">=", ("setp",)),
    "&&": (r"&&", "||", ("and", "or")),
    "||": (r"\|\|", "&&", ("and", "or")),
}
_OTHER_OPERATOR = {"gt": "ge", "ge": "gt", "le": "lt", "lt": "le", "and": "or", "or": "and"}
_INCLUSIVE_LOOP = re.compile(r"\b(\w+)\s*=\s*(?![-1\s])[^;]*;\s*\1\s*<=")


def iter_overruns(checked: CheckedLaunch, observed: Sequence[Overrun], advises: bool) -> Iterator[OutOfBounds]:
    """Only the one that misses by the least, since one mistake usually overruns several arrays."""
    overruns = [Overrun(_as_signed(each.nearest), _as_signed(each.farthest)) for each in observed]
    nearest = min((each.nearest for each in overruns), key=distance_of)
    region, is_before = nearest.region, nearest.offset < 0
    same_side = (end for each in overruns for end in (each.nearest, each.farthest) if (end.offset < 0) == is_before)
    farthest = max((end for end in same_side if end.region is region), key=distance_of)
    actor, pointer = checked.actor(nearest), pointer_of(checked, nearest)
    yield OutOfBounds(
        actor,
        nearest.kind,
        place_of(checked, nearest),
        is_before,
        array_bytes=region.size or 0,
        needed_bytes=farthest.offset + farthest.size,
        allocation=checked.allocations.get(region),
        pointer_offset=pointer.offset if pointer else 0,
        cause=next(_iter_causes(checked, nearest, farthest), None) if advises else None,
        kernel=checked.kernel.name,
        at=checked.at or actor.at,
    )


def _as_signed(access: AccessWitness) -> AccessWitness:
    """`p[threadIdx.x - 1]` has an unsigned index, so thread 0 misses by 2^32 elements. The mistake is that of -1."""
    offset = access.offset - _UNSIGNED_RANGE * access.size
    return replace(access, offset=offset) if -(_UNSIGNED_RANGE >> 8) < offset < 0 else access


def _iter_causes(checked: CheckedLaunch, nearest: AccessWitness, farthest: AccessWitness) -> Iterator[OverrunCause]:
    """The most specific come first."""
    region, needed = nearest.region, farthest.offset + farthest.size
    size, is_after = region.size or 0, nearest.offset >= 0
    is_count = size in map(integer_of, checked.launch.arguments) and size * nearest.size >= needed
    if is_after and not region.is_variable and nearest.size > 1 and (is_count or size * nearest.size == needed):
        yield OverrunCause("element_count")
    yield from _iter_inclusive_loops(checked, nearest, farthest)
    yield from _iter_typos(checked, nearest, farthest)
    if region.space == "global" and (cause := _cause_by_global_index(checked, nearest, farthest)):
        yield cause
    if region.space == "shared" and is_after and nearest.kind != "load":
        yield OverrunCause("small_shared")


class _LineAccesses(Observer):
    """Follows the accesses of an overrunning line to its array, in a replay."""

    def __init__(self, checked: CheckedLaunch, overrun: AccessWitness) -> None:
        self._checked, self._site = checked, (checked.path(overrun), overrun.kind, overrun.region.start)
        self.is_reached = self.overruns = False
        self.overruns_only_at_end = True  # each overrun directly follows an access of its thread that is in bounds

    def on_batch_start(self, layout: ThreadLayout) -> None:
        self._was_in_bounds = np.zeros(layout.size, bool)

    def on_access(self, access: Access) -> None:
        if access.region and (self._checked.path(access), access.kind, access.region.start) == self._site:
            is_outside = np.zeros(access.threads.size, bool) if access.out_of_bounds is None else access.out_of_bounds
            self.is_reached = True
            self.overruns |= bool(is_outside.any())
            self.overruns_only_at_end &= bool(self._was_in_bounds[access.threads[is_outside]].all())
            self._was_in_bounds[access.threads] = ~is_outside


def _replay(
    checked: CheckedLaunch, nearest: AccessWitness, farthest: AccessWitness, module: PtxModule | None = None
) -> _LineAccesses:
    accesses = _LineAccesses(checked, nearest)
    is_complete = checked.replay([accesses], [_FIRST_THREAD, nearest.thread, farthest.thread], module)
    return accesses if is_complete else _LineAccesses(checked, nearest)


def _iter_inclusive_loops(
    checked: CheckedLaunch, nearest: AccessWitness, farthest: AccessWitness
) -> Iterator[OverrunCause]:
    """An unrolled loop has no comparison left to change, so the order of its accesses must show the cause."""
    text = checked.text_of(checked.line(nearest))
    for file, statement in checked.nesting(nearest):
        at = Location(file, statement.lines[0])
        header = _INCLUSIVE_LOOP.search(checked.text_of(at)) if statement.is_loop else None
        if header and re.search(rf"\[[^]]*\b{header[1]}\b", text):
            accesses = _replay(checked, nearest, farthest)
            if accesses.overruns and accesses.overruns_only_at_end:
                yield OverrunCause("last_iteration", at)


def _iter_typos(checked: CheckedLaunch, nearest: AccessWitness, farthest: AccessWitness) -> Iterator[OverrunCause]:
    """Replays the launch with one comparison changed."""
    limit = (nearest.callers or (nearest.operation,))[0].position
    edits = [
        (operation, OverrunCause("comparison", at, old, new))
        for operation in checked.function.operations
        if operation.position < limit
        for at in checked.lines_of(operation)[:1]
        for old, (pattern, new, bases) in _TYPOS.items()
        if _is_test(operation, bases) and re.search(pattern, checked.text_of(at))
    ]
    if not edits or not _replay(checked, nearest, farthest).overruns:
        return
    for operation, cause in edits[:_MOST_EDITS]:
        accesses = _replay(checked, nearest, farthest, _with_other_operator(checked, operation))
        if accesses.is_reached and not accesses.overruns:
            yield cause


def _is_test(operation: Operation, bases: tuple[str, ...]) -> bool:
    return operation.opcode.base in bases and (operation.opcode.base == "setp" or operation.opcode.type == "pred")


def _with_other_operator(checked: CheckedLaunch, operation: Operation) -> PtxModule:
    module, entry = checked.image.module, checked.function.routine
    body = (_edited(each) if each is operation.instruction else each for each in entry.body)
    edited = replace(entry, body=tuple(body))
    return replace(module, functions=tuple(edited if each is entry else each for each in module.functions))


def _edited(instruction: Instruction) -> Instruction:
    """The compiler writes `i <= 1000` as `i < 1001`, and may negate a condition or swap its sides."""
    words, (*operands, bound) = instruction.opcode.split("."), instruction.operands
    if bound.isdigit() and words[1] in ("lt", "ge"):
        return replace(instruction, operands=(*operands, str(int(bound) - 1)))
    return replace(instruction, opcode=".".join(_OTHER_OPERATOR.get(word, word) for word in words))


def _cause_by_global_index(
    checked: CheckedLaunch, nearest: AccessWitness, farthest: AccessWitness
) -> OverrunCause | None:
    """Where each thread of a one-dimensional launch accesses the element at or near its own global index."""
    launch, pointer = checked.launch, pointer_of(checked, nearest)
    threads = launch.grid[0] * launch.block[0]
    first, last = (each.thread.block[0] * launch.block[0] + each.thread.thread[0] for each in (nearest, farthest))
    shift = (nearest.offset - (pointer.offset if pointer else 0)) // nearest.size - first
    is_linear = farthest.offset - nearest.offset == (last - first) * nearest.size and abs(shift) <= _LARGEST_HALO
    if threads != launch.block_count * launch.block_size or not is_linear:
        return None
    if nearest.offset < 0:
        return OverrunCause("first_threads", limit=first + 1)
    guards = find_guards(checked.function, replace(launch, arguments=[*map(integer_of, launch.arguments)])).passing
    if guards and guards[-1][1] == last + 1:
        at = next(iter(checked.lines_of(guards[-1][0])), None)
        return OverrunCause("wide_check", at, limit=first, allowed=last + 1)
    return OverrunCause("no_check", limit=first) if first and last + 1 == threads else None
