"""Checks the launches that the source shows, without running the program. The contents of memory are unknown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.checks import assumed, budget
from inspector.analysis.checks.checker import Checker, describe_observations
from inspector.analysis.checks.launch import CheckedLaunch
from inspector.analysis.checks.untouched import Reach, find_untouched
from inspector.analysis.checks.values import iter_bad_format_strings
from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.session import Session
from inspector.analysis.simulation.blocks import run_telling_blocks
from inspector.analysis.simulation.launches import Simulation, ptx_entry
from inspector.lift.functions import function_of
from inspector.model.code import PtxFunction
from inspector.model.coverage import Coverage, KernelCheck
from inspector.model.device_findings import DeviceFinding, OutOfBounds
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Location
from inspector.sim.images import PtxImage
from inspector.sim.memory import Region
from inspector.sim.observers.alignment import Misalignment
from inspector.sim.observers.bounds import Overrun
from inspector.sim.observers.check import Observation
from inspector.sim.observers.formats import BadFormat
from inspector.sim.observers.races import RacingPair
from inspector.sim.observers.uninitialized import UninitializedUse
from inspector.sim.storage import Unwritten

_NOWHERE = Location("", 0)
_OFF_BY_ONE = ("comparison", "last_iteration")


def with_checks(inspection: Inspection) -> Inspection:
    """Checks the PTX of the first architecture, smallest kernel first. Launches that are already checked stay."""
    target = next((target for target in inspection.targets if target.ptx), None)
    if target is None or target.ptx is None:
        return inspection
    launched = {symbol for site in inspection.launches if site.is_resolved for symbol in site.symbols}
    postponed = {check.symbol for check in inspection.checks if check.is_postponed}
    checks = [check for check in inspection.checks if check.symbol not in postponed]
    done = {check.symbol for check in checks}
    entries = [(k, entry) for k in target.kernels if k.symbol not in done and (entry := ptx_entry(target, k))]
    findings: list[DeviceFinding] = []
    work = 0.0
    for kernel, entry in sorted(entries, key=lambda pair: len(pair[1].body)):
        if not (kernel.symbol in launched or inspection.assumptions.block or kernel.required_block):
            is_own = kernel.at and kernel.at.file in inspection.user_files  # nobody asks about a library's kernels
            checks += [KernelCheck(kernel.symbol, None, None)] if is_own else []
        elif work > budget.WORK_PER_FILE:
            checks.append(KernelCheck(kernel.symbol, None, None, is_postponed=True))
        else:
            checker = _KernelChecker(inspection, target, kernel, entry)
            for check, found in checker.iter_results():
                checks.append(check)
                findings += found
            work += checker.meter.work
    findings.sort(key=lambda finding: finding.launch_at or finding.at or _NOWHERE)
    findings += iter_bad_format_strings(target, inspection)
    checks.sort(key=lambda check: check.at or _NOWHERE)
    return replace(inspection, findings=(*inspection.findings, *findings), checks=tuple(checks))


class _KernelChecker:
    def __init__(self, inspection: Inspection, target: Target, kernel: Kernel, entry: PtxFunction) -> None:
        self._inspection, self._target, self._kernel = inspection, target, kernel
        self._code = function_of(entry)
        self.meter = budget.Meter()

    def iter_results(self) -> Iterator[tuple[KernelCheck, list[DeviceFinding]]]:
        distinct: dict[object, ConcreteLaunch] = {}
        for launch in self._launches(assumed.RAGGED_SIZE):
            distinct.setdefault((launch.grid, launch.block, launch.shared_bytes, launch.arguments), launch)
        for launch in distinct.values():
            if self.meter.work > budget.WORK_PER_FILE:
                yield KernelCheck(self._kernel.symbol, launch.at, None, is_postponed=True), []
            else:
                yield self._check(launch)

    def _launches(self, size: int) -> list[ConcreteLaunch]:
        """Neither one that fails, nor one through a pointer that may be another kernel's."""
        launches = concrete_launches(self._inspection, self._kernel, self._code, size)
        if self._kernel.required_block:
            launches = [replace(each, block_origin="source", block_premises=()) for each in launches]
        real = (each for each in launches if (each.site.is_resolved if each.site else not each.refused))
        return [assumed.trusted_part(each, self._code) for each in real]

    def _simulation(self, launch: ConcreteLaunch) -> Simulation:
        simulation = Simulation(Session.of(self._inspection), self._target, self._kernel, launch)
        events = (event for timeline in self._inspection.timelines for event in timeline.events)
        # A benchmark may compute on garbage, but then it has no reason to fetch the results.
        if any(event.direction == "device_to_host" for event in events):
            contents: defaultdict[Region, Unwritten] = defaultdict(Unwritten)
            for region, pointer in simulation.pointers.items():
                if pointer.is_unwritten and pointer.offset is not None:
                    region.storage = contents[region.alias_of or region]
        return simulation

    def _check(self, launch: ConcreteLaunch) -> tuple[KernelCheck, list[DeviceFinding]]:
        simulation, checker, reach = self._simulation(launch), Checker(), Reach()
        self.meter.renew()
        outcomes, blocks = run_telling_blocks(simulation, lambda: [*checker.observers, reach, self.meter])
        is_block_assumed, coverage = launch.block_origin == "picked", simulation.coverage(outcomes, blocks)
        observations = [each for each in checker.observations if _is_relevant(simulation, coverage, each)]
        if any(premise.is_picked for premise in launch.premises):
            findings, untouched = self._confirmed(simulation, observations) if observations else [], None
        else:
            findings = self._describe(simulation, observations)
            untouched = None if findings or coverage.gaps else find_untouched(simulation, reach)
        check = KernelCheck(
            self._kernel.symbol, launch.at, coverage, False, is_block_assumed, launch.left_out, untouched
        )
        return check, findings

    def _describe(self, simulation: Simulation, observations: Sequence[Observation]) -> list[DeviceFinding]:
        launch, inspection = simulation.concrete, self._inspection
        allocations = {region: each.allocation for region, each in simulation.pointers.items() if each.allocation}
        assert isinstance(simulation.image, PtxImage)
        checked = CheckedLaunch(
            simulation.image, self._kernel, simulation.launch, inspection.files, launch.at, allocations, self.meter
        )
        self.meter.renew()
        return [
            replace(finding, called_from=next(reversed(launch.calls), None), given=tuple(inspection.assumptions.words))
            for finding in describe_observations(checked, observations)
        ]

    def _repeat(self, launch: ConcreteLaunch) -> assumed.Repeat:
        self.meter.renew()
        return assumed.Repeat(self._simulation(launch), self.meter)

    def _iter_repeats(self, launch: ConcreteLaunch) -> Iterator[tuple[int, assumed.Repeat]]:
        """Each with its size, or with 0 if it is the block that differs."""
        if launch.block_origin == "picked":
            yield from ((0, self._repeat(each)) for each in assumed.iter_other_blocks(launch))
        for size in (*assumed.SMALL_SIZES, assumed.ROUND_SIZE):
            same_site = (each for each in self._launches(size) if (each.at, each.calls) == (launch.at, launch.calls))
            yield from ((size, self._repeat(each)) for each in same_site if each != launch)

    def _confirmed(self, simulation: Simulation, observations: list[Observation]) -> list[DeviceFinding]:
        """A test with `<=` overruns only where the grid has a spare thread, so it need not at the round size."""
        shown = {id(each): 1 for each in observations}
        needs_spare_thread = False
        for size, repeat in self._iter_repeats(simulation.concrete):
            for each in list(observations):
                if repeat.shows(each, simulation):
                    shown[id(each)] += 1
                elif isinstance(each, Overrun) and size == assumed.ROUND_SIZE:
                    needs_spare_thread |= repeat.reaches(each)
                elif repeat.reaches(each) and not (isinstance(each, RacingPair) and size in assumed.SMALL_SIZES):
                    observations.remove(each)
            if not observations:
                return []
        observations = [each for each in observations if shown[id(each)] > 1]
        picks = tuple(premise.text for premise in simulation.concrete.premises if premise.is_picked)
        return [
            replace(finding, assumed=picks, sizes_tried=min(shown[id(each)] for each in observations))
            for finding in self._describe(simulation, observations)
            if not (needs_spare_thread and isinstance(finding, OutOfBounds))
            or (finding.cause and finding.cause.kind in _OFF_BY_ONE)
        ]


def _is_relevant(simulation: Simulation, coverage: Coverage, observation: Observation) -> bool:
    if isinstance(observation, BadFormat):  # the strings of all kernels are checked, whether they are launched or not
        return False
    if simulation.concrete.block_origin == "picked":
        return assumed.holds_for_any_block(observation)
    if isinstance(observation, UninitializedUse) and coverage.first_gap("address", "unsupported"):
        origin = simulation.memory.uninitialized_origin(observation.taint)
        return origin is not None and origin.region.space != "global"  # a store that was not simulated may write it
    if isinstance(observation, Misalignment) and (pointer := simulation.pointers.get(observation.access.region)):
        return pointer.offset is not None or observation.is_sometimes_aligned
    return True
