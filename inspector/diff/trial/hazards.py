"""What a run did wrong, whatever its results: races, overruns, faults and the like."""

from collections.abc import Iterator
from typing import Literal

from inspector.diff.trial.subject import Subject
from inspector.formats.names import parse_name
from inspector.model.trial import Hazard, HazardKind
from inspector.sim import launch
from inspector.sim.events import Event, Observer
from inspector.sim.memory import Region
from inspector.sim.observers.bounds import BoundsCheck, Overrun
from inspector.sim.observers.races import RaceCheck, RacingPair
from inspector.sim.values import Value

_FAULTS: dict[type, HazardKind] = {
    launch.IllegalAddressError: "illegal_address",
    launch.MisalignedAddressError: "misaligned",
    launch.TrapError: "trap",
    launch.AssertionFailedError: "assertion",
    launch.DeadlockError: "deadlock",
}


class _UninitializedUses(Observer):
    def __init__(self) -> None:
        self.first: Event | None = None

    def on_uninitialized_use(self, event: Event, use: Literal["branch", "address", "value"], value: Value) -> None:
        self.first = self.first or event


class HazardCheckers:
    def __init__(self) -> None:
        self._bounds, self._uninitialized = BoundsCheck(), _UninitializedUses()
        self._races = RaceCheck()
        self.observers = [self._bounds, self._races, self._uninitialized]

    def iter_hazards(self, outcome: launch.Outcome, subject: Subject) -> Iterator[Hazard]:
        """Causes come before their effects: an overrun explains a race or a fault better than the reverse."""
        for overrun in (each.nearest for each in self._bounds.found.values() if isinstance(each, Overrun)):
            at = subject.line_of(overrun.operation, overrun.callers)
            yield Hazard("out_of_bounds", at, overrun.region.space, _name(overrun.region))
        for race in (each for each in self._races.found.values() if isinstance(each, RacingPair)):
            first, second = (subject.line_of(each.operation, each.callers) for each in (race.first, race.second))
            yield Hazard("race", second, race.second.region.space, _name(race.second.region), first)
        if use := self._uninitialized.first:
            yield Hazard("uninitialized", subject.line_of(use.operation, use.callers))
        if (stop := outcome.stop) and type(stop) in _FAULTS:
            yield Hazard(_FAULTS[type(stop)], subject.line_of(stop.operation, stop.callers))


def _name(region: Region) -> str:
    return parse_name(region.name).base if region.is_variable else region.name
