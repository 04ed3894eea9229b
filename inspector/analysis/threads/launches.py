"""What one launch means for its threads: which are idle, what they access, where warps diverge, and what they print."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.session import Session, derived
from inspector.analysis.simulation.blocks import corner_blocks, is_small
from inspector.analysis.simulation.launches import Simulation, ptx_function
from inspector.analysis.threads.divergence import DivergenceSample, Split, find_splits
from inspector.analysis.threads.guards import Guards, find_guards
from inspector.analysis.threads.inequalities import LaunchValues
from inspector.analysis.threads.iterations import LoopIterations, find_iterations
from inspector.analysis.threads.places import Thread, extents
from inspector.analysis.threads.touches import Touch, TouchRecorder
from inspector.model.architecture import WARP_SIZE
from inspector.model.coverage import Coverage
from inspector.model.device_findings import DeviceFinding
from inspector.model.program import Kernel, Target
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.sim.observers.divergence import DivergenceCounter
from inspector.sim.observers.output import OutputCollector
from inspector.sim.threads import flatten

MOST_PRINTING_THREADS = 128

_MOST_LAUNCHES = 6  # of one kernel
_WORK_FOR_WHOLE_LAUNCH = 150_000
_WORK_FOR_COUNTING = 600_000  # if warps diverge, an exact count is worth more
_THREADS_AT_EQUAL_WORK = 1500  # up to about so many threads cost no more than a single warp


class Printed(NamedTuple):
    thread: Thread
    text: str


class LaunchThreads(Record):
    kernel: Kernel
    launch: ConcreteLaunch
    guards: Guards
    passing: list[tuple[Location | None, int]]  # each line with a bounds check, and the threads that pass it
    has_loops: bool
    chosen: Thread  # one that has something to show
    touches: dict[int, list[Touch]]  # of the threads of the chosen one's warp, by their number
    touches_more: bool  # whether the chosen thread may access more of global memory than that
    indexed_axes: str  # those along which the kernel computes the usual global index
    splits: list[Split]
    loops: list[LoopIterations]
    is_extrapolated: bool  # the counts of warps, from the blocks that were simulated
    coverage: Coverage
    prints: bool
    printed: list[Printed] | None  # None unless the launch is small, and it is known which thread prints what

    @property
    def total(self) -> int:
        return prod(self.launch.grid) * self.launch.threads

    @property
    def warps(self) -> int:
        return self.coverage.total_blocks * -(-self.launch.threads // WARP_SIZE)

    @property
    def simulated_warps(self) -> int:
        return self.warps // self.coverage.total_blocks * self.coverage.blocks

    @property
    def array(self) -> tuple[str, int] | None:
        """The name and the length of a known allocation that the threads index by their global index along x."""
        start = self.chosen.block[0] * self.launch.block[0]
        sizes = {a.name: a.allocation.bytes for a in self.launch.arguments if a.allocation and not a.offset}
        for touch in self.touches.get(self.chosen.number, ()):
            if (size := sizes.get(touch.name)) and touch.element and self.chosen.number:
                own = {number: touch._replace(offset=(start + number) * touch.element) for number in self.touches}
                if all(own[number] in touches for number, touches in self.touches.items()):
                    return touch.name, size // touch.element
        return None


@derived
def launch_threads(session: Session, target: Target) -> list[LaunchThreads]:
    """For each kernel that has PTX, its first few launches that differ."""
    return [
        _analyse(simulation) for kernel in target.kernels for simulation in _iter_simulations(session, target, kernel)
    ]


def _iter_simulations(session: Session, target: Target, kernel: Kernel) -> Iterator[Simulation]:
    function = ptx_function(session, target, kernel)
    if function is None:
        return
    distinct: dict[object, ConcreteLaunch] = {}
    for launch in concrete_launches(session.inspection, kernel, function):
        sizes = (each.allocation.bytes if each.allocation else each.value for each in launch.arguments)
        distinct.setdefault((launch.grid, launch.block, *sizes), launch)
    for launch in list(distinct.values())[:_MOST_LAUNCHES]:
        yield Simulation(session, target, kernel, launch)


def _analyse(simulation: Simulation) -> LaunchThreads:
    launch, concrete = simulation.launch, simulation.concrete
    guards = find_guards(simulation.function, launch)
    last_passing = _last_passing(concrete, guards)
    sample = sorted({0, flatten(last_passing.block, launch.grid), *corner_blocks(launch)[-1:]})
    blocks = range(launch.block_count) if is_small(launch) and launch.block_count <= WARP_SIZE else sample
    touches, divergence, output = TouchRecorder(simulation), DivergenceCounter(), OutputCollector()
    outcome = simulation.run([touches, divergence, output], blocks)
    growth = max(
        1,
        launch.block_count
        * launch.warps_per_block
        * WARP_SIZE
        / max(len(blocks) * launch.block_size, _THREADS_AT_EQUAL_WORK),
    )
    limit = _WORK_FOR_COUNTING if divergence.branches else _WORK_FOR_WHOLE_LAUNCH
    if len(blocks) < launch.block_count and not outcome.stop and outcome.work * growth <= limit:
        blocks, divergence, output = range(launch.block_count), DivergenceCounter(), OutputCollector()
        outcome = simulation.run([divergence, output], blocks)
    coverage, weights = simulation.coverage([outcome], len(blocks)), None
    diverges = any(each.ways for each in divergence.branches.values())
    if diverges and len(blocks) < launch.block_count and not outcome.stop:
        larger = DivergenceSample(simulation)
        divergence, weights = larger.counter, larger.weights
        coverage = simulation.coverage(larger.outcomes, len(larger.signatures))
    splits, chosen = find_splits(simulation, divergence, weights), touches.busiest(last_passing)
    of_warp, has_loops = touches.of_warp(chosen), bool(simulation.function.loops)
    return LaunchThreads(
        kernel=simulation.kernel,
        launch=concrete,
        guards=guards,
        passing=list({simulation.line_of(branch): left for branch, left in guards.passing}.items()),
        has_loops=has_loops,
        chosen=chosen,
        touches=of_warp,
        touches_more=has_loops or touches.has_other_accesses(chosen, of_warp.get(chosen.number, [])),
        indexed_axes=LaunchValues(simulation.function, launch).indexed_axes(),
        splits=splits,
        loops=find_iterations(simulation, splits),
        is_extrapolated=weights is not None and coverage.blocks < coverage.total_blocks,
        coverage=coverage,
        prints=output.calls_printf,
        printed=None if _has_finding(simulation) else _printed(concrete, output, coverage),
    )


def _last_passing(launch: ConcreteLaunch, guards: Guards) -> Thread:
    """The last thread that passes the bounds checks, or the first thread where that is not known."""
    spans = zip((extent - 1 for extent in extents(launch)), guards.spans or (), strict=False)
    place = [last if span.last is None else max(0, min(last, span.last)) for last, span in spans]
    return Thread.at(place or (0, 0, 0), launch)


def _has_finding(simulation: Simulation) -> bool:
    """A GPU's output is then not predictable."""
    findings = simulation.session.inspection.findings
    return any(isinstance(each, DeviceFinding) and simulation.kernel.symbol in each.symbols for each in findings)


def _printed(launch: ConcreteLaunch, output: OutputCollector, coverage: Coverage) -> list[Printed] | None:
    is_complete = coverage.blocks == coverage.total_blocks and not coverage.first_gap(
        "budget", "fault", "unsupported", "loop"
    )
    if not (output.calls_printf and output.is_known and is_complete) or prod(extents(launch)) > MOST_PRINTING_THREADS:
        return None
    texts: dict[Thread, str] = {}
    for thread_id, text in output.printed:
        thread = Thread.of(thread_id, launch)
        texts[thread] = texts.get(thread, "") + text
    return [Printed(*each) for each in sorted(texts.items(), key=lambda each: (each[0].block[::-1], each[0].number))]
