"""A launch's sizes and arguments as formulas, in one context, and with values put in for what is open."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.launch.callers import Context
from inspector.analysis.launch.parameters import kernel_parameters
from inspector.formats.scalars import SIZE, UNSIGNED
from inspector.model.assumptions import Assumptions, Sizes, sizes_text
from inspector.model.formula import Formula, Premise
from inspector.model.program import Kernel
from inspector.model.source import Allocation, Invocation, Launch
from inspector.source.arithmetic import Number, convert, formula_of
from inspector.source.calls import arguments_of
from inspector.source.formulas import assumed_value, literal, substitute
from inspector.source.tree import Node

_TAKE_A_CONFIGURATION = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")
_OPEN = Formula("unknown", UNSIGNED.name)


class Configuration(NamedTuple):
    """As written."""

    grid: str
    block: str
    shared: str = "0"


def configuration_of(launch: Launch) -> Configuration | None:
    if launch.kind != "api":
        return Configuration(*launch.configuration[:3]) if len(launch.configuration) >= 2 else None
    if launch.callee not in _TAKE_A_CONFIGURATION or len(launch.arguments) < 3:
        return None
    _kernel, grid, block, *rest = launch.arguments
    return Configuration(grid, block, *rest[1:2])  # the kernel's arguments come before the shared memory


def read_invocation(
    launch: Launch, texts: Configuration, site: Node, context: Context, symbols: tuple[str, ...]
) -> Invocation:
    constants = context.constants
    shared = constants.read(texts.shared, site)
    shared = convert(shared, SIZE) if isinstance(shared, Number) else Number(SIZE)
    is_listed = launch.kind != "api" and not any(argument.endswith("...") for argument in launch.arguments)
    nodes = arguments_of(site) if is_listed else ()
    values = [constants.read(text, site) for text in launch.arguments[: len(nodes)]]
    return Invocation(
        symbols,
        tuple(map(formula_of, constants.dim3(texts.grid, site))),
        tuple(map(formula_of, constants.dim3(texts.block, site))),
        formula_of(shared if (shared.value or 0) < 1 << 32 else Number(SIZE)),  # the driver takes 32 bits of it
        tuple(formula_of(value) if isinstance(value, Number) else _OPEN for value in values),
        calls=tuple(constants.scopes.syntax.locate(call.start_byte) for call in context.calls),
    )


def with_allocations(invocation: Invocation, site: Node, context: Context) -> Invocation:
    """Only a launch whose block is known is held against them."""
    origins = [context.origins.of(node, context.calls) for node in arguments_of(site)] if invocation.arguments else []
    invocation = replace(invocation, offsets=tuple(origin.offset if origin else None for origin in origins))
    if not origins or not invocation.geometry.threads:
        return invocation
    found = (
        Allocation(o.at, o.bytes, o.size_text)
        if o and o.bytes and o.offset is not None and o.memory != "pageable"
        else None
        for o in origins
    )
    return replace(invocation, allocations=tuple(found))


def absent_invocation(symbol: str) -> Invocation:
    """For a kernel that the input does not launch."""
    return Invocation((symbol,), (_OPEN,) * 3, (_OPEN,) * 3, _OPEN)


def with_assumptions(invocation: Invocation, assumptions: Assumptions, kernel: Kernel | None) -> Invocation:
    """The host's variables have their assumed values already. This adds what is said of the launch itself."""
    values = dict(assumptions.values)
    parameters = kernel_parameters(kernel) if kernel and values else []
    given = {i: assumed_value(p.name, values[p.name]) for i, p in enumerate(parameters) if p.name in values}
    invocation = with_arguments(invocation, given, len(parameters))
    invocation = with_sizes(invocation, "block", assumptions.block)
    invocation = with_sizes(invocation, "grid", assumptions.grid)
    return with_shared(invocation, assumptions.shared_bytes)


def with_values(invocation: Invocation, values: Mapping[str, Number]) -> Invocation:
    def each(formulas: Sequence[Formula]) -> tuple[Formula, ...]:
        return tuple(substitute(formula, values) for formula in formulas)

    grid, block, arguments = each(invocation.grid), each(invocation.block), each(invocation.arguments)
    return replace(
        invocation, grid=grid, block=block, shared=substitute(invocation.shared, values), arguments=arguments
    )


def with_arguments(invocation: Invocation, given: Mapping[int, Number], count: int) -> Invocation:
    """`count` is that of the kernel's parameters, which a launch through the runtime's API does not list."""
    if not given:
        return invocation
    listed = (*invocation.arguments, *[_OPEN] * count)[:count]
    invocation = with_values(replace(invocation, arguments=listed), dict(_iter_solved(listed, given)))
    return replace(invocation, arguments=_filled(invocation.arguments, given))


def with_sizes(invocation: Invocation, part: str, sizes: Sizes | None, *, is_picked: bool = False) -> Invocation:
    """`part` is "grid" or "block"."""
    formulas: tuple[Formula, ...] = getattr(invocation, part)
    if sizes is None or all(formula.value is not None for formula in formulas):
        return invocation
    shown = sizes_text([formula.integer or size for formula, size in zip(formulas, sizes, strict=True)])
    premise = Premise(f"--{part}", f"{part} = {shown}", is_picked)
    given = {axis: literal(size, premise) for axis, size in enumerate(sizes)}
    invocation = with_values(invocation, dict(_iter_solved(formulas, given)))
    return replace(invocation, **{part: _filled(getattr(invocation, part), given)})


def with_shared(invocation: Invocation, size: int | None, *, is_picked: bool = False) -> Invocation:
    if size is None or invocation.shared.value is not None:
        return invocation
    premise = Premise(
        "--shared", f"dynamic shared memory = {size:,} bytes" if size else "no dynamic shared memory", is_picked
    )
    return replace(invocation, shared=formula_of(literal(size, premise)))


def _iter_solved(formulas: Sequence[Formula], given: Mapping[int, Number]) -> Iterator[tuple[str, Number]]:
    """Where a formula is only a variable, the value given for it holds wherever else that variable stands."""
    for index, number in given.items():
        if (variable := formulas[index].plain).is_open_name:
            yield variable.text, number


def _filled(formulas: Sequence[Formula], given: Mapping[int, Number]) -> tuple[Formula, ...]:
    return tuple(formula_of(given[i]) if f.value is None and i in given else f for i, f in enumerate(formulas))
