"""What a recorded call of the runtime does: its direction, the bytes that it touches, and whether the host waits."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.host.execution.events import RuntimeCall
from inspector.analysis.host.execution.values import Pointer
from inspector.analysis.host.given import GivenValues
from inspector.ir.sums import to_signed
from inspector.model.timeline import Direction
from inspector.reference.runtime import Rule, copy_rule, rule_named, set_rule

# In the order of `cudaMemcpyKind`. The next value is `cudaMemcpyDefault`.
DIRECTIONS: tuple[Direction, ...] = ("host_to_host", "host_to_device", "device_to_host", "device_to_device")
_SIDES = {"pageable": "host", "pinned": "host", "device": "device"}


class Operand(NamedTuple):
    """The source or the destination of a copy or a memset. A number is None if it is not known."""

    role: str
    pointer: Pointer
    start: int | None  # in bytes from the start of its allocation
    length: int | None  # from its first byte to its last, so with the padding between rows
    pitch: int | None = None

    @property
    def is_written(self) -> bool:
        return self.role.startswith("to")


def stated_direction(call: RuntimeCall) -> Direction | None:
    kind = call.number("direction")
    if kind is None:
        return call.function.direction
    return DIRECTIONS[kind.value] if kind.value is not None and kind.value < len(DIRECTIONS) else None


def direction_of(call: RuntimeCall) -> Direction | None:
    """With `cudaMemcpyDefault`, the pointers decide."""
    kind = call.number("direction")
    if kind is None or kind.value != len(DIRECTIONS):
        return stated_direction(call)
    inferred = "_to_".join(_SIDES.get(_memory(call, role), "") for role in ("from", "to"))
    return next((direction for direction in DIRECTIONS if direction == inferred), None)


def rule_of(call: RuntimeCall) -> Rule:
    if call.function.rule:
        return rule_named(call.function.rule)
    if call.function.kind == "set":
        return set_rule(_memory(call, "to"))
    direction = direction_of(call)
    on_host = _memory(call, "from" if direction == "host_to_device" else "to")
    return copy_rule(direction, on_host, is_async="stream" in call.function.roles)


def uses_stream(call: RuntimeCall) -> bool:
    """A copy or memset without a stream argument uses the default stream."""
    is_transfer = call.function.kind in ("copy", "set") and direction_of(call) != "host_to_host"
    return is_transfer or "stream" in call.function.roles


def number_of(call: RuntimeCall, role: str, given: GivenValues) -> int | None:
    number = call.number(role)
    return given.quantity(number, call.guard).value if number else None


def bytes_of(call: RuntimeCall, given: GivenValues) -> int | None:
    if "bytes" in call.arguments:
        return number_of(call, "bytes", given)
    width, height = (number_of(call, role, given) for role in ("width", "height"))
    return None if width is None or height is None else width * height


def iter_operands(call: RuntimeCall, given: GivenValues) -> Iterator[Operand]:
    """Yields those that are one known pointer."""
    width, height = (number_of(call, role, given) for role in ("width", "height"))
    for role in ("to", "to_symbol", "from", "from_symbol"):
        if (pointer := call.pointer(role)) is None:
            continue
        start = offset_of(pointer, given)
        if role.endswith("symbol") and start is not None:
            added = number_of(call, "offset", given)
            start = None if added is None else start + added
        pitch = number_of(call, f"{role}_pitch", given)
        length = (height - 1) * pitch + width if width and height and pitch else number_of(call, "bytes", given)
        yield Operand(role, pointer, start, length, pitch)


def offset_of(pointer: Pointer, given: GivenValues) -> int | None:
    """From the start of its allocation. The offsets of a struct's members are not known."""
    offset = None if pointer.path or any(pointer.element) else given.quantity(pointer.offset).value
    return offset and to_signed(offset, 64)


def _memory(call: RuntimeCall, role: str) -> str:
    if f"{role}_symbol" in call.arguments or f"{role}_array" in call.arguments:
        return "device"
    pointer = call.pointer(role)
    return pointer.object.kind if pointer else "unknown"
