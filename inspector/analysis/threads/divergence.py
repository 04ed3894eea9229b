"""How many warps of a launch diverge on each line, and whether the machine code really branches there."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.accesses.sampling import take_sample
from inspector.analysis.simulation.launches import Simulation
from inspector.analysis.threads.places import Thread
from inspector.ir.operations import source_lines
from inspector.model.profile import Profile
from inspector.model.source import Location
from inspector.sim.launch import Outcome
from inspector.sim.observers.divergence import DivergenceCounter

_WORK_FOR_SAMPLE = 50_000

MachineCode = Literal["branch", "predicated"]
Path = tuple[Location, ...]  # a line, and then those of the calls that lead to it


class Split(NamedTuple):
    path: Path
    thread: Thread  # the first of the first warp that diverges there
    ways: tuple[int, int] | None  # its threads on each path, or None where unknown values decide
    warps: int  # of the whole launch
    machine_code: MachineCode | None

    @property
    def at(self) -> Location | None:
        return next(iter(self.path), None)


class DivergenceSample:
    """Blocks that account for the grid. Two are alike if the same warps diverge at the same places."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.counter = simulation, DivergenceCounter()
        self.outcomes: list[Outcome] = []
        self.signatures: dict[int, int] = {}
        self.weights = take_sample(self, _WORK_FOR_SAMPLE).weights

    def run(self, blocks: Sequence[int]) -> None:
        self.outcomes.append(self.simulation.run([self.counter], blocks))
        by_block = defaultdict(set)
        for branch, found in enumerate(self.counter.branches.values()):
            for block, warp in (divmod(each, self.simulation.launch.warps_per_block) for each in found.warps):
                by_block[block].add((branch, warp))
        self.signatures.update((block, hash(frozenset(by_block[block]))) for block in blocks)


def find_splits(simulation: Simulation, counter: DivergenceCounter, weights: dict[int, float] | None) -> list[Split]:
    """`weights` says how many blocks each simulated one stands for, unless all were simulated."""
    files, per_block = simulation.session.inspection.user_files, simulation.launch.warps_per_block
    by_line: dict[tuple[Path, bool], tuple[Split, set[int]]] = {}
    for (operation, callers, is_known), found in counter.branches.items():
        path = source_lines(operation, callers, files)
        first = Split(path, Thread.of(found.first_warp, simulation.concrete), found.ways, 0, None)
        by_line.setdefault((path[:1], is_known), (first, set()))[1].update(found.warps)
    splits = [
        split._replace(warps=round(sum(weights.get(warp // per_block, 0) for warp in warps)) if weights else len(warps))
        for split, warps in by_line.values()
    ]
    profile = _profile(simulation) if any(split.ways for split in splits) else None
    return [split._replace(machine_code=_machine_code(split, splits, profile)) for split in splits]


def _profile(simulation: Simulation) -> Profile | None:
    """Of the same launch's SASS."""
    launches = kernel_accesses(simulation.session, simulation.target, simulation.kernel)
    return next(
        (each.profile for each in launches if each.launch == simulation.concrete and not each.is_from_ptx), None
    )


def _machine_code(split: Split, splits: list[Split], profile: Profile | None) -> MachineCode | None:
    """None if a branch diverges in the SASS that could belong to this line as well as to another."""
    if profile is None or split.ways is None or profile.totals["divergent_branches"].most is None:
        return None
    diverging = {at: each for at, totals in profile.lines.items() if (each := totals["divergent_branches"]).most}
    others = {at for other in splits if other is not split for at in other.path}
    if any(at in diverging and diverging[at].least and at not in others for at in split.path):
        return "branch"
    return "predicated" if diverging.keys() <= others - set(split.path) else None
