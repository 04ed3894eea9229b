"""Whether a launch accesses memory through one of its pointer arguments."""

from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.session import Session
from inspector.analysis.simulation.blocks import run_telling_blocks
from inspector.analysis.simulation.launches import Simulation, without_picked_arguments
from inspector.ir.addressing import dereferences
from inspector.model.program import Kernel, Target
from inspector.sim.events import Access, Observer
from inspector.sim.memory import Region


class _AccessedRegions(Observer):
    def __init__(self) -> None:
        self.regions: set[Region | None] = set()

    def on_access(self, access: Access) -> None:
        self.regions.add(access.region)


def may_dereference(session: Session, target: Target, kernel: Kernel, launch: ConcreteLaunch, index: int) -> bool:
    """False if the values that the launch passes keep every simulated thread from using argument `index`."""
    simulation, accessed = Simulation(session, target, kernel, without_picked_arguments(launch)), _AccessedRegions()
    outcomes, _ = run_telling_blocks(simulation, lambda: [accessed])
    if any(simulation.argument_of.get(region) == index for region in accessed.regions if region):
        return True
    uses = dereferences(simulation.function, index)
    return any(not uses.isdisjoint(outcome.unknown_addresses) for outcome in outcomes)
