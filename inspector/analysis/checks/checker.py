"""The one path from a simulated launch to findings."""

from collections.abc import Callable, Iterable, Sequence
from types import UnionType
from typing import Any, NamedTuple

from msgspec.structs import replace

from inspector.analysis.checks.addresses import iter_misalignments, iter_overflows
from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.overruns import iter_overruns
from inspector.analysis.checks.races import iter_races
from inspector.analysis.checks.synchronization import iter_bad_masks, iter_divergent_barriers
from inspector.analysis.checks.values import iter_bad_formats, iter_undefined_values
from inspector.model.device_findings import DeviceFinding
from inspector.sim.observers.alignment import AlignmentCheck, Misalignment
from inspector.sim.observers.barriers import BarrierCheck, DifferentBarriers, SkippedBarrier
from inspector.sim.observers.bounds import BoundsCheck, Overrun
from inspector.sim.observers.check import Check, Observation
from inspector.sim.observers.formats import BadFormat, FormatCheck
from inspector.sim.observers.large_indexes import LargeIndex, LargeIndexCheck
from inspector.sim.observers.masks import MaskCheck, MaskMistake
from inspector.sim.observers.races import RaceCheck, RacingPair
from inspector.sim.observers.uninitialized import UninitializedCheck, UninitializedUse


class _Rule(NamedTuple):
    check: type[Check]
    observed: type | UnionType
    describe: Callable[[CheckedLaunch, Any, bool], Iterable[DeviceFinding]]
    follows_from: tuple[str, ...] = ()  # the kinds of finding of which it would only be a symptom


_BAD_ADDRESS = ("index_overflow", "misaligned", "out_of_bounds")
_RULES = (
    _Rule(LargeIndexCheck, LargeIndex, iter_overflows),
    _Rule(AlignmentCheck, Misalignment, iter_misalignments),
    _Rule(BoundsCheck, Overrun, iter_overruns, ("index_overflow",)),
    _Rule(MaskCheck, MaskMistake, iter_bad_masks),
    _Rule(BarrierCheck, DifferentBarriers | SkippedBarrier, iter_divergent_barriers),
    _Rule(RaceCheck, RacingPair, iter_races, (*_BAD_ADDRESS, "divergent_barrier")),
    _Rule(
        UninitializedCheck,
        UninitializedUse,
        iter_undefined_values,
        (*_BAD_ADDRESS, "bad_mask", "divergent_barrier", "race"),
    ),
    _Rule(FormatCheck, BadFormat, iter_bad_formats),
)


class Checker:
    """Its observers watch one launch, in one simulation or in several that run different blocks."""

    def __init__(self) -> None:
        self.observers = [rule.check() for rule in _RULES]

    @property
    def observations(self) -> list[Observation]:
        return [observation for check in self.observers for observation in check.found.values()]

    def findings(self, checked: CheckedLaunch, *, advises: bool = True) -> list[DeviceFinding]:
        return describe_observations(checked, self.observations, advises=advises)


def describe_observations(
    checked: CheckedLaunch, observations: Sequence[Observation], *, advises: bool = True
) -> list[DeviceFinding]:
    """Causes come before what they may lead to. Advice costs a few replays of one block."""
    findings: list[DeviceFinding] = []
    for rule in _RULES:
        own = [each for each in observations if isinstance(each, rule.observed)]
        if own and not any(finding.kind in rule.follows_from for finding in findings):
            findings += rule.describe(checked, own, advises)
    return [replace(finding, launch_at=checked.at, symbols=(checked.kernel.symbol,)) for finding in findings]
