"""A copy whose direction does not match its pointers, or that overruns its source or destination."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origin, Origins
from inspector.analysis.host.runtime_calls import DIRECTIONS, RuntimeCall, iter_runtime_calls
from inspector.formats.scalars import SIZE
from inspector.model.findings import CopyOperand, CopyTooLong, Finding, WrongCopyDirection
from inspector.model.source import Location
from inspector.source.calls import operand_of, uncast, variable_of
from inspector.source.outline import Outline
from inspector.source.reachability import Reachability
from inspector.source.syntax import text_of
from inspector.source.tree import Node

_ENDS: tuple[str, ...] = ("from", "to", "from_object", "to_object")
_OTHER_SIDE = {"host": "device", "device": "pageable"}  # the memory that an end said to be on a side cannot be


def iter_bad_copies(outline: Outline, origins: Origins) -> Iterator[Finding]:
    flow = Reachability(origins.constants)
    for call in iter_runtime_calls(outline):
        if call.function.kind in ("copy", "set") and (moved := _bytes_moved(call, origins)) != 0:
            roles = (role for role in _ENDS if role in call.arguments)
            ends = {role: origin for role in roles if (origin := origins.of(call.arguments[role]))}
            at = outline.syntax.locate(call.node.start_byte)
            finding = _wrong_direction(call, ends, at, origins) or _too_long(call, moved, ends, at, origins)
            if finding and not flow.is_never_reached(call.node):
                yield finding


def _wrong_direction(call: RuntimeCall, ends: dict[str, Origin], at: Location, origins: Origins) -> Finding | None:
    given = text_of(call.arguments.get("direction"))
    if (direction := DIRECTIONS.get(given)) is None:
        return None
    sides = dict(zip(("from", "to"), direction.split("_to_"), strict=True))
    wrong = {
        role: _operand(call, role, origin)
        for role in ("to", "from")
        if (origin := ends.get(role)) and origin.memory == _OTHER_SIDE[sides[role]] and not origin.is_symbol
    }
    if not wrong:
        return None
    pointer = next(filter(None, (_pointer_under(call.arguments[role], origins) for role in wrong)), None)
    return WrongCopyDirection(call.name, given, tuple(wrong.values()), pointer, at=at)


def _operand(call: RuntimeCall, role: str, origin: Origin) -> CopyOperand:
    text = text_of(uncast(call.arguments[role]))
    return CopyOperand("source" if role.startswith("from") else "destination", text, origin.summary)


def _pointer_under(argument: Node, origins: Origins) -> str | None:
    """The `p` of `&p`."""
    pointer = operand_of(uncast(argument), "&")
    variable = pointer and variable_of(pointer, origins.scopes)
    return text_of(pointer) if variable and variable.shape[-1:] == ["pointer"] else None


def _bytes_moved(call: RuntimeCall, origins: Origins) -> int | None:
    count = call.arguments.get("bytes")
    return origins.constants.integer(text_of(count), count, SIZE) if count else None


def _too_long(
    call: RuntimeCall, moved: int | None, ends: dict[str, Origin], at: Location, origins: Origins
) -> Finding | None:
    for role, origin in ends.items():
        room = None if origin.bytes is None else origin.bytes - (origin.offset or 0)
        if moved and room is not None and moved > room:
            operand, given = _operand(call, role, origin), tuple(origins.constants.assumed.items())
            return CopyTooLong(call.name, operand, moved, max(room, 0), origin.size_text, given, at=at)
    return None
