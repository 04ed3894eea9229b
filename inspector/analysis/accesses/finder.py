"""A kernel's accesses under each of its launches, with a row for each line and cost."""

from collections.abc import Iterator

import numpy as np

from inspector.analysis.accesses.advice import Adviser
from inspector.analysis.accesses.arrays import Arrays
from inspector.analysis.accesses.causes import Causes
from inspector.analysis.accesses.costs import INACTIVE, Cost, lane_groups
from inspector.analysis.accesses.measure import measure
from inspector.analysis.accesses.recording import Requests
from inspector.analysis.accesses.records import NAMELESS, Access, LaunchAccesses, Request, Site, UnknownCost
from inspector.analysis.accesses.widths import find_unmerged
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.session import Session, derived
from inspector.analysis.simulation.launches import Level, Simulation, can_simulate, ptx_function
from inspector.lift.mix import work_of
from inspector.model.program import Kernel, Target
from inspector.model.source import Location

_MOST_LAUNCHES = 4  # of one kernel
_WORK_FOR_BLOCKS = 100_000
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
        return _Analysis(Simulation(session, target, kernel, launch, level, picks_members=True))

    analysis = analyse(levels[0])
    accesses, simulation = analysis.accesses(), analysis.measured.recording.simulation
    if levels[1:] and any(access.unknown == "computation" for access in accesses):
        accesses = _filled_in(accesses, analyse("ptx").accesses())
    accesses.sort(
        key=lambda access: (access.site.at or Location("", 0), access.site.inside, access.site.kind != "load")
    )
    return LaunchAccesses(
        launch,
        tuple(accesses),
        analysis.unreached(),
        analysis.measured.coverage,
        tuple(simulation.picked_members),
        simulation.skips_slow_paths,
        analysis.measured.profile,
        is_from_ptx=levels[0] == "ptx",
    )


class _Analysis:
    def __init__(self, simulation: Simulation) -> None:
        self._arrays = Arrays(simulation)
        self.measured = measure(simulation, self._arrays, _WORK_FOR_BLOCKS)
        self._recording = self.measured.recording

    def unreached(self) -> tuple[Location, ...]:
        recording = self._recording
        operations = (each for each in recording.simulation.function.operations if work_of(each) in _ACCESSING)
        reached = {line for key in recording.requests for line in (key.site.at, *key.site.inside)}
        return tuple(sorted(filter(None, set(map(recording.lines.line_of, operations)) - reached)))

    def accesses(self) -> list[Access]:
        recording, found = self._recording, []
        causes, adviser, unmerged = Causes(recording), Adviser(recording), find_unmerged(recording)
        for site, all_requests in self._by_site().items():
            expression = self._arrays.expression_of(site, self._is_on_own_line(site))
            total_excess = round(sum(requests.excess for requests in all_requests if not requests.key.unknown))
            for (cost, unknown), (requests, row) in _by_cost(all_requests).items():
                if row is None:
                    found.append(Access(site, None, expression, None, unknown))
                    continue
                offsets, is_costly = requests.offsets[row], bool(cost and cost.actual > cost.ideal)
                lanes = tuple(None if offset == INACTIVE else offset for offset in offsets.tolist())
                advice = adviser.advise(requests, row, cost) if cost and is_costly else None
                access = Access(
                    site,
                    Request(lanes, lane_groups(requests.key.rule, offsets, site.bytes), requests.key.rule == "matrix"),
                    expression,
                    cost,
                    unknown,
                    full_warp_cost=requests.costs.of(row) if unknown == "lanes" else None,
                    spacing=causes.spacing(site, offsets.tolist(), wants_names=is_costly) if cost else None,
                    advice=advice,
                    swizzle=adviser.swizzle(requests, row, cost, advice) if cost and is_costly else None,
                    total_excess=total_excess,
                    is_split=requests.is_split(row),
                    unmerged=unmerged.pop(site, None),
                )
                if access.spacing and access.spacing.step.may_be_one:
                    access = Access(site, access.request, expression, None, "stride", spacing=access.spacing)
                found.append(access)
        return found

    def _is_on_own_line(self, site: Site) -> bool:
        """Whether the line makes the access itself, and not through a function that it calls."""
        own = (first.operation for first in self._recording.first_requests.values() if first.key.site == site)
        return all(frame.at == site.innermost for operation in own for frame in operation.instruction.origin[:1])

    def _by_site(self) -> dict[Site, list[Requests]]:
        """What is unknown after skipped iterations says nothing about a line whose other iterations were simulated."""
        recorded = self._recording.requests
        simulated = {key.site.statement for key in recorded if key.unknown != "skipped"}
        sites: dict[Site, list[Requests]] = {}
        for key, requests in recorded.items():
            if key.unknown != "skipped" or key.site.statement not in simulated:
                sites.setdefault(key.site, []).append(requests)
        return sites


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
        return [row for row in rows if row.site.statement == site.statement]

    for site in dict.fromkeys(a.site for a in accesses if a.unknown == "computation" and a.site.array == NAMELESS):
        own, others = on_line(accesses, site), on_line(from_ptx, site)
        if {row.site.bytes for row in own} == {row.site.bytes for row in others}:
            accesses = [row for row in accesses if row.site.statement != site.statement] + others
    return accesses
