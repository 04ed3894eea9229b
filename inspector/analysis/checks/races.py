"""Turns racing pairs of accesses into findings, one for each cause."""

from collections.abc import Iterator, Sequence

from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.places import place_of
from inspector.analysis.checks.race_fixes import RaceFixer, sides_of
from inspector.model.device_findings import Race, RaceAccess
from inspector.sim.observers.check import AccessWitness
from inspector.sim.observers.races import RacingPair

_MOST_RACES = 3


def iter_races(checked: CheckedLaunch, pairs: Sequence[RacingPair], advises: bool) -> Iterator[Race]:
    """Races that no fix accounts for are reported once for each array."""

    def access(witness: AccessWitness, is_in_flight: bool = False) -> RaceAccess:
        actor = checked.actor(witness)
        return RaceAccess(actor.thread, actor.at, witness.kind, is_in_flight)

    # No barrier fixes a race between blocks, so none may be advised for the same accesses within a block.
    pairs = sorted(pairs, key=lambda pair: pair.first.thread.block == pair.second.thread.block)
    for _ in range(_MOST_RACES):
        if not pairs:
            return
        race = pairs[0]
        fixes, removed = RaceFixer(checked, race).fix() if advises else ((), set())
        is_same_cause = [sides_of(checked, each) in removed for each in pairs]
        same_cause = [each for each, is_same in zip(pairs, is_same_cause, strict=True) if is_same]
        first, second = race.first, race.second
        if [fix.kind for fix in fixes] == ["after"] and checked.path(second)[::-1] < checked.path(first)[::-1]:
            first, second = second, first  # the compiler moved one of them
        yield Race(
            access(first, race.is_in_flight),
            access(second),
            place_of(checked, race.second),
            race.is_conditional,
            checked.line(race.barrier_before) if race.barrier_before else None,
            checked.line(race.barrier_after) if race.barrier_after else None,
            fixes,
            tuple(dict.fromkeys(checked.line(each) for pair in same_cause for each in pair.witnesses)),
            kernel=checked.kernel.name,
            at=checked.line(second),
        )
        is_explained = bool(fixes) and fixes[0].kind != "atomic"
        others = (each for each, is_same in zip(pairs, is_same_cause, strict=True) if not is_same)
        pairs = [each for each in others if is_explained or each.second.region is not race.second.region]
