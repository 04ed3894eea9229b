"""Reads what the host passes to a kernel."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.host.execution.events import Narrowing
from inspector.analysis.host.execution.excerpts import Excerpts
from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.memory import POINTER, Cell, child, member
from inspector.analysis.host.execution.values import Aggregate, Pointer, Value
from inspector.analysis.launch.parameters import KernelParameter
from inspector.formats.gimple import Field
from inspector.formats.scalars import DOUBLE, FLOAT, INT, LONG, SIZE, UNSIGNED, Scalar, scalar_named
from inspector.ir.expr import Expr, Op
from inspector.lift.host.statements import HostFunction, HostRegister
from inspector.model.quantity import Quantity
from inspector.model.source import PassedValue

_WIDE_SCALARS = (SIZE, LONG, INT, UNSIGNED, FLOAT, DOUBLE, Scalar("short", 16), Scalar("unsigned short", 16, False))


def field_at(call: ExternalCall, address: Value, *names: str) -> Pointer:
    pointer = call.frame.values.as_pointer(address)
    for name in names:
        pointer = call.frame.memory.step_into(pointer, member(name))
    return pointer


def stored_argument(excerpts: Excerpts, call: ExternalCall, parameter: KernelParameter, address: Value) -> PassedValue:
    """The argument that is stored at an address."""
    if not parameter.members:
        cell = POINTER if parameter.kind == "pointer" else parameter.scalar and Cell(parameter.scalar.type)
        value = cell and call.frame.load(call.state, address, cell, is_element=False)
        return passed_argument(excerpts, call, parameter, value) if value else PassedValue()
    members = []
    for each in parameter.members:
        pointer = call.frame.values.as_pointer(address)
        for step in each.path:
            pointer = (
                _member(call, pointer, step)
                if isinstance(step, str)
                else replace(pointer, element=(*pointer.element, step))
            )
        members.append(stored_argument(excerpts, call, each, pointer))
    return PassedValue(members=tuple(members))


def _member(call: ExternalCall, struct: Pointer, name: str) -> Pointer:
    """gcc puts two underscores before the name of a lambda's capture."""
    contents = child(call.frame.memory.array_at(call.state, struct), struct.position or 0)
    fields = contents.parts if isinstance(contents, Aggregate) else {}
    is_capture = any(isinstance(field, Field) and field.name == f"__{name}" for field in fields)
    return field_at(call, struct, f"__{name}" if is_capture else name)


def passed_argument(excerpts: Excerpts, call: ExternalCall, parameter: KernelParameter, value: Value) -> PassedValue:
    (value, _), *others = call.frame.values.alternatives(value, call.state.guard)
    if others:
        return PassedValue()
    if parameter.kind != "pointer" and not isinstance(value, Pointer):
        # An enumeration has no scalar type until the PTX is consulted.
        number = call.frame.values.number(value, parameter.scalar.type) if parameter.scalar else value
        return PassedValue(Quantity(number) if isinstance(number, Expr) else None)
    if not isinstance(value, Pointer):
        return PassedValue(Quantity(value) if value is call.frame.values.null else None)
    size = None if value.path else value.object.size
    offset = None if value.path or any(value.element) else Quantity(value.offset)
    allocation = excerpts.allocation(value.object)
    is_valid = Quantity(value.is_valid) if allocation and value.is_valid else None
    is_unwritten = value.object.kind == "device" and not value.object.may_be_written
    return PassedValue(is_valid, allocation, Quantity(size) if size else None, offset, is_unwritten=is_unwritten)


def iter_narrowings(call: ExternalCall) -> Iterator[tuple[int, Narrowing]]:
    """gcc may narrow the operands of an argument's arithmetic, so the conversion need not be the last operation."""
    frame = call.frame
    for index, operand in enumerate(call.site.call.arguments):
        register = operand.attribute if isinstance(operand, Expr) else None
        if isinstance(register, HostRegister) and (source := _narrowed_from(frame.function, register)):
            written = scalar_named(source.type_name.replace("long unsigned int", "size_t"))
            scalar = written or next(each for each in _WIDE_SCALARS if each.type is source.type)
            yield index, Narrowing(frame.values.number(frame.registers[source], source.type), scalar)


def _narrowed_from(function: HostFunction, register: HostRegister) -> HostRegister | None:
    """The wider value that a temporary is converted from."""
    definition = None if register.variable else function.definitions.get(register)
    if definition is None or not isinstance(value := definition.value, Expr):
        return None
    sources = [node.attribute for node in value.walk() if isinstance(node.attribute, HostRegister)]
    if value.op in (Op.RESIZE, Op.CONVERT) and sources[0].is_typed and not sources[0].is_pointer:
        source, target = sources[0].type, register.type
        is_narrower = (
            source.bits > max(target.bits, 8 * (target.bits == 1))
            if source.is_float == target.is_float
            else source.is_float
        )
        # gcc widens a `char` or a `short` again to pass it.
        return sources[0] if is_narrower else _narrowed_from(function, sources[0]) if source.bits < 32 else None
    return next(filter(None, (_narrowed_from(function, source) for source in sources)), None)
