"""The `types` key of the JSON output."""

from inspector.analysis.host.types.difference import paired_members
from inspector.model.layouts import CrossingType, Layout, Member
from inspector.model.program import Inspection


def types_json(inspection: Inspection) -> list[dict[str, object]] | None:
    types = inspection.types
    return None if types is None or (types.failure and not types.crossing) else list(map(_type, types.crossing))


def _type(found: CrossingType) -> dict[str, object]:
    return {
        "name": found.name,
        "kind": found.kind,
        "file": found.at and found.at.file,
        "line": found.at and found.at.line,
        "archs": list(map(str, found.archs)),
        "host": _whole(found.host),
        "device": _whole(found.device),
        "differs": found.difference is not None if found.host and found.device else None,
        "members": [
            {"name": either.name, "type": either.type or None, "host": _member(host), "device": _member(device)}
            for either, host, device in paired_members(found.host, found.device)
        ],
    }


def _whole(layout: Layout | None) -> dict[str, object]:
    return {"size": layout and layout.size, "align": layout and layout.align}


def _member(member: Member | None) -> dict[str, object] | None:
    return None if member is None else {"offset": member.offset, "size": member.size, "bits": member.bits}
