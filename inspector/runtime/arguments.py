"""The values of a launch's arguments, decoded from their bytes."""

import re
import struct

from inspector.model.program import Param
from inspector.model.run import ArgumentValue
from inspector.runtime.memory import DeviceMemory

_FLOATS = {"float": "f", "double": "d", "__half": "e"}
_INTEGER = re.compile(r"(?:(?:un)?signed|long|short|int|char|bool|\s)+")


def decode_argument(param: Param, data: bytes, memory: DeviceMemory) -> ArgumentValue:
    """`param.type` must come from the mangled name, in which typedefs are resolved."""
    kind, number = param.type or "", int.from_bytes(data, "little")
    allocation = memory.find(number) if len(data) == 8 else None
    if allocation:
        return ArgumentValue(param.name, param.type, data, number, allocation.buffer, number - allocation.address)
    value: int | float | None = None
    if kind in _FLOATS:
        (value,) = struct.unpack(_FLOATS[kind], data)
    elif _INTEGER.fullmatch(kind):
        value = int.from_bytes(data, "little", signed=not kind.startswith("unsigned"))
    elif kind.endswith("*"):
        value = number
    return ArgumentValue(param.name, param.type, data, value)
