"""A kernel's accesses under each of its launches, with a row for each line and cost."""

from collections.abc import Iterator

import numpy as np

from inspector.analysis.accesses.advice import Adviser
from inspector.analysis.accesses.arrays import Arrays
from inspector.analysis.accesses.causes import Causes
from inspector.analysis.accesses.costs import INACTIVE, Cost, lane_groups
from inspector.analysis.accesses.recording import Recording, Requests
from inspector.analysis.accesses.records import NAMELESS, Access, LaunchAccesses, Request, Site, UnknownCost
from inspector.analysis.accesses.widths import find_unmerged
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.session import Session, derived
from inspector.analysis.simulation.blocks import is_small
from inspector.analysis.simulation.launches import Level, Simulation, can_simulate, ptx_function
from inspector.lift.mix import work_of
from inspector.model.program import Kernel, Target
from inspector.model.source import Location
from inspector.sim.launch import Launch
from inspector.sim.threads import flatten

_MOST_LAUNCHES = 4  # of one kernel
_ACCESSING = {"global_load", "global_store", "shared_load", "shared_store", "atomic"}

_Outcome = tuple[Cost | None, UnknownCost | None]


@derived
def kernel_accesses(session: Session, target: Target, kernel: Kernel) -> list[LaunchAccesses]:
    """One result for each distinct launch. Empty if there is no code that can be simulated."""
    levels: list[Level] = [level for level in ("sass", "ptx") if can_simulate(target, kernel, level)]
    if not levels:
        return []
    distinct: dict[object, ConcreteLaunch] = {}
    for launch in concrete_launches(session.inspection, kernel, ptx_function(session, target, kernel)):
        distinct.setdefault(
            (launch.grid, launch.block, *((a.value, a.offset, a.members) for a in launch.arguments)), launch
        )
    return [_of_launch(session, target, kernel, launch, levels) for launch in list(distinct.values())[:_MOST_LAUNCHES]]


def _of_launch(
    session: Session, target: Target, kernel: Kernel, launch: ConcreteLaunch, levels: list[Level]
) -> LaunchAccesses:
    def analyse(level: Level) -> _Analysis:
        simulation = Simulation(session, target, kernel, launch, level, picks_members=True)
        return _Analysis(simulation, Arrays(session, target, simulation))

    analysis = analyse(levels[0])
    accesses = analysis.accesses()
    if levels[1:] and any(access.unknown == "computation" for access in accesses):
        accesses = _filled_in(accesses, analyse("ptx").accesses())
    accesses.sort(key=lambda access: (access.site.at or Location("", 0), access.site.kind != "load"))
    members = tuple(analysis.simulation.picked_members)
    return LaunchAccesses(launch, tuple(accesses), analysis.unreached(), analysis.coverage, members, levels[0] == "ptx")


