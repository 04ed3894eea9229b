"""The CUDA calls that a run really made, in order."""

from inspector.model.run import Run, RuntimeCall
from inspector.model.source import Location
from inspector.model.timeline import Event
from inspector.render.blocks import Block, Table, Text
from inspector.render.views.host.timeline_picture import timeline_picture
from inspector.render.views.host.timeline_rows import Row
from inspector.render.words import count, sentences

_MOST_ROWS = 200


def run_timeline(run: Run) -> list[Block]:
    calls = run.calls[:_MOST_ROWS]
    if not calls:
        return [Text("The run allocated nothing and queued no work.", "muted")]
    rows = [_row(call, call.at or Location(run.name, 0)) for call in calls]
    streams = list(dict.fromkeys(call.stream for call in calls if call.stream))
    table = Table(
        ("Line", "Host", "Stream", "On that stream", "Host waits"),
        tuple(
            (call.at, f"`{row.host}`", call.stream or "", row.work, "yes" if call.waited else "")
            for call, row in zip(calls, rows, strict=True)
        ),
    )
    more = f"Only the first {_MOST_ROWS} of {len(run.calls):,} rows are shown." if len(calls) < len(run.calls) else ""
    remark = sentences("These are the calls that the run made. The timeline shows order, not duration.", more)
    return [timeline_picture("The CUDA calls of the run, in order", rows, streams, table), Text(remark, "muted")]


def _row(call: RuntimeCall, at: Location) -> Row:
    size = "" if call.bytes is None else count(call.bytes, "byte")
    work = ""
    if call.kind == "launch":
        work = f"run {call.name}"
    elif call.kind in ("copy", "set"):
        work, size = ", ".join(filter(None, ((call.direction or call.kind).replace("_", " "), size))), ""
    repeats, error = f"×{call.times:,}" if call.times > 1 else "", f"→ {call.error}" if call.error else ""
    event = Event(at, call.kind, call.name, call.waited, "waits" if call.waited else "", (), stream=call.stream)
    return Row(at, 0, sentences(call.name, size, repeats, error), "" if call.error else work, event)
