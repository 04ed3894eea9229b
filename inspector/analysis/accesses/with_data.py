"""Profiles a launch of a running program, if the data in its memory decides a branch or an address."""

from collections.abc import Iterable

from inspector.analysis.accesses.arrays import Arrays
from inspector.analysis.accesses.measure import measure
from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.session import Session
from inspector.analysis.simulation.launches import Simulation, can_simulate
from inspector.model.profile import DataProfile
from inspector.model.program import Kernel, Target
from inspector.model.source import Location
from inspector.sim.launch import Budget, Launch
from inspector.sim.memory import Region
from inspector.sim.storage import Bytes

_WORK_FOR_BLOCKS = 3_000_000
_BUDGET = Budget(work=20_000_000, work_for_loops=2_000_000)


def profile_with_data(
    session: Session, target: Target, kernel: Kernel, at: Location | None, launch: Launch, regions: Iterable[Region]
) -> DataProfile | None:
    """It works on a copy of `regions`, because the kernel has yet to run on them."""
    if not can_simulate(target, kernel, "sass"):
        return None
    sizes = ConcreteLaunch(kernel.symbol, None, launch.grid, launch.block, 0, (), "source", "source", "source")
    if not Simulation(session, target, kernel, sizes, "sass").depends_on_data:
        return None
    simulation = Simulation(session, target, kernel, sizes, "sass", knows_data=True)
    simulation.launch, simulation.budget = launch, _BUDGET
    for region in regions:
        if region.space == "global" and isinstance(region.storage, Bytes):
            copy = Bytes(region.storage.data.size, is_concrete=False, buffer=region.storage.data.copy())
            simulation.memory.allocate(region.name, region.size, copy, region.start)
    _, coverage, profile = measure(simulation, Arrays(simulation), _WORK_FOR_BLOCKS)
    return DataProfile(kernel.symbol, target.arch, at, launch.grid, launch.block, profile, coverage)
