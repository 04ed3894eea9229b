"""Prepares a concrete launch for the simulator. The contents of memory are unknown."""

import struct
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from inspector.analysis.launch.concrete import Argument, ConcreteLaunch
from inspector.analysis.launch.picks import USUAL_SIZE
from inspector.analysis.session import Session, derived
from inspector.analysis.simulation.slicing import Slice, slice_for_costs
from inspector.ir.addressing import is_address, is_compared
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Parameter, source_line
from inspector.lift.functions import function_of
from inspector.lift.ptx.type_names import is_integer
from inspector.model.code import PtxFunction, SassFunction
from inspector.model.coverage import Coverage, Gap
from inspector.model.program import Kernel, Target
from inspector.model.source import Location
from inspector.sim import launch as sim
from inspector.sim.events import Observer
from inspector.sim.images import Image, PtxImage, SassImage
from inspector.sim.memory import Memory, Region
from inspector.sim.simulator import simulate

Level = Literal["ptx", "sass"]

_OLDEST_SIMULATED_SASS = 70
_FLOAT_FORMATS = {4: "<f", 8: "<d"}
_WORK_PER_STATEMENT = 400  # a large kernel must get through its main loop a few times
_BASE_WORK = 500_000
_WORK_FOR_LOOPS = 12_000


def can_simulate(target: Target, kernel: Kernel, level: Level) -> bool:
    if level == "ptx":
        return ptx_entry(target, kernel) is not None
    has_layout = kernel.has_params and kernel.param_base is not None and target.arch.number >= _OLDEST_SIMULATED_SASS
    return has_layout and any(function.symbol == kernel.symbol for function in target.sass or ())


def ptx_entry(target: Target, kernel: Kernel) -> PtxFunction | None:
    return (
        next((entry for entry in target.ptx.functions if entry.symbol == kernel.symbol), None) if target.ptx else None
    )


def ptx_function(session: Session, target: Target, kernel: Kernel) -> Function | None:
    entry = ptx_entry(target, kernel)
    return function_of(entry) if entry else None


def budget_for(function: Function) -> sim.Budget:
    return sim.Budget(_BASE_WORK + _WORK_PER_STATEMENT * len(function.routine.body), _WORK_FOR_LOOPS)


def without_picked_arguments(launch: ConcreteLaunch) -> ConcreteLaunch:
    """The launch with every argument unknown that was picked, so that nothing found in it rests on one."""
    return replace(launch, arguments=tuple(map(_without_picks, launch.arguments)))


def _without_picks(argument: Argument) -> Argument:
    if argument.origin == "picked":
        return replace(argument, value=None, allocation=None)
    return replace(argument, members=tuple((offset, _without_picks(member)) for offset, member in argument.members))


