"""The CUDA runtime's functions: their arguments, and whether they block the host."""

import re
from functools import cache

import msgspec

from inspector.model.record import Record
from inspector.model.source import MemoryKind
from inspector.model.timeline import Direction, EventKind
from inspector.reference import load_table


class Rule(Record):
    reason: str
    source: str
    waits: bool | None = None


class RuntimeFunction(Record):
    kind: EventKind
    arguments: str = ""
    memory: MemoryKind | None = None  # of the pointer that it returns
    direction: Direction | None = None
    rule: str | None = None

    @property
    def roles(self) -> list[str]:
        return self.arguments.split()

    def positions(self, count: int) -> dict[str, int]:
        """The index of each role among `count` arguments. A final stream stays last in every version of a function."""
        positions = {role: index for index, role in enumerate(self.roles[:count]) if role != "_"}
        return positions | {"stream": count - 1} if self.roles[-1:] == ["stream"] else positions


class DeviceProperty(Record):
    attributes: tuple[int, ...]  # its `cudaDeviceAttr`, or one for each axis
    values: tuple[int, ...] = ()  # if every GPU has the same
    typical: int = 1


@cache
def runtime_function(name: str) -> RuntimeFunction | None:
    """None for a name that is not NVIDIA's, and for a function that has nothing to do with the GPU."""
    table = load_table("runtime")
    if name in table["calls"]:
        return msgspec.convert(table["calls"][name], RuntimeFunction)
    patterns = table["patterns"]
    if re.fullmatch(patterns["silent"], name) or not re.fullmatch(rf"cuda[A-Z]\w+|{patterns['libraries']}", name):
        return None
    return RuntimeFunction("other", rule="undocumented" if re.fullmatch(patterns["prompt"], name) else "unlisted")


@cache
def device_properties() -> dict[str, DeviceProperty]:
    """By the name of the member of `cudaDeviceProp`."""
    return msgspec.convert(load_table("runtime")["device"], dict[str, DeviceProperty])


def rule_named(name: str) -> Rule:
    return msgspec.convert(load_table("runtime")["rules"][name], Rule)


def copy_rule(direction: Direction | None, host_memory: str, *, is_async: bool) -> Rule:
    by_memory = load_table("runtime")["copies"]["async" if is_async else "blocking"][direction or "unknown"]
    return rule_named(by_memory.get(host_memory, by_memory["unknown"]))


def set_rule(target: str) -> Rule:
    by_memory = load_table("runtime")["sets"]
    return rule_named(by_memory.get(target, by_memory["unknown"]))
