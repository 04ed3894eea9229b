"""What a kernel takes: each parameter, or each member of one that is a struct, with what its use shows of its kind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from inspector.analysis.launch.parameters import kernel_parameters
from inspector.diff.prove.program import Program
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Parameter, Register, iter_registers
from inspector.model.program import Kernel

Kind = Literal["pointer", "float", "flag", "signed", "unsigned"]
_KINDS: tuple[Kind, ...] = ("pointer", "float", "flag", "signed")  # the most telling first


class Argument(NamedTuple):
    parameter: int
    offset: int
    size: int
    kind: Kind
    name: str = ""
    pointee: str | None = None  # as the symbol has it, with any `const`


def kernel_arguments(kernel: Kernel, programs: Sequence[Program]) -> list[Argument]:
    """As the new side names them. The two sides may read a struct in other pieces."""
    read = {member for program in programs for member in _iter_members(program.ir)}
    declared = programs[1].function.parameters
    members: defaultdict[int, list[Argument]] = defaultdict(list)
    for member in sorted(read, key=lambda m: (m.kind != "pointer", m.size, _KINDS.index(m.kind), m.offset)):
        taken = members[member.parameter]
        if not any(m.offset < member.offset + member.size and member.offset < m.offset + m.size for m in taken):
            taken.append(member)
    types = parse_name(kernel.symbol).parameters or ()
    arguments = []
    for index, parameter in enumerate(kernel_parameters(kernel)):
        written = types[index] if len(types) == len(kernel.params) else kernel.params[index].type
        name = kernel.params[index].name or declared[index].name.removeprefix(f"{kernel.symbol}_")
        whole = Argument(index, 0, parameter.size, "pointer", name)
        if parameter.kind == "pointer":
            arguments.append(whole._replace(pointee=written and written.rpartition("*")[0].strip()))
        elif scalar := parameter.scalar:
            integer: Kind = "flag" if written == "bool" else "signed" if scalar.is_signed else "unsigned"
            arguments.append(whole._replace(kind="float" if scalar.is_float else integer))
        else:
            for member in sorted(members[index]):
                part = "" if member.size == parameter.size else f"+{member.offset}"
                arguments.append(member._replace(name=name + part))
    return arguments


def parameter_place(operation: Operation) -> tuple[int, int] | None:
    """The index and the offset that a load of a parameter names."""
    address = operation.sources[0] if operation.opcode.base == "ld" and operation.sources else None
    if isinstance(address, Address) and isinstance(address.base, Parameter):
        return address.base.index, address.offset
    return None


def _iter_members(function: Function) -> Iterator[Argument]:
    pointers, floats = _pointers(function.operations), _floats(function.operations)
    for operation in function.operations:
        size = operation.opcode.bits // 8
        if size and (place := parameter_place(operation)):
            for index, register in enumerate(operation.results):
                kind: Kind = "flag" if size == 1 else "signed"  # a `bool` must be 0 or 1
                if size == 8 and register in pointers:
                    kind = "pointer"
                elif size > 1 and (register in floats or operation.opcode.type[0] == "f"):
                    kind = "float"
                yield Argument(place[0], place[1] + index * size, size, kind)


def _pointers(operations: Sequence[Operation]) -> set[Register]:
    """The registers from which addresses are made. What is added to a converted pointer is an offset."""
    origins = _origins(operations, ("mov", "selp", "add"))
    users: defaultdict[Register, list[Register]] = defaultdict(list)
    for result, sources in origins.items():
        for source in sources:
            users[source].append(result)
    conversions = [operation for operation in operations if operation.opcode.base == "cvta"]
    converted = set(reachable((r for o in conversions for r in o.results if r), users.__getitem__))
    bases = (r for o in operations for s in o.sources if isinstance(s, Address) for r in iter_registers(s))
    seeds = [*(r for o in conversions for r in o.uses), *(base for base in bases if base not in converted)]
    return set(reachable(seeds, origins.__getitem__))


def _floats(operations: Sequence[Operation]) -> set[Register]:
    calculations = (o for o in operations if o.role == "pure" and o.opcode.type.startswith(("f", "bf")))
    seeds = (register for operation in calculations for register in operation.uses)
    return set(reachable(seeds, _origins(operations, ("mov", "selp")).__getitem__))


def _origins(operations: Sequence[Operation], bases: tuple[str, ...]) -> defaultdict[Register, list[Register]]:
    origins: defaultdict[Register, list[Register]] = defaultdict(list)
    for operation in operations:
        if operation.opcode.base in bases and len(operation.results) == 1 and (result := operation.results[0]):
            origins[result] += (register for register in operation.uses if register.width == result.width)
    return origins
