"""What a launch reads and writes through its pointer arguments, as far as no picked value has a say."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from inspector.analysis.launch.concrete import Argument, ConcreteLaunch
from inspector.analysis.session import Session
from inspector.analysis.simulation.blocks import run_telling_blocks
from inspector.analysis.simulation.launches import Simulation, without_picked_arguments
from inspector.ir.addressing import dereferences
from inspector.ir.operations import Operation
from inspector.model.program import Kernel, Target
from inspector.model.source import Allocation, Location
from inspector.sim.events import Access, Observer
from inspector.sim.memory import Region
from inspector.sim.values import Indexes

_NULL_PAGE = 1 << 22


class _GlobalAccesses(Observer):
    def __init__(self) -> None:
        self.by_region: defaultdict[Region | None, list[Access]] = defaultdict(list)

    def on_access(self, access: Access) -> None:
        if access.space == "global":
            self.by_region[access.region].append(access)


class PointerUse:
    """Simulates the launch when it is first asked."""

    def __init__(self, session: Session, target: Target, kernel: Kernel, launch: ConcreteLaunch) -> None:
        self._launch = without_picked_arguments(launch)
        self._context = session, target, kernel

    def may_dereference(self, index: int, pointer: Argument) -> bool:
        """False if the launch's values keep every simulated thread from using this pointer in argument `index`."""
        accesses, unknown_addresses = self._results
        if any(region in accesses for region, own in self._simulation.pointers.items() if own.name == pointer.name):
            return True
        is_member = pointer.name != self._launch.arguments[index].name
        return not is_member and not unknown_addresses.isdisjoint(dereferences(self._simulation.function, index))

    def null_access(self, index: int, pointer: Argument) -> Access | None:
        """An access that is certain to go through this null pointer in argument `index`."""
        nulls = [
            each for _, each in self._launch.arguments[index].members if each.kind == "pointer" and each.value == 0
        ]
        if len(nulls) > 1 and pointer.name != nulls[0].name:  # the members of a struct cannot be told apart
            return None
        uses = dereferences(self._simulation.function, index)
        near_null = (a for a in self._results[0].get(None, ()) if not a.doubt and a.offsets.min() < _NULL_PAGE)
        return next((access for access in near_null if access.operation in uses), None)

    def offsets(self, allocation: Allocation, *, only_written: bool) -> Indexes:
        """Where plain loads and stores are certain to start. Atomic and volatile accesses synchronize by themselves."""
        if "picked" in (self._launch.grid_origin, self._launch.block_origin):
            return np.empty(0, int)
        pointers = self._simulation.pointers.items()
        own = (
            r for r, p in pointers if p.allocation and p.allocation.number == allocation.number and p.offset is not None
        )
        accesses = (access for region in own for access in self._results[0].get(region, ()))
        kinds = ("store",) if only_written else ("load", "store")
        plain = [a.offsets for a in accesses if a.kind in kinds and a.order == "weak" and not a.doubt]
        return np.unique(np.concatenate(plain)) if plain else np.empty(0, int)

    def line_of(self, access: Access) -> Location | None:
        return self._simulation.line_of(access.operation, access.callers)

    @cached_property
    def _simulation(self) -> Simulation:
        return Simulation(*self._context, self._launch)

    @cached_property
    def _results(self) -> tuple[dict[Region | None, list[Access]], set[Operation]]:
        accesses = _GlobalAccesses()
        outcomes, _ = run_telling_blocks(self._simulation, lambda: [accesses])
        return accesses.by_region, {operation for outcome in outcomes for operation in outcome.unknown_addresses}
