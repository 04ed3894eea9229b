"""What may be concluded from a launch that has assumed values.

An observation counts only if it appears with each pick that reaches its lines, and at the same address, so that the
picks decide whether the code runs but not where it goes wrong.
"""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.checks.checker import Checker
from inspector.analysis.launch.concrete import Argument, ConcreteLaunch
from inspector.analysis.simulation.blocks import run_telling_blocks
from inspector.analysis.simulation.launches import Simulation
from inspector.ir.addressing import is_inspected
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Special, iter_leaves
from inspector.sim.events import Event, Observer
from inspector.sim.observers.alignment import Misalignment
from inspector.sim.observers.barriers import DifferentBarriers
from inspector.sim.observers.bounds import Overrun
from inspector.sim.observers.check import Observation
from inspector.sim.observers.races import RacingPair

RAGGED_SIZE, ROUND_SIZE = 1000, 1024  # the first leaves a partial last block
SMALL_SIZES = (8, 1)  # an argument may count rows of a small tile. A race needs more threads or iterations than these
_BLOCK_DIVISORS = (2, 8)


def picked_names(*arguments: Argument) -> set[str]:
    members = (member for argument in arguments for _, member in argument.members)
    own = {premise.name for argument in arguments for premise in argument.premises if premise.is_picked}
    return own.union(*map(picked_names, members))


def trusted_part(launch: ConcreteLaunch, code: Function) -> ConcreteLaunch:
    """Drops the picks that need not fit the others, as an allocation's size and an unrelated count need not."""
    numbers = picked_names(*(each for each in launch.arguments if each.kind != "pointer"))
    grid = {premise.name for premise in launch.grid_premises if premise.is_picked}

    def trusted(argument: Argument, index: int) -> Argument:
        if argument.kind != "pointer" or argument.value is not None:
            return argument
        if argument.offset is None and is_inspected(code, index):  # it may be null, or point into another's array
            return replace(argument, kind="integer")
        if not picked_names(argument) <= numbers:
            return replace(argument, allocation=None, offset=None, premises=())
        return argument

    launch = replace(launch, arguments=tuple(map(trusted, launch.arguments, range(len(launch.arguments)))))
    if launch.grid_origin == "picked" and not (grid and grid <= numbers):
        # Only the first block is sure to exist.
        launch = replace(launch, grid=(1, 1, 1), grid_premises=launch.grid_premises if _reads_grid(code) else ())
    if launch.shared_origin == "picked":
        is_related = all(premise.name in numbers for premise in launch.shared_premises if premise.is_picked)
        return launch if is_related and launch.shared_bytes else replace(launch, shared_bytes=0, shared_premises=())
    return launch


def _reads_grid(code: Function) -> bool:
    leaves = (leaf for each in code.operations for source in each.sources for leaf in iter_leaves(source))
    return any(isinstance(leaf, Special) and leaf.name.startswith("%nctaid") for leaf in leaves)


def iter_other_blocks(launch: ConcreteLaunch) -> Iterator[ConcreteLaunch]:
    if launch.block[2] > 1:  # cooperative groups read all three axes, whatever the block's shape
        yield replace(launch, block=(launch.threads, 1, 1))
    for divisor in _BLOCK_DIVISORS:
        x, y, z = (max(1, extent // divisor) for extent in launch.block)
        yield replace(launch, block=(x, y, z))


def holds_for_any_block(observation: Observation) -> bool:
    """The other kinds are what a correct kernel does when it gets a block that it was not written for."""
    return isinstance(observation, RacingPair | DifferentBarriers)


class _Executed(Observer):
    def __init__(self) -> None:
        self.segments: dict[tuple[Operation, tuple[Operation, ...]], Sequence[Operation]] = {}

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        if not event.doubt:
            self.segments[event.operation, event.callers] = operations


class Repeat:
    """The checks of a launch with other picks."""

    def __init__(self, simulation: Simulation, meter: Observer) -> None:
        checker, executed = Checker(), _Executed()
        run_telling_blocks(simulation, lambda: [*checker.observers, executed, meter])
        self._simulation = simulation
        self._signatures = {_signature(simulation, each) for each in checker.observations}
        self._lines = {
            simulation.line_of(operation, callers)
            for (_, callers), operations in executed.segments.items()
            for operation in operations
            if operation.role != "pure"
        }

    def reaches(self, observation: Observation) -> bool:
        return all(self._simulation.line_of(w.operation, w.callers) in self._lines for w in observation.witnesses)

    def shows(self, observation: Observation, original: Simulation) -> bool:
        return _signature(original, observation) in self._signatures


def _signature(simulation: Simulation, observation: Observation) -> Hashable:
    """Operations differ between sizes, since another copy of an unrolled loop may run. Lines do not."""
    lines = frozenset(simulation.line_of(each.operation, each.callers) for each in observation.witnesses)
    address: Hashable = None
    if isinstance(observation, RacingPair) and simulation.concrete.block_origin != "picked":
        address = observation.second.offset
    elif isinstance(observation, Misalignment):
        address = observation.access.offset
    elif isinstance(observation, Overrun) and not _is_sized_by_the_picks(simulation, observation):
        address = observation.nearest.offset, observation.nearest.thread
    return type(observation), lines, address


def _is_sized_by_the_picks(simulation: Simulation, overrun: Overrun) -> bool:
    """Whether the array's size is computed from every number that was picked."""
    launch, region = simulation.concrete, overrun.nearest.region
    if pointer := simulation.pointers.get(region):
        sizes = picked_names(pointer)
    else:
        sizes = {premise.name for premise in launch.shared_premises if region.space == "shared" and not region.name}
    return bool(sizes) and picked_names(*launch.arguments) <= sizes
