"""Substitutes values for what an invocation leaves unknown: those that the user gives, and those that are picked."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.launch.parameters import KernelParameter, kernel_parameters
from inspector.ir.expr import Expr, Op, constant, float_constant, symbol, symbols
from inspector.ir.simplify import Simplifier
from inspector.ir.types import Type, integer_type
from inspector.model.assumptions import Assumptions, Premise, Sizes, sizes_text
from inspector.model.program import Kernel
from inspector.model.quantity import Input, Quantity
from inspector.model.source import Invocation, PassedValue


class Assumed(NamedTuple):
    value: int | float
    premise: Premise

    @classmethod
    def named(cls, name: str, value: float, *, is_picked: bool = False) -> "Assumed":
        return cls(value, Premise(name, f"`{name}` = {value:,}", is_picked))

    def as_quantity(self, of_type: Type) -> Quantity:
        return Quantity(typed_constant(self.value, of_type), (self.premise,))


Bindings = Mapping[Expr, Assumed]

_SERIALS = count(-1, -1)  # of the inputs that no execution made


def typed_constant(value: float, of_type: Type) -> Expr:
    if of_type.is_float:
        return float_constant(value, of_type)
    return constant(int(bool(value) if of_type is Type.U1 else value), of_type.bits)


def normal_name(name: str) -> str:
    return name.replace(" ", "").replace("->", ".")


def input_of(expression: Expr) -> Expr | None:
    """The input that an expression merely converts to another integer type."""
    while expression.op is Op.RESIZE:
        (expression,) = expression.operands
    return expression if expression.op is Op.SYMBOL else None


def iter_inputs(quantities: Iterable[Quantity]) -> Iterator[tuple[Expr, Input]]:
    for quantity in quantities:
        yield from (
            (leaf, leaf.attribute) for leaf in symbols(quantity.expression) if isinstance(leaf.attribute, Input)
        )


def unknown_size(bits: int = 32) -> Quantity:
    return Quantity(symbol(Input(next(_SERIALS), []), integer_type(bits)))


def absent_invocation(kernel_symbol: str) -> Invocation:
    """For a kernel that the input does not launch."""
    grid, block = (tuple(unknown_size() for _ in "xyz") for _ in range(2))
    return Invocation((kernel_symbol,), grid, block, unknown_size(64))


def iter_passed(arguments: Iterable[PassedValue]) -> Iterator[PassedValue]:
    """Yields a struct's members in place of the struct."""
    for argument in arguments:
        yield from argument.members or (argument,)


def iter_quantities(invocation: Invocation) -> Iterator[Quantity]:
    yield from (*invocation.block, *invocation.grid, invocation.shared)
    for passed in iter_passed(invocation.arguments):
        yield from filter(None, (passed.number, passed.allocation_size, passed.offset))
    yield from invocation.guard


def map_quantities(invocation: Invocation, change: Callable[[Quantity], Quantity]) -> Invocation:
    def changed(passed: PassedValue) -> PassedValue:
        number, size, offset = (
            each and change(each) for each in (passed.number, passed.allocation_size, passed.offset)
        )
        return replace(
            passed, number=number, allocation_size=size, offset=offset, members=tuple(map(changed, passed.members))
        )

    return replace(
        invocation,
        grid=tuple(map(change, invocation.grid)),
        block=tuple(map(change, invocation.block)),
        shared=change(invocation.shared),
        arguments=tuple(map(changed, invocation.arguments)),
        guard=tuple(map(change, invocation.guard)),
    )


def rewritten(expression: Expr, replacement: Callable[[Expr], Expr | None], simplifier: Simplifier) -> Expr:
    """Replaces subexpressions, which need not be leaves, and simplifies the result.

    `replacement` is not asked about the side of a selection that its condition rules out.
    """
    done: dict[int, Expr] = {}

    def needed(node: Expr) -> tuple[Expr, ...]:
        if node.op is not Op.SELECT:
            return node.operands
        condition, if_true, if_false = node.operands
        if id(condition) not in done:
            return (condition,)
        holds = done[id(condition)].value
        return node.operands if holds is None else (if_true if holds else if_false,)

    pending = [expression]
    while pending:
        node = pending.pop()
        if id(node) in done:
            continue
        if (new := replacement(node)) is not None:
            done[id(node)] = simplifier.simplify(new)
        elif missing := [operand for operand in needed(node) if id(operand) not in done]:
            pending += (node, *missing)
        else:
            done[id(node)] = simplifier.apply(node, tuple(done.get(id(operand), operand) for operand in node.operands))
    return done[id(expression)]


