"""Launches with every size and argument filled in, ready to simulate.

Each value comes from the source if that settles it, else from the user's assumptions, else it is picked.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from math import prod
from typing import Literal

from msgspec.structs import replace

from inspector.analysis.device.occupancy import MAX_BLOCK
from inspector.analysis.launch.invocations import (
    absent_invocation,
    input_of,
    iter_inputs,
    iter_passed,
    with_arguments,
    with_assumptions,
    with_shared,
    with_sizes,
    with_values,
)
from inspector.analysis.launch.limits import check_shape, runnable
from inspector.analysis.launch.parameters import KernelParameter, Kind, kernel_parameters
from inspector.analysis.launch.picks import USUAL_SIZE, Picks
from inspector.ir.expr import number_of, resize
from inspector.ir.function import Function
from inspector.ir.simplify import substitute
from inspector.ir.sums import to_signed
from inspector.model.assumptions import Premise, Sizes
from inspector.model.program import Inspection, Kernel
from inspector.model.quantity import Quantity
from inspector.model.record import Record
from inspector.model.source import Allocation, Invocation, Launch, Location, PassedValue

Origin = Literal["source", "user", "picked"]

_OTHER_SIZES = (256, 32, 16, 8, 1, 65536)
_MOST_PER_SITE = 8


class Argument(Record):
    """The value of one kernel parameter, or of one member of a struct parameter."""

    name: str
    size: int  # in bytes
    kind: Kind
    value: int | float | None  # None if unknown, and for a struct. A pointer's is None, or 0 if it is null
    origin: Origin  # for a pointer, the origin of its offset and of its allocation's size
    premises: tuple[Premise, ...] = ()
    allocation: Allocation | None = None  # what a pointer points into, if that is known
    offset: int | None = None  # of a pointer, in bytes from the start of its allocation
    members: tuple[tuple[int, "Argument"], ...] = ()  # a struct's known numbers and pointers, by byte offset
    is_unwritten: bool = False  # no copy, memset or kernel can have written to its allocation before the launch

    @property
    def known_integer(self) -> int | None:
        """Not one that was picked."""
        return self.value if isinstance(self.value, int) and self.origin != "picked" else None


class ConcreteLaunch(Record):
    symbol: str
    site: Launch | None  # None where the input has no launch of this kernel
    grid: Sizes
    block: Sizes
    shared_bytes: int  # dynamic
    arguments: tuple[Argument, ...]  # one for each parameter of the entry
    grid_origin: Origin
    block_origin: Origin
    shared_origin: Origin
    grid_premises: tuple[Premise, ...] = ()
    block_premises: tuple[Premise, ...] = ()
    shared_premises: tuple[Premise, ...] = ()
    calls: tuple[Location, ...] = ()  # that lead to the site, the outermost first
    refused: Location | None = None  # the launch that a made-up one stands in for
    left_out: int = 0  # how many other ways its site runs in, which `concrete_launches` does not return

    @property
    def at(self) -> Location | None:
        return self.site.at if self.site else None

    @property
    def threads(self) -> int:
        """In one block."""
        return prod(self.block)

    @property
    def premises(self) -> tuple[Premise, ...]:
        """The values that the user gave or that were picked. Empty if the source determines everything."""
        of_arguments = (premise for argument in self.arguments for premise in argument.premises)
        return tuple(dict.fromkeys((*self.block_premises, *self.grid_premises, *self.shared_premises, *of_arguments)))

    @property
    def assumed(self) -> tuple[str, ...]:
        made_up = (
            [f"The launch at {self.refused} will fail, so an example launch is used instead."] if self.refused else []
        )
        return (*made_up, *(premise.sentence for premise in self.premises))


def concrete_launches(
    inspection: Inspection, kernel: Kernel, code: Function | None, size: int = USUAL_SIZE
) -> list[ConcreteLaunch]:
    """One for each way in which the kernel is launched and may be accepted, or a made-up one if there is none.

    `code` is the kernel's PTX, which guides the picks. `size` is what an open count or length is taken to be.
    """
    picks = Picks(kernel, code, size)
    if launches := written_launches(inspection, picks):
        return [concrete for _, concrete in launches]
    absent = with_assumptions(absent_invocation(kernel.symbol), runnable(inspection.assumptions), kernel)
    refused = next((site.at for site in inspection.launches if _invocations_of(site, kernel)), None)
    return [replace(concrete_launch(None, absent, picks), refused=refused)]


def written_launches(inspection: Inspection, picks: Picks) -> list[tuple[Invocation, ConcreteLaunch]]:
    """The distinct launches of the picks' kernel that may be accepted, each with the invocation that it comes from."""
    launches: list[tuple[Invocation, ConcreteLaunch]] = []
    for site in inspection.launches:
        accepted = [each for each in _invocations_of(site, picks.kernel) if not each.is_refused]
        chosen, left_out = _representatives(accepted)
        own = ((each, replace(concrete_launch(site, each, picks), left_out=left_out)) for each in chosen)
        launches += {replace(launch, site=None, calls=()): (each, launch) for each, launch in own}.values()
    return launches


