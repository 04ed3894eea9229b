"""Turns racing pairs of accesses into findings, one for each cause."""

from collections.abc import Iterator, Sequence

from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.places import place_of
from inspector.analysis.checks.race_fixes import RaceFixer, sides_of
from inspector.ir.function import Function
from inspector.model.device_findings import Race, RaceAccess
from inspector.sim.observers.check import AccessWitness
from inspector.sim.observers.races import RacingPair

_MOST_RACES = 3


def iter_races(checked: CheckedLaunch, pairs: Sequence[RacingPair], advises: bool) -> Iterator[Race]:
    """Races that no fix accounts for are reported once for each array."""

    def access(witness: AccessWitness, is_in_flight: bool = False) -> RaceAccess:
        actor = checked.actor(witness)
        return RaceAccess(actor.thread, actor.at, witness.kind, is_in_flight)

    if any(pair.is_volatile for pair in pairs) and _may_signal(checked.function):
        pairs = [pair for pair in pairs if not pair.is_volatile]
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


def _may_signal(function: Function) -> bool:
    """Whether a branch depends on a volatile load or an atomic, as it does where one warp waits for another's flag."""
    signals = [
        each for each in function.operations if "volatile" in each.opcode.modifiers or each.opcode.base == "atom"
    ]
    dependents = function.ssa.dependents(signals)
    return any(each.opcode.base == "call" or (each.guard and each in dependents) for each in function.operations)
