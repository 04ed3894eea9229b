"""Launches with every size and argument filled in, for the evaluator to follow.

Each value comes from the source if that settles it, else from the user's assumptions, else it is picked.
"""

from math import prod
from typing import Literal

from inspector.analysis.launch.parameters import KernelParameter, Kind, kernel_parameters
from inspector.analysis.launch.picks import USUAL_SIZE, Picks
from inspector.cxx.arithmetic import DOUBLE, LONG, Number, convert
from inspector.ir.function import Function
from inspector.model.assumptions import Sizes
from inspector.model.program import Inspection, Kernel
from inspector.model.record import Record
from inspector.model.source import Launch

Origin = Literal["source", "user", "picked"]


class Argument(Record):
    name: str
    size: int  # in bytes
    kind: Kind
    value: int | float | None  # None for a pointer or a structure, and for a float that is open
    origin: Origin
    assumed: tuple[str, ...] = ()  # sentences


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
    grid_assumed: tuple[str, ...] = ()  # sentences
    block_assumed: tuple[str, ...] = ()
    shared_assumed: tuple[str, ...] = ()

    @property
    def threads(self) -> int:
        """In one block."""
        return prod(self.block)

    @property
    def assumed(self) -> tuple[str, ...]:
        """Empty if the source settles everything."""
        of_arguments = (sentence for argument in self.arguments for sentence in argument.assumed)
        return tuple(dict.fromkeys((*self.block_assumed, *self.grid_assumed, *self.shared_assumed, *of_arguments)))


def concrete_launches(
    inspection: Inspection, kernel: Kernel, code: Function | None, size: int = USUAL_SIZE
) -> list[ConcreteLaunch]:
    """One for each launch of the kernel that may be accepted, or a made-up one if there is none.

    `code` is the kernel's PTX, which guides the picks. `size` is what an open count or length is taken to be.
    """
    picks = Picks(kernel, code, size)
    sites: list[Launch | None] = [
        launch
        for launch in inspection.launches
        if kernel.symbol in launch.symbols and launch.is_resolved and launch.has_code and launch.verdict != "fails"
    ]
    parameters = kernel_parameters(kernel, code)
    return [_fill(inspection, site, parameters, picks) for site in sites or [None]]


def _fill(
    inspection: Inspection, site: Launch | None, parameters: list[KernelParameter], picks: Picks
) -> ConcreteLaunch:
    assumptions, geometry = inspection.assumptions, site and site.geometry
    block, block_origin = _sizes(geometry.block if geometry else (), assumptions.block, picks.block())
    grid, grid_origin = _sizes(geometry.grid if geometry else (), assumptions.grid, picks.grid(block))
    shared, shared_origin = _first(geometry.shared_bytes if geometry else None, assumptions.shared_bytes, 0)
    given = site.argument_values if site and len(site.argument_values) == len(parameters) else [None] * len(parameters)
    values = dict(assumptions.values)
    arguments = (_argument(p, value, values.get(p.name), picks) for p, value in zip(parameters, given, strict=True))
    return ConcreteLaunch(
        picks.kernel.symbol,
        site,
        grid,
        block,
        shared,
        tuple(arguments),
        grid_origin,
        block_origin,
        shared_origin,
        _said(f"a grid of {sizes_text(grid)}", grid_origin),
        _said(f"blocks of {sizes_text(block)}", block_origin),
        _said(f"{shared:,} bytes of dynamic shared memory", shared_origin) if shared else (),
    )


def _first(settled: int | None, assumed: int | None, picked: int) -> tuple[int, Origin]:
    return (settled, "source") if settled is not None else (picked, "picked") if assumed is None else (assumed, "user")


def _sizes(settled: tuple[int | None, ...], assumed: Sizes | None, picked: Sizes) -> tuple[Sizes, Origin]:
    chosen = assumed or picked
    x, y, z = (size or other for size, other in zip(settled or chosen, chosen, strict=True))
    return (x, y, z), "source" if settled and all(settled) else "user" if assumed else "picked"


def _argument(parameter: KernelParameter, settled: float | None, assumed: float | None, picks: Picks) -> Argument:
    name, size, kind, scalar = parameter.name, parameter.size, parameter.kind, parameter.scalar
    if scalar is None:
        return Argument(name, size, kind, None, "source")
    origin: Origin = "source" if settled is not None else "picked" if assumed is None else "user"
    value = {"source": settled, "user": assumed, "picked": picks.number(name, scalar)}[origin]
    value = convert(Number(DOUBLE if isinstance(value, float) else LONG, value), scalar).value
    return Argument(name, size, kind, value, origin, () if value is None else _said(f"`{name}` = {value:,}", origin))


def _said(what: str, origin: Origin) -> tuple[str, ...]:
    return {"source": (), "user": (f"You assumed {what}.",), "picked": (f"cuinspect picked {what}.",)}[origin]


def sizes_text(sizes: Sizes) -> str:
    shown = sizes[: 3 if sizes[2] > 1 else 2 if sizes[1] > 1 else 1]
    return " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in shown)
