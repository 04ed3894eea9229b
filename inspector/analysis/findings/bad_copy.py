"""A copy whose direction does not fit its pointers, or that is longer than one of its ends."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origin, Origins
from inspector.analysis.host.runtime_calls import DIRECTIONS, RuntimeCall, iter_runtime_calls
from inspector.cxx.arithmetic import SIZE
from inspector.cxx.calls import operand_of, uncast, variable_of
from inspector.cxx.outline import Outline
from inspector.cxx.reachability import Reachability
from inspector.cxx.syntax import text_of
from inspector.cxx.tree import Node
from inspector.model.source import Finding, Location

_ENDS: tuple[str, ...] = ("from", "to", "from_object", "to_object")
_OTHER_SIDE = {"host": "device", "device": "pageable"}  # the memory that an end said to be on a side cannot be
_REORDER = (
    "The destination comes first, then the source. Correct the order or the direction, "
    "or give `cudaMemcpyDefault` and let the runtime work it out."
)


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
        role: f"`{text_of(uncast(call.arguments[role]))}`, the {name}, is {origin.described}"
        for role, name in (("to", "destination"), ("from", "source"))
        if (origin := ends.get(role)) and origin.memory == _OTHER_SIDE[sides[role]] and not origin.is_symbol
    }
    if not wrong:
        return None
    advice = _REORDER
    if pointer := next(filter(None, (_pointer_under(call.arguments[role], origins) for role in wrong)), None):
        advice = f"Give `{pointer}` itself, without the `&`. Only an allocation takes the pointer's address."
    return Finding(
        "bad_copy",
        at,
        f"The direction `{given}` does not fit the pointers of this `{call.name}`.",
        f"{', and '.join(wrong.values())}. Such a copy is undefined, and commonly returns `cudaErrorInvalidValue`.",
        advice,
    )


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
            name, verb = text_of(uncast(call.arguments[role])), "reads" if role.startswith("from") else "writes"
            result = "the call returns `cudaErrorInvalidValue`" if origin.memory == "device" else "it runs past the end"
            left = f"{max(room, 0):,} left" if origin.offset else f"{room:,}"
            assumed = ", ".join(f"`{each}` is {value:,}" for each, value in origins.constants.assumed.items())
            return Finding(
                "bad_copy",
                at,
                f"This `{call.name}` {verb} {moved:,} bytes at `{name}`, which has {left}.",
                f"`{name}` is {origin.described}, of `{origin.size_text}` bytes, so {result}."
                + (assumed and f" It is assumed that {assumed}."),
                "Use one size for both. It counts bytes, not elements.",
            )
    return None
