"""The `timeline` key of the JSON output."""

from inspector.model.program import Inspection
from inspector.model.timeline import Enclosure, Event


def timeline_json(inspection: Inspection) -> list[dict[str, object]]:
    return [
        {
            "function": timeline.function,
            "file": timeline.at.file,
            "line": timeline.at.line,
            "events": list(map(_event, timeline.events)),
            "cut": timeline.is_cut,
        }
        for timeline in inspection.timelines
    ]


def _event(event: Event) -> dict[str, object]:
    return {
        "file": event.at.file,
        "line": event.at.line,
        "kind": event.kind,
        "call": event.call,
        "bytes": event.bytes,
        "direction": event.direction,
        "stream": event.stream,
        "waits": event.waits,
        "reason": event.reason or None,
        "within": [_enclosure(each) for each in event.within if each.kind != "call"],
        "through": [_enclosure(each) for each in event.within if each.kind == "call"],
    }


def _enclosure(enclosure: Enclosure) -> dict[str, object]:
    return {"kind": enclosure.kind, "file": enclosure.at.file, "line": enclosure.at.line, "text": enclosure.heading}