def _invocations_of(site: Launch, kernel: Kernel) -> list[Invocation]:
    if not (site.is_resolved or site.kind == "indirect") or kernel.symbol not in site.symbols:
        return []
    return [invocation for invocation in site.invocations if kernel.symbol in invocation.symbols]


def concrete_launch(site: Launch | None, invocation: Invocation, picks: Picks) -> ConcreteLaunch:
    parameters = kernel_parameters(picks.kernel, picks.code)
    invocation = _with_picks(invocation, parameters, picks)
    grid, block, shared = invocation.grid, invocation.block, invocation.shared
    return ConcreteLaunch(
        picks.kernel.symbol,
        site,
        _sizes(grid),
        _sizes(block),
        shared.value or 0,
        tuple(map(_argument, parameters, invocation.arguments)),
        _origin(grid),
        _origin(block),
        _origin([shared]),
        _premises(grid),
        _premises(block),
        shared.premises if site or shared.value else (),
        invocation.calls,
    )


def _representatives(invocations: list[Invocation]) -> tuple[list[Invocation], int]:
    """The first and the last of each chain of calls, where a loop has its extremes, and the number of the others."""
    distinct: dict[Hashable, Invocation] = {}
    for invocation in invocations:
        distinct.setdefault(_shape(invocation), invocation)
    chains: defaultdict[tuple[Location, ...], list[Invocation]] = defaultdict(list)
    for invocation in distinct.values():
        if not (chains[invocation.calls] and _is_any_iteration(invocation)):
            chains[invocation.calls].append(invocation)
    extremes = [each for own in chains.values() for each in (own[0], *own[1:][-1:])]
    chosen = extremes[: _MOST_PER_SITE - 1] + extremes[_MOST_PER_SITE - 1 :][-1:]
    return chosen, len(distinct) - len(chosen)


def _shape(invocation: Invocation) -> Hashable:
    """Equal for launches that differ only in which allocations of the same sizes they get."""
    numbers: dict[int, int] = {}
    arguments = tuple(
        (
            replace(each, allocation=None, is_unwritten=False),
            own and (own.memory, numbers.setdefault(own.number, len(numbers))),
        )
        for each in iter_passed(invocation.arguments)
        for own in [each.allocation]
    )
    return invocation.grid, invocation.block, invocation.shared, arguments


def _is_any_iteration(invocation: Invocation) -> bool:
    return any(key.kind == "loop" for _, key in iter_inputs((*invocation.block, *_picked_from(invocation))))


def _picked_from(invocation: Invocation) -> list[Quantity]:
    """A size that is just a variable is picked as a size, and not as a number."""
    passed = (
        quantity for each in iter_passed(invocation.arguments) for quantity in (each.number, each.offset) if quantity
    )
    return [*passed, *(size for size in (*invocation.grid, invocation.shared) if _is_computed(size))]


def _is_computed(size: Quantity) -> bool:
    return not input_of(size.expression) or any(key.default for _, key in iter_inputs([size]))


