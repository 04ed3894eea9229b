"""The values that a kernel takes (its parameters, and the members of struct parameters), matched between the sides."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from inspector.analysis.launch.parameters import kernel_parameters
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Parameter, Register, iter_registers
from inspector.model.program import Kernel

Kind = Literal["pointer", "float", "flag", "signed", "unsigned"]
_BY_EVIDENCE: tuple[Kind, ...] = ("pointer", "float", "flag", "signed", "unsigned")  # the most specific first
_QUALIFIERS = re.compile(r"\b(?:const|volatile|__restrict(?:__)?|restrict)\b")


class Field(NamedTuple):
    parameter: int
    offset: int
    size: int
    kind: Kind
    name: str = ""
    key: str = ""  # equal for the fields of the two sides that get the same value
    pointee: str = ""  # without qualifiers; empty if unknown
    is_restrict: bool = False


def match_fields(kernels: Sequence[Kernel], functions: Sequence[Function]) -> list[list[Field]]:
    """Each side's fields. They match by position if the signatures agree, and otherwise by name and then by kind."""
    sizes, names = ([[getattr(p, part) for p in kernel.params] for kernel in kernels] for part in ("size", "name"))
    is_reordered = names[0] != names[1] and Counter(names[0]) == Counter(names[1])
    if sizes[0] == sizes[1] and not is_reordered:
        old, new = (_fields(kernel, functions) for kernel in kernels)
        if [field[:3] for field in old] == [field[:3] for field in new]:
            return [list(map(_merged, old, new))] * 2
    old, new = (_fields(kernel, [function]) for kernel, function in zip(kernels, functions, strict=True))
    unmatched = [field for field in new if field.name not in {other.name for other in old}]
    for index, field in enumerate(old):
        if field.name not in {other.name for other in new}:
            partner = next((other for other in unmatched if other.kind == field.kind), None)
            if partner:
                unmatched.remove(partner)
                old[index] = field._replace(key=partner.key)
    return [old, new]


def _merged(old: Field, new: Field) -> Field:
    kind = min(old.kind, new.kind, key=_BY_EVIDENCE.index)
    return new._replace(kind=kind, pointee=new.pointee or old.pointee, is_restrict=old.is_restrict or new.is_restrict)


def _fields(kernel: Kernel, functions: Sequence[Function]) -> list[Field]:
    """A struct's members are inferred from how `functions` load and use them."""
    loaded = {member for function in functions for member in _iter_loaded(function)}
    members: defaultdict[int, list[Field]] = defaultdict(list)
    for member in sorted(loaded, key=lambda m: (m.kind != "pointer", m.size, _BY_EVIDENCE.index(m.kind), m.offset)):
        taken = members[member.parameter]
        if not any(m.offset < member.offset + member.size and member.offset < m.offset + m.size for m in taken):
            taken.append(member)
    demangled = parse_name(kernel.symbol).parameters or ()
    fields = []
    for index, parameter in enumerate(kernel_parameters(kernel)):
        declared, name = kernel.params[index].type or "", parameter.name
        type_name = demangled[index] if len(demangled) == len(kernel.params) else declared
        whole = Field(index, 0, parameter.size, "pointer", name, name, is_restrict="restrict" in declared.lower())
        if parameter.kind == "pointer":
            fields.append(whole._replace(pointee=" ".join(_QUALIFIERS.sub("", type_name.rpartition("*")[0]).split())))
        elif scalar := parameter.scalar:
            integer: Kind = "flag" if type_name == "bool" else "signed" if scalar.is_signed else "unsigned"
            fields.append(whole._replace(kind="float" if scalar.is_float else integer))
        else:
            for member in sorted(members[index]):
                own = name if member.size == parameter.size else f"{name}+{member.offset}"
                fields.append(member._replace(name=own, key=own))
    return fields


def _iter_loaded(function: Function) -> Iterator[Field]:
    pointers, floats = _pointer_registers(function.operations), _float_registers(function.operations)
    for operation in function.operations:
        address = operation.sources[0] if operation.opcode.base == "ld" and operation.sources else None
        size = operation.opcode.bits // 8
        if not (size and isinstance(address, Address) and isinstance(address.base, Parameter)):
            continue
        for index, register in enumerate(operation.results):
            kind: Kind = "flag" if size == 1 else "signed"  # a `bool` must be 0 or 1
            if size == 8 and register in pointers:
                kind = "pointer"
            elif size > 1 and (register in floats or operation.opcode.type[0] == "f"):
                kind = "float"
            yield Field(address.base.index, address.offset + index * size, size, kind)


def _pointer_registers(operations: Sequence[Operation]) -> set[Register]:
    """The registers that addresses are derived from. A value that is added to a converted pointer is an offset."""
    sources = _sources(operations, ("mov", "selp", "add"))
    users: defaultdict[Register, list[Register]] = defaultdict(list)
    for result, own in sources.items():
        for source in own:
            users[source].append(result)
    conversions = [operation for operation in operations if operation.opcode.base == "cvta"]
    converted = set(reachable((r for o in conversions for r in o.results if r), users.__getitem__))
    bases = (r for o in operations for s in o.sources if isinstance(s, Address) for r in iter_registers(s))
    seeds = [*(r for o in conversions for r in o.uses), *(base for base in bases if base not in converted)]
    return set(reachable(seeds, sources.__getitem__))


def _float_registers(operations: Sequence[Operation]) -> set[Register]:
    """The registers that feed floating-point arithmetic. Newer PTX declares them as untyped bits."""
    arithmetic = (o for o in operations if o.role == "pure" and o.opcode.type.startswith(("f", "bf")))
    seeds = (register for operation in arithmetic for register in operation.uses)
    return set(reachable(seeds, _sources(operations, ("mov", "selp")).__getitem__))


def _sources(operations: Sequence[Operation], bases: tuple[str, ...]) -> defaultdict[Register, list[Register]]:
    sources: defaultdict[Register, list[Register]] = defaultdict(list)
    for operation in operations:
        if operation.opcode.base in bases and len(operation.results) == 1 and (result := operation.results[0]):
            sources[result] += (register for register in operation.uses if register.width == result.width)
    return sources
