"""The table of runtime functions, and what each is given when the program calls it."""

import inspect
import re
import struct
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args

from msgspec import Struct

from inspector.model.assumptions import Sizes
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.model.timeline import EventKind
from inspector.runtime.context import Context, HostThread


class CType(Record):
    c_type: str  # as shim.c names it
    layout: str

    def unpack(self, data: bytes, offset: int) -> Any:
        values = struct.unpack_from(self.layout, data, offset)
        return values if len(values) > 1 else values[0]


# The types of parameters. A plain `int` is a pointer, a handle or a `size_t`.
_WORD = CType("word", "Q")
Int32 = Annotated[int, CType("int32_t", "i")]
Dim3 = Annotated[Sizes, CType("dim3", "3I")]
Extent = Annotated[Sizes, CType("extent", "3Q")]
PitchedPointer = Annotated[tuple[int, int, int, int], CType("pitched_pointer", "4Q")]

_VARIANT = re.compile(r"(?:_v\d)?(?P<per_thread>_pt[sd][sz])?$")
_Function = TypeVar("_Function", bound=Callable[..., int | None])


class Call(Struct):
    """One call in progress. The function fills in the last fields, which go on the run's timeline."""

    context: Context
    name: str
    at: Location | None
    thread: HostThread
    has_per_thread_stream: bool  # compiled with --default-stream per-thread
    waited: bool = False
    details: dict[str, Any] = {}


class Export(Record):
    function: Callable[..., int | None]
    parameters: tuple[CType, ...]
    kind: EventKind | None  # None keeps it off the timeline
    survives_faults: bool

    def invoke(self, call: Call, data: bytes) -> int:
        arguments, offset = [], 0
        for parameter in self.parameters:
            arguments.append(parameter.unpack(data, offset))
            offset += struct.calcsize(parameter.layout)
        return self.function(call, *arguments) or 0


_EXPORTS: dict[str, Export] = {}


def exports(
    *names: str, arguments: int | None = None, kind: EventKind | None = None, survives_faults: bool = False
) -> Callable[[_Function], _Function]:
    """Registers a function under these names. They take its first `arguments` parameters; the rest have defaults."""

    def register(function: _Function) -> _Function:
        annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()][1:]
        types = tuple(_WORD if each is int else get_args(each)[1] for each in annotations[:arguments])
        _EXPORTS.update(dict.fromkeys(names, Export(function, types, kind, survives_faults)))
        return function

    return register


def split_symbol(symbol: str) -> tuple[str, bool]:
    """The function's documented name, and whether this is its variant for per-thread default streams."""
    if symbol.startswith("__cudaRegisterLinkedBinary"):  # it ends in the module's id
        return "__cudaRegisterLinkedBinary", False
    variant = _VARIANT.search(symbol)
    assert variant
    return symbol[: variant.start()], bool(variant["per_thread"])


def find_export(symbol: str) -> Export | None:
    return _EXPORTS.get(split_symbol(symbol)[0])