class _Analysis:
    def __init__(self, simulation: Simulation, arrays: Arrays) -> None:
        self.simulation, self._arrays = simulation, arrays
        self._recording = Recording(simulation, arrays)
        self._blocks = _typical_blocks(simulation.launch)
        self.coverage = simulation.coverage([simulation.run([self._recording], self._blocks)], len(self._blocks))

    def unreached(self) -> tuple[Location, ...]:
        operations = self.simulation.function.operations
        lines = {self._recording.line_of(operation) for operation in operations if work_of(operation) in _ACCESSING}
        return tuple(sorted(filter(None, lines - {key.site.at for key in self._recording.requests})))

    def accesses(self) -> list[Access]:
        recording, found = self._recording, []
        causes, adviser, unmerged = Causes(recording, 0), Adviser(recording, 0), find_unmerged(recording)
        for site, all_requests in self._by_site().items():
            expression = self._arrays.expression_of(site, self._is_on_own_line(site))
            for (cost, unknown), (requests, row) in _by_cost(all_requests).items():
                if row is None:
                    found.append(Access(site, None, expression, None, unknown))
                    continue
                offsets, is_costly = requests.offsets[row], bool(cost and cost.actual > cost.ideal)
                lanes = tuple(None if offset == INACTIVE else offset for offset in offsets.tolist())
                access = Access(
                    site,
                    Request(lanes, lane_groups(requests.key.rule, offsets, site.bytes)),
                    expression,
                    cost,
                    unknown,
                    full_warp_cost=requests.costs.of(row) if unknown == "lanes" else None,
                    spacing=causes.spacing(site, offsets.tolist(), wants_names=is_costly) if cost else None,
                    advice=adviser.advise(requests, row, cost) if cost and is_costly else None,
                    unmerged=unmerged.pop(site, None),
                )
                found.append(access)
        return found

    def _is_on_own_line(self, site: Site) -> bool:
        """Whether the line makes the access itself, and not through a function that it calls."""
        own = (first.operation for first in self._recording.first_requests.values() if first.key.site == site)
        return all(frame.at == site.at for operation in own for frame in operation.instruction.origin[:1])

    def _by_site(self) -> dict[Site, list[Requests]]:
        """What is unknown after skipped iterations says nothing about a line whose other iterations were simulated."""
        recorded = self._recording.requests
        simulated = {key.site[:3] for key in recorded if key.unknown != "skipped"}
        sites: dict[Site, list[Requests]] = {}
        for key, requests in recorded.items():
            if key.unknown != "skipped" or key.site[:3] not in simulated:
                sites.setdefault(key.site, []).append(requests)
        return sites


def _typical_blocks(launch: Launch) -> list[int]:
    """The first and the last block may do work of their own, and one in the middle meets no edge of the data."""
    if is_small(launch):
        return list(range(launch.block_count))
    x, y, z = ((extent - 1) // 2 for extent in launch.grid)
    second = flatten((min(1, launch.grid[0] - 1), min(1, launch.grid[1] - 1), 0), launch.grid)
    return sorted({0, second, flatten((x, y, z), launch.grid), launch.block_count - 1})


def _by_cost(all_requests: list[Requests]) -> dict[_Outcome, tuple[Requests, int | None]]:
    """The first request of each cost. A warp at the edge of the data has fewer lanes, and hides the pattern."""
    fullest = max(int(requests.lanes.max(initial=0)) for requests in all_requests)
    found: dict[_Outcome, tuple[Requests, int | None]] = {}
    for requests in all_requests:
        if not requests.counts.size:
            found.setdefault((None, requests.key.unknown), (requests, None))
        for outcome, row in _iter_outcomes(requests, np.flatnonzero(requests.lanes == fullest).tolist()):
            found.setdefault(outcome, (requests, row))
    return dict(sorted(found.items(), key=lambda item: item[0][0] or (0, 0)))


def _iter_outcomes(requests: Requests, rows: list[int]) -> Iterator[tuple[_Outcome, int]]:
    unknown = requests.key.unknown
    for row in rows:
        cost = requests.costs.of(row) if unknown in (None, "lanes") else None
        is_known = cost and (cost.actual == 1 or not unknown)  # fewer lanes cannot cost less than 1
        yield ((cost, None) if is_known else (None, unknown or "rule")), row


def _filled_in(accesses: list[Access], from_ptx: list[Access]) -> list[Access]:
    """The PTX answers for a line only if it has the SASS's widths there."""

    def on_line(rows: list[Access], site: Site) -> list[Access]:
        return [row for row in rows if row.site[:3] == site[:3]]

    for site in dict.fromkeys(a.site for a in accesses if a.unknown == "computation" and a.site.array == NAMELESS):
        own, others = on_line(accesses, site), on_line(from_ptx, site)
        if {row.site.bytes for row in own} == {row.site.bytes for row in others}:
            accesses = [row for row in accesses if row.site[:3] != site[:3]] + others
    return accesses
