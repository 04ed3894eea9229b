"""A copy whose direction does not fit its pointers, or that is longer than one of its ends."""

from collections.abc import Iterator

from inspector.analysis.host.origins import Origin, Origins
from inspector.analysis.host.runtime_calls import DIRECTIONS, RuntimeCall, iter_runtime_calls
from inspector.cxx.arithmetic import SIZE
from inspector.cxx.calls import uncast
from inspector.cxx.outline import Outline
from inspector.cxx.reachability import Reachability
from inspector.cxx.syntax import text_of
from inspector.model.source import Finding, Location

_ENDS: tuple[str, ...] = ("from", "to", "from_object", "to_object")
_OTHER_SIDE = {"host": "device", "device": "pageable"}  # the memory that an end said to be on a side cannot be


def iter_bad_copies(outline: Outline, origins: Origins) -> Iterator[Finding]:
    flow = Reachability(origins.constants)
    for call in iter_runtime_calls(outline):
        if call.function.kind in ("copy", "set"):
            roles = (role for role in _ENDS if role in call.arguments)
            ends = {role: origin for role in roles if (origin := origins.of(call.arguments[role]))}
            at = outline.syntax.locate(call.node.start_byte)
            finding = _wrong_direction(call, ends, at) or _too_long(call, ends, at, origins)
            if finding and not flow.is_never_reached(call.node):
                yield finding


def _wrong_direction(call: RuntimeCall, ends: dict[str, Origin], at: Location) -> Finding | None:
    given = text_of(call.arguments.get("direction"))
    if (direction := DIRECTIONS.get(given)) is None:
        return None
    sides = dict(zip(("from", "to"), direction.split("_to_"), strict=True))
    wrong = [
        f"`{text_of(uncast(call.arguments[role]))}`, the {name}, is {origin.described}"
        for role, name in (("to", "destination"), ("from", "source"))
        if (origin := ends.get(role)) and origin.memory == _OTHER_SIDE[sides[role]] and not origin.is_symbol
    ]
    if not wrong:
        return None
    return Finding(
        "bad_copy",
        at,
        f"The direction `{given}` does not fit the pointers of this `{call.name}`.",
        f"{', and '.join(wrong)}. Such a copy is undefined, and commonly returns `cudaErrorInvalidValue`.",
        "The destination comes first, then the source. Correct the order or the direction, "
        "or give `cudaMemcpyDefault` and let the runtime work it out.",
    )


def _too_long(call: RuntimeCall, ends: dict[str, Origin], at: Location, origins: Origins) -> Finding | None:
    count = call.arguments.get("bytes")
    moved = origins.constants.integer(text_of(count), count, SIZE) if count and ends else None
    for role, origin in ends.items():
        if moved is not None and origin.bytes is not None and moved > origin.bytes:
            name, verb = text_of(uncast(call.arguments[role])), "reads" if role.startswith("from") else "writes"
            result = "the call returns `cudaErrorInvalidValue`" if origin.memory == "device" else "it runs past the end"
            assumed = ", ".join(f"`{each}` is {value:,}" for each, value in origins.constants.assumed.items())
            return Finding(
                "bad_copy",
                at,
                f"This `{call.name}` {verb} {moved:,} bytes at `{name}`, which has {origin.bytes:,}.",
                f"`{name}` is {origin.described}, of `{origin.size_text}` bytes, so {result}."
                + (assumed and f" It is assumed that {assumed}."),
                "Use one size for both. It counts bytes, not elements.",
            )
    return None
