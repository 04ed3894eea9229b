"""Findings about barriers and warp intrinsics that only some threads reach."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.checks.branches import DivergentLines
from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.threads.places import thread_index
from inspector.model.architecture import WARP_SIZE
from inspector.model.device_findings import Actor, BadMask, DivergentBarrier
from inspector.model.source import Location
from inspector.sim.observers.barriers import DifferentBarriers, SkippedBarrier
from inspector.sim.observers.check import Witness
from inspector.sim.observers.masks import AbsentThread, MaskMistake, SkippedIntrinsic
from inspector.sim.threads import flatten


def iter_divergent_barriers(
    checked: CheckedLaunch, observed: Sequence[DifferentBarriers | SkippedBarrier], advises: bool
) -> Iterator[DivergentBarrier]:
    """Only the first, since the block's barriers are out of step from then on."""
    mistake = next((each for each in observed if _is_mistake(checked, each)), None)
    if mistake is None:
        return
    waiting, other, is_skipped = mistake.waiting, mistake.other, isinstance(mistake, SkippedBarrier)
    if not is_skipped and len(checked.nesting(other)) > len(checked.nesting(waiting)):
        waiting, other = other, waiting
    finding = DivergentBarrier(
        checked.actor(waiting), checked.actor(other), is_skipped, kernel=checked.kernel.name, at=checked.line(waiting)
    )
    nesting = checked.nesting(waiting)
    if advises and (divergent := nesting[DivergentLines(checked, waiting.thread).uniform_depth(nesting) :]):
        file, branch = divergent[0]
        finding = replace(finding, branch_at=Location(file, branch.header[0]), is_loop=branch.is_loop)
    yield finding


def _is_mistake(checked: CheckedLaunch, observed: DifferentBarriers | SkippedBarrier) -> bool:
    """Two copies that the compiler made of one barrier are the same barrier."""
    if isinstance(observed, SkippedBarrier):
        return _goes_on_working(checked, observed.waiting, observed.other)
    return checked.path(observed.waiting) != checked.path(observed.other)


def _goes_on_working(checked: CheckedLaunch, sync: Witness, store: Witness) -> bool:
    """A store above the synchronization belongs to an early return, which the hardware allows for."""
    for ours, theirs in zip(reversed(checked.path(sync)), reversed(checked.path(store)), strict=False):
        if ours != theirs:
            return ours.file == theirs.file and ours.line < theirs.line
    return False


def iter_bad_masks(checked: CheckedLaunch, observed: Sequence[MaskMistake], advises: bool) -> Iterator[BadMask]:
    """Only the first, since the intrinsics that follow usually have the same mask."""
    for mistake in observed:
        caller = checked.actor(mistake.caller)
        lane = flatten(mistake.caller.thread.thread, checked.launch.block) % WARP_SIZE
        finding = BadMask(caller, "omits_caller", mistake.mask, lane=lane, kernel=checked.kernel.name, at=caller.at)
        if isinstance(mistake, AbsentThread):
            absent = Actor(thread_index(mistake.thread, checked.launch), None)
            finding = replace(finding, problem="absent", other=absent)
        elif isinstance(mistake, SkippedIntrinsic):
            if not _goes_on_working(checked, mistake.caller, mistake.other):
                continue
            finding = replace(finding, problem="skipped", other=checked.actor(mistake.other))
        yield finding
        return
