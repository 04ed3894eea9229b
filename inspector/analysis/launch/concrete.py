"""Launches with every size and argument filled in, ready to simulate.

Each value comes from the source if that settles it, else from the user's assumptions, else it is picked.
"""

from collections.abc import Mapping
from math import prod
from typing import Literal

from msgspec.structs import replace

from inspector.analysis.device.occupancy import MAX_BLOCK
from inspector.analysis.launch.invocations import (
    absent_invocation,
    with_arguments,
    with_assumptions,
    with_shared,
    with_sizes,
    with_values,
)
from inspector.analysis.launch.limits import check_shape, runnable
from inspector.analysis.launch.parameters import KernelParameter, Kind, kernel_parameters
from inspector.analysis.launch.picks import USUAL_SIZE, Picks
from inspector.ir.function import Function
from inspector.model.assumptions import Sizes
from inspector.model.formula import Formula, Premise
from inspector.model.program import Inspection, Kernel
from inspector.model.record import Record
from inspector.model.source import Allocation, Invocation, Launch, Location
from inspector.source.arithmetic import convert
from inspector.source.formulas import number_of

Origin = Literal["source", "user", "picked"]

_SMALLER_SIZES = (256, 32, 16, 8)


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
    inspection: Inspection,
    kernel: Kernel,
    code: Function | None,
    size: int = USUAL_SIZE,
    values: Mapping[str, int] | None = None,
) -> list[ConcreteLaunch]:
    """One for each way in which the kernel is launched and may be accepted, or a made-up one if there is none.

    `code` is the kernel's PTX, which guides the picks. `size` is what an open count or length is taken to be,
    unless `values` has its name.
    """
    picks, parameters = Picks(kernel, code, size, values), kernel_parameters(kernel, code)
    written = [
        (launch, invocation)
        for launch in inspection.launches
        if (launch.is_resolved or launch.kind == "indirect") and kernel.symbol in launch.symbols
        for invocation in launch.invocations
        if kernel.symbol in invocation.symbols
    ]
    if not (found := [(site, each) for site, each in written if not each.is_refused]):
        absent = with_assumptions(absent_invocation(kernel.symbol), runnable(inspection.assumptions), kernel)
        made_up = _concrete(kernel, None, _with_picks(absent, parameters, picks), parameters)
        return [replace(made_up, refused=written[0][0].at if written else None)]
    launches = [_concrete(kernel, site, _with_picks(each, parameters, picks), parameters) for site, each in found]
    return list({(id(launch.site), replace(launch, site=None, calls=())): launch for launch in launches}.values())


def _with_picks(invocation: Invocation, parameters: list[KernelParameter], picks: Picks) -> Invocation:
    """A variable is picked once, so that the grid fits the arguments as the source makes it."""
    invocation = _with_picked_block(invocation, picks)
    numbers = [f for f, p in zip(invocation.arguments, parameters, strict=False) if p.kind == "integer"]
    computed = [size for size in (*invocation.grid, invocation.shared) if not size.plain.is_open_name]
    filled = with_values(invocation, picks.variables([*numbers, *computed]))
    if check_shape(filled.geometry):
        filled = replace(filled, grid=invocation.grid)
    given = {
        index: number for index, p in enumerate(parameters) if (number := p.scalar and picks.number(p.name, p.scalar))
    }
    filled = with_sizes(filled, "grid", picks.grid(_sizes(filled.block)), is_picked=True)
    return with_shared(with_arguments(filled, given, len(parameters)), 0, is_picked=True)


def _with_picked_block(invocation: Invocation, picks: Picks) -> Invocation:
    """A block that is computed, as `n / 4` is, gets the first value of its variables that lets it launch."""
    computed = [size for size in invocation.block if not size.plain.is_open_name or size.plain.likely]
    for size in (picks.size, *_SMALLER_SIZES) if any(size.value is None for size in computed) else ():
        tried = with_values(invocation, picks.variables(computed, size))
        tried = with_sizes(tried, "block", picks.block(), is_picked=True)
        if 0 < (tried.geometry.threads or 0) <= picks.most_threads and _sizes(tried.block)[2] <= MAX_BLOCK[2]:
            return tried
    return with_sizes(invocation, "block", picks.block(), is_picked=True)


def _concrete(
    kernel: Kernel, site: Launch | None, invocation: Invocation, parameters: list[KernelParameter]
) -> ConcreteLaunch:
    grid, block, shared = invocation.grid, invocation.block, invocation.shared
    formulas, allocations = dict(enumerate(invocation.arguments)), dict(enumerate(invocation.allocations))
    offsets = dict(enumerate(invocation.offsets))
    return ConcreteLaunch(
        kernel.symbol,
        site,
        _sizes(grid),
        _sizes(block),
        shared.integer or 0,
        tuple(
            _argument(each, formulas.get(n), allocations.get(n), offsets.get(n)) for n, each in enumerate(parameters)
        ),
        _origin(*grid),
        _origin(*block),
        _origin(shared),
        _premises(*grid),
        _premises(*block),
        _premises(shared) if site or shared.value else (),
        invocation.calls,
    )


def _argument(
    parameter: KernelParameter, formula: Formula | None, allocation: Allocation | None, offset: int | None
) -> Argument:
    name, size, kind, scalar = parameter.name, parameter.size, parameter.kind, parameter.scalar
    if kind == "pointer":
        return Argument(name, size, kind, None, "source", allocation=allocation, offset=offset)
    if scalar is None:
        return Argument(name, size, kind, None, "source")
    if formula is None or formula.value is None:
        return Argument(name, size, kind, None, "picked")
    return Argument(name, size, kind, convert(number_of(formula), scalar).value, _origin(formula), _premises(formula))


def _sizes(formulas: tuple[Formula, ...]) -> Sizes:
    x, y, z = (formula.integer or 0 for formula in formulas)
    return x, y, z


def _origin(*formulas: Formula) -> Origin:
    premises = [premise for formula in formulas for premise in formula.assumed]
    return "picked" if any(premise.is_picked for premise in premises) else "user" if premises else "source"


def _premises(*formulas: Formula) -> tuple[Premise, ...]:
    return tuple(dict.fromkeys(premise for formula in formulas for premise in formula.assumed))