def substituted(quantity: Quantity, lookup: Callable[[Expr], Assumed | None], simplifier: Simplifier) -> Quantity:
    premises = list(quantity.premises)

    def replacement(node: Expr) -> Expr | None:
        if (assumed := lookup(node)) is None:
            return None
        premises.append(assumed.premise)
        return typed_constant(
            assumed.value, node.type if node.op is Op.SYMBOL and node.type else integer_type(node.bits)
        )

    if quantity.value is not None:
        return quantity
    return Quantity(rewritten(quantity.expression, replacement, simplifier), tuple(dict.fromkeys(premises)))


def with_values(invocation: Invocation, bindings: Bindings) -> Invocation:
    """`bindings` gives values to inputs."""
    if not bindings:
        return invocation
    simplifier = Simplifier()

    def lookup(node: Expr) -> Assumed | None:
        return bindings.get(node) if node.op is Op.SYMBOL else None

    return map_quantities(invocation, lambda quantity: substituted(quantity, lookup, simplifier))


def with_assumptions(invocation: Invocation, assumptions: Assumptions, kernel: Kernel | None) -> Invocation:
    """Applies what the user says of the launch itself. The host's variables have their values already."""
    values = {normal_name(name): value for name, value in assumptions.values}
    if kernel and values:
        given = {name: Assumed.named(name, value) for name, value in values.items()}
        invocation = with_arguments(invocation, kernel_parameters(kernel), lambda parameter: given.get(parameter.name))
    invocation = with_sizes(invocation, "block", assumptions.block)
    invocation = with_sizes(invocation, "grid", assumptions.grid)
    return with_shared(invocation, assumptions.shared_bytes)


def with_arguments(
    invocation: Invocation, parameters: Sequence[KernelParameter], given: Callable[[KernelParameter], Assumed | None]
) -> Invocation:
    """Fills in the unknown numbers. If one is just a variable, the variable has that value everywhere."""
    bindings: dict[Expr, Assumed] = {}

    def filled(expected: Sequence[KernelParameter], passed: Sequence[PassedValue]) -> Iterator[PassedValue]:
        for index, parameter in enumerate(expected):
            value = passed[index] if index < len(passed) else PassedValue()
            is_unknown = parameter.kind != "pointer" and (value.number is None or value.number.value is None)
            if parameter.members:
                value = PassedValue(members=tuple(filled(parameter.members, value.members)))
            elif is_unknown and (assumed := given(parameter)):
                if variable := value.number and input_of(value.number.expression):
                    bindings.setdefault(variable, assumed)
                else:
                    value = PassedValue(assumed.as_quantity(parameter.scalar.type if parameter.scalar else Type.S64))
            yield value

    return with_values(replace(invocation, arguments=tuple(filled(parameters, invocation.arguments))), bindings)


def with_sizes(invocation: Invocation, part: str, sizes: Sizes | None, *, is_picked: bool = False) -> Invocation:
    """`part` is "grid" or "block"."""
    quantities: tuple[Quantity, ...] = getattr(invocation, part)
    if sizes is None or all(quantity.value is not None for quantity in quantities):
        return invocation
    shown = sizes_text([quantity.value or size for quantity, size in zip(quantities, sizes, strict=True)])
    given = [Assumed(size, Premise(f"--{part}", f"{part} = {shown}", is_picked)) for size in sizes]
    variables = zip((input_of(quantity.expression) for quantity in quantities), given, strict=True)
    invocation = with_values(invocation, {variable: assumed for variable, assumed in variables if variable})
    pairs = zip(getattr(invocation, part), given, strict=True)
    return replace(invocation, **{part: tuple(a.as_quantity(Type.U32) if q.value is None else q for q, a in pairs)})


def with_shared(invocation: Invocation, size: int | None, *, is_picked: bool = False) -> Invocation:
    if size is None or invocation.shared.value is not None:
        return invocation
    text = f"dynamic shared memory = {size:,} bytes" if size else "no dynamic shared memory"
    return replace(invocation, shared=Assumed(size, Premise("--shared", text, is_picked)).as_quantity(Type.U64))
