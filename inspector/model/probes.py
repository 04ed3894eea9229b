"""What the compiles that are made on request give: debugging information, and the host's assembly."""

from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.model.source import Location

TypeKind = Literal["number", "enum", "struct", "union", "array", "pointer", "reference", "alias", "qualifier", "other"]

PROBE_KERNEL = "__cuinspect_probe_"  # and its number. Its parameter points to `{char align[alignof(T)]; T *pointer;}`


class DebugMember(Record):
    name: str
    type: int
    offset: int | None  # None for a virtual base
    bits: tuple[int, int] | None = None  # a bit-field's first bit, from the start of the class, and its width
    is_base: bool = False


class DebugType(Record):
    kind: TypeKind
    name: str = ""
    size: int | None = None
    at: Location | None = None
    target: int | None = None  # what it points to, holds or stands for; None for void
    extents: tuple[int | None, ...] = ()
    members: tuple[DebugMember, ...] = ()


class DebugVariable(Record):
    name: str
    type: int
    at: Location | None


class DebugFunction(Record):
    name: str
    symbol: str
    parameters: tuple[DebugVariable, ...]
    variables: tuple[DebugVariable, ...]


class DebugInfo(Record):
    """Some functions of one compile, and every type that they lead to."""

    functions: tuple[DebugFunction, ...]
    types: dict[int, DebugType]


class DebugBuild(Record):
    """A side is missing if its compile failed."""

    host: DebugInfo | None = None
    devices: tuple[tuple[Arch, DebugInfo], ...] = ()
    failure: str = ""


class AssemblyRow(Record):
    text: str
    at: Location | None = None
    string: str | None = None  # the literal that it names


class HostFunction(Record):
    symbol: str
    file: str  # that defines it
    rows: tuple[AssemblyRow, ...]


class HostAssembly(Record):
    functions: tuple[HostFunction, ...] = ()
    compiler: str = ""  # as it names itself
    optimisation: str = ""  # its last `-O` flag
    failure: str = ""