def _with_picks(invocation: Invocation, parameters: list[KernelParameter], picks: Picks) -> Invocation:
    """A variable is picked once, so that the grid and the allocations fit the arguments as the source makes them."""
    invocation = _with_picked_block(invocation, picks)
    tried = _iter_picked(invocation, picks)
    usual = next(tried)
    filled = next((each for each in chain([usual], tried) if each.is_reached and not check_shape(each.geometry)), usual)
    if check_shape(filled.geometry):
        filled = replace(filled, grid=invocation.grid)
    filled = with_sizes(filled, "grid", picks.grid(_sizes(filled.block)), is_picked=True)
    filled = with_arguments(filled, parameters, lambda p: picks.number(p.name, p.scalar.type) if p.scalar else None)
    return with_shared(filled, 0, is_picked=True)


def _iter_picked(invocation: Invocation, picks: Picks) -> Iterator[Invocation]:
    """With the usual values, then with others for the variables that rule the launch out, then with others for all.

    A kernel for few rows may still need many columns to do any work.
    """
    quantities = _picked_from(invocation)
    usual = picks.variables(quantities)
    yield (filled := with_values(invocation, usual))
    failed = (condition for condition, found in zip(invocation.guard, filled.guard, strict=True) if found.value == 0)
    blamed = usual.keys() & dict(iter_inputs(failed))
    others = [picks.variables(quantities, size) for size in _OTHER_SIZES]
    if blamed:
        yield from (with_values(invocation, usual | {leaf: other[leaf] for leaf in blamed}) for other in others)
    yield from (with_values(invocation, other) for other in others)


def _with_picked_block(invocation: Invocation, picks: Picks) -> Invocation:
    """A block that is computed, as `n / 4` is, gets the first value of its variables that lets it launch."""
    computed = [size for size in invocation.block if size.value is None and _is_computed(size)]
    for size in (picks.size, *_OTHER_SIZES) if computed else ():
        tried = with_values(invocation, picks.variables(computed, size))
        tried = with_sizes(tried, "block", picks.block(), is_picked=True)
        if 0 < (tried.geometry.threads or 0) <= picks.most_threads and _sizes(tried.block)[2] <= MAX_BLOCK[2]:
            return tried
    return with_sizes(invocation, "block", picks.block(), is_picked=True)


def _argument(parameter: KernelParameter, passed: PassedValue) -> Argument:
    name, size, kind, scalar = parameter.name, parameter.size, parameter.kind, parameter.scalar
    if kind == "pointer":
        return _pointer(parameter, passed)
    if scalar is None:
        members = tuple(
            (own.offset, _argument(own, each)) for own, each in zip(parameter.members, passed.members, strict=True)
        )
        premises = tuple(dict.fromkeys(premise for _, member in members for premise in member.premises))
        return Argument(name, size, kind, None, "source", premises, members=members)
    if passed.number is None or passed.number.value is None:
        return Argument(name, size, kind, None, "picked")
    value = number_of(substitute(resize(passed.number.expression, scalar.type.bits), {}), scalar.type)
    return Argument(name, size, kind, value, _origin([passed.number]), passed.number.premises)


def _pointer(parameter: KernelParameter, passed: PassedValue) -> Argument:
    quantities = (passed.number, passed.allocation_size, passed.offset)
    known = [each for each in quantities if each and each.value is not None]
    value, allocation = 0 if passed.is_null else None, passed.allocation
    argument = Argument(parameter.name, parameter.size, "pointer", value, _origin(known), _premises(known))
    if allocation is None or (passed.number and not passed.number.value):
        return argument
    size, offset = (each and each.value for each in (passed.allocation_size, passed.offset))
    return replace(
        argument,
        allocation=replace(allocation, bytes=size, size_text=allocation.size_text or str(size or "")),
        offset=offset and to_signed(offset, 64),
        is_unwritten=passed.is_unwritten,
    )


def _sizes(quantities: tuple[Quantity, ...]) -> Sizes:
    x, y, z = (quantity.value or 0 for quantity in quantities)
    return x, y, z


def _origin(quantities: Iterable[Quantity]) -> Origin:
    premises = _premises(quantities)
    return "picked" if any(premise.is_picked for premise in premises) else "user" if premises else "source"


def _premises(quantities: Iterable[Quantity]) -> tuple[Premise, ...]:
    return tuple(dict.fromkeys(premise for quantity in quantities for premise in quantity.premises))