class Simulation:
    """One launch of one kernel's PTX or SASS. It can be run several times, on other blocks or with other observers."""

    def __init__(
        self,
        session: Session,
        target: Target,
        kernel: Kernel,
        concrete: ConcreteLaunch,
        level: Level = "ptx",
        *,
        picks_members: bool = False,
        knows_data: bool = False,
    ) -> None:
        """With `picks_members`, the unknown integers in a struct argument get a usual size.

        With `knows_data`, the caller puts the contents of allocations into `memory`.
        """
        self.session, self.target, self.kernel, self.concrete, self.level = session, target, kernel, concrete, level
        self.memory = Memory(is_concrete=False)
        self.knows_data, self.depends_on_data, self.skips_slow_paths = knows_data, True, False
        self.image = self._load()
        self.function = self.image.program(kernel.symbol).function
        self.argument_of: dict[Region, int] = {}  # the index of the argument that points into each region
        self.pointers: dict[Region, Argument] = {}  # that argument, or its member
        self.picked_members: list[str] = []  # the names of such structs
        self._picks_members = picks_members
        self._ptx = ptx_function(session, target, kernel)
        arguments = [self._pass(argument, index) for index, argument in enumerate(concrete.arguments)]
        is_shared_known = concrete.shared_origin != "picked" or concrete.shared_bytes > 0
        self.launch = sim.Launch(
            concrete.grid, concrete.block, arguments, concrete.shared_bytes if is_shared_known else None
        )
        self.budget = budget_for(self.function)

    def run(
        self,
        observers: Sequence[Observer],
        blocks: Sequence[int],
        *,
        launch: sim.Launch | None = None,
        budget: sim.Budget | None = None,
    ) -> sim.Outcome:
        symbol = self.kernel.symbol
        return simulate(
            self.image, symbol, launch or self.launch, observers, blocks=blocks, budget=budget or self.budget
        )

    def line_of(self, operation: Operation | None, callers: Sequence[Operation] = ()) -> Location | None:
        return source_line(operation, callers, self.session.inspection.user_files) if operation else None

    def coverage(self, outcomes: Sequence[sim.Outcome], blocks: int) -> Coverage:
        gaps = [gap for outcome in outcomes for gap in self._iter_gaps(outcome)]
        order = ("budget", "fault", "unsupported", "loop", "branch", "address")
        return Coverage(
            blocks, self.launch.block_count, tuple(sorted(dict.fromkeys(gaps), key=lambda g: order.index(g.kind)))
        )

    def _load(self) -> Image:
        if self.level == "ptx":
            assert self.target.ptx
            return PtxImage(self.target.ptx, self.memory, function_of)
        code = next(function for function in self.target.sass or () if function.symbol == self.kernel.symbol)
        sliced = _sliced(self.session, code, knows_data=self.knows_data)
        layout = [(param.offset, param.size) for param in self.kernel.params]
        image = SassImage(code, layout, self.memory, lambda _: sliced.function)
        image.unread_spaces = sliced.unread_spaces
        self.depends_on_data, self.skips_slow_paths = sliced.depends_on_data, sliced.skips_slow_paths
        return image

    def _iter_gaps(self, outcome: sim.Outcome) -> Iterator[Gap]:
        if stop := outcome.stop:
            at = self.line_of(stop.operation, stop.callers)
            if isinstance(stop, sim.KernelFaultError):
                yield Gap("fault", at, stop.error)
            else:
                yield Gap("unsupported", at, stop.what) if isinstance(stop, sim.UnsupportedError) else Gap("budget", at)
        yield from (
            Gap("unsupported", self.line_of(operation), what) for operation, what in outcome.unsupported.items()
        )
        yield from (Gap("loop", self.line_of(operation)) for operation in outcome.skipped_loops)
        yield from (Gap("branch", self.line_of(operation)) for operation in outcome.unknown_branches)
        yield from (Gap("address", self.line_of(operation)) for operation in outcome.unknown_addresses)

    def _pass(self, argument: Argument, index: int) -> sim.Argument:
        if argument.kind != "other":
            return self._value(argument, index)
        members = {offset: (member.size, self._value(member, index)) for offset, member in argument.members}
        known = {offset: member for offset, member in members.items() if member[1] is not None}
        guessed = dict(self._iter_guessed_members(argument, index, known.keys()))
        return {offset: _to_bytes(value or 0, size) for offset, (size, value) in (guessed | known).items()}

    def _value(self, argument: Argument, index: int) -> int | None:
        if argument.kind == "pointer" and argument.value is None:
            return self._pointer(argument, index)
        if argument.kind == "float" and argument.value is not None:
            return _float_bits(argument.value, argument.size)
        return None if argument.value is None else int(argument.value)

    def _pointer(self, argument: Argument, index: int) -> int:
        """Each pointer gets its own region, so that an access names the argument that it came through.

        Pointers into one allocation share a region only if the kernel compares one of them.
        One of unknown origin has an unknown size, and is aligned as by `cudaMalloc`.
        """
        allocation = argument.allocation if argument.offset is not None else None
        for own, pointer in self.pointers.items():
            is_related = allocation and pointer.allocation == allocation and pointer.offset is not None
            if (
                is_related
                and self._ptx
                and any(is_compared(self._ptx, each) for each in (index, self.argument_of[own]))
            ):
                return own.start + (argument.offset or 0)
        region = self.memory.allocate(argument.name, allocation.bytes if allocation else None)
        self.argument_of[region], self.pointers[region] = index, argument
        if allocation:
            region.alias_of = next(
                own
                for own, pointer in self.pointers.items()
                if own.size == region.size and pointer.allocation == allocation and pointer.offset is not None
            )
        return region.start + (argument.offset or 0)

    def _iter_guessed_members(
        self, argument: Argument, index: int, known: Collection[int]
    ) -> Iterator[tuple[int, tuple[int, int]]]:
        """The PTX shows which of a struct's members are pointers and which are integers."""
        function, seen = self._ptx, set(known)
        if function is None:
            return
        for operation in function.operations:
            opcode, place = operation.opcode, operation.sources[0] if operation.sources else None
            if not isinstance(place, Address) or place.base != Parameter(index) or not is_integer(opcode.type):
                continue
            size = opcode.bits // 8
            for offset, register in zip(range(place.offset, 1 << 16, size), operation.results, strict=False):
                if offset in seen:
                    continue
                seen.add(offset)
                if register and size == 8 and is_address(function, register):
                    member = Argument(f"{argument.name}+{offset}", size, "pointer", None, "source")
                    yield offset, (size, self._pointer(member, index))
                elif self._picks_members and size >= 4:
                    self.picked_members += [] if argument.name in self.picked_members else [argument.name]
                    yield offset, (size, USUAL_SIZE)


@derived
def _sliced(session: Session, function: SassFunction, *, knows_data: bool) -> Slice:
    return slice_for_costs(function_of(function), knows_data=knows_data)


def _to_bytes(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")


def _float_bits(value: float, size: int) -> int | None:
    try:
        return int.from_bytes(struct.pack(_FLOAT_FORMATS[size], value), "little") if size in _FLOAT_FORMATS else None
    except OverflowError:
        return None
