"""What a run did wrong, whatever its results: races, overruns, faults and the like."""

from collections.abc import Collection, Iterator

from inspector.formats.names import parse_name
from inspector.ir.operations import Operation
from inspector.model.code import user_line
from inspector.model.source import Location
from inspector.model.trial import Hazard, HazardKind
from inspector.sim import launch
from inspector.sim.events import Access
from inspector.sim.observers.barriers import BarrierCheck
from inspector.sim.observers.bounds import BoundsCheck
from inspector.sim.observers.check import AccessWitness, Check
from inspector.sim.observers.masks import MaskCheck
from inspector.sim.observers.races import RaceCheck
from inspector.sim.observers.uninitialized import UninitializedCheck


class _FirstRaces(RaceCheck):
    """Stops watching memory once it has a race, since another there would be the same hazard."""

    def __init__(self) -> None:
        super().__init__()
        self._racing: set[object] = set()

    def on_access(self, access: Access) -> None:
        memory, known = access.region if access.space == "global" else access.space, len(self.found)
        if memory not in self._racing or access.order != "weak":
            super().on_access(access)
        if len(self.found) > known:
            self._racing.add(memory)


# Causes come before their effects: an overrun explains a race or a fault better than the reverse.
_CHECKS: dict[HazardKind, type[Check]] = {
    "out_of_bounds": BoundsCheck,
    "bad_mask": MaskCheck,
    "divergent_barrier": BarrierCheck,
    "race": _FirstRaces,
    "uninitialized": UninitializedCheck,
}
_FAULTS: dict[type, HazardKind] = {
    launch.IllegalAddressError: "illegal_address",
    launch.MisalignedAddressError: "misaligned",
    launch.TrapError: "trap",
    launch.AssertionFailedError: "assertion",
    launch.DeadlockError: "deadlock",
}


class HazardChecks:
    """Unlike a finding, a hazard gets no explanation, which would take further simulations."""

    def __init__(self) -> None:
        self._checks = {kind: check() for kind, check in _CHECKS.items()}
        self.observers = list(self._checks.values())

    def iter_hazards(self, outcome: launch.Outcome, user_files: Collection[str] | None) -> Iterator[Hazard]:
        for kind, check in self._checks.items():
            for observation in check.found.values():
                witnesses = observation.witnesses
                first, last = (line_of(w.operation, w.callers, user_files) for w in (witnesses[0], witnesses[-1]))
                if isinstance(access := witnesses[-1], AccessWitness):
                    region = access.region
                    name = parse_name(region.name).base if region.is_variable else region.name
                    yield Hazard(kind, last, region.space, "" if region.space == "local" else name, first)
                else:
                    yield Hazard(kind, first)
        if (stop := outcome.stop) and type(stop) in _FAULTS:
            yield Hazard(_FAULTS[type(stop)], line_of(stop.operation, stop.callers, user_files))


def line_of(
    operation: Operation | None, callers: tuple[Operation, ...], user_files: Collection[str] | None
) -> Location | None:
    """The innermost line in the user's files."""
    chain = filter(None, (operation, *reversed(callers)))
    return next(filter(None, (user_line(each.instruction.origin, user_files) for each in chain)), None)
