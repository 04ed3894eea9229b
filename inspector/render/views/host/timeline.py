"""The CUDA calls of each host function, in order, and which of them block."""

from collections.abc import Iterator, Sequence

from inspector.model.program import Inspection
from inspector.model.timeline import DEFAULT_STREAM, Timeline
from inspector.render.blocks import Block, Cell, Group, Mark, Table, Text
from inspector.render.views.absence import absent
from inspector.render.views.host.run_timeline import run_timeline
from inspector.render.views.host.timeline_picture import timeline_picture
from inspector.render.views.host.timeline_rows import Row, iter_rows
from inspector.render.words import line_text, quoted, shorten

_WIDEST_CELL = 48
_HOW_TO_READ = Text(
    "The timeline shows order, not duration. A loop is drawn once, and both sides of a branch are. "
    "Which calls block the host follows NVIDIA's documentation; the driver may also block in any call.",
    "muted",
)


def timeline_view(inspection: Inspection) -> list[Block]:
    if inspection.run:
        return run_timeline(inspection.run)
    shown = sorted(inspection.timelines, key=lambda timeline: timeline.function != "main")
    groups: list[Block] = [
        Group(f"`{each.function}` at {each.at}", tuple(_iter_blocks(each, inspection)), folded=index > 0)
        for index, each in enumerate(shown)
    ]
    if not groups:
        why = "no host function here calls CUDA" if inspection.has_host_facts else "it needs gcc to compile the source"
        return [absent(inspection, "timeline", why)]
    if assumed := [f"`{name}` = {value:,}" for name, value in inspection.assumptions.values]:
        groups.append(Text(f"Given: {', '.join(assumed)}."))
    return [*groups, _HOW_TO_READ]


def wait_marks(inspection: Inspection) -> Iterator[Mark]:
    """Marks the calls that block. A call in a helper is judged from the helper alone, since its callers may differ."""
    for timeline in inspection.timelines:
        for event in timeline.events:
            if event.waits and event.at.file == inspection.name and all(e.kind != "call" for e in event.within):
                yield Mark(event.at, "waits", f"In {event.call} the host {event.reason}.", "host")


def _iter_blocks(timeline: Timeline, inspection: Inspection) -> Iterator[Block]:
    rows = list(iter_rows(timeline.events))
    streams = sorted(dict.fromkeys(e.stream for e in timeline.events if e.stream), key=DEFAULT_STREAM.__ne__)
    title = f"The CUDA calls of {timeline.function}, in order"
    yield timeline_picture(title, rows, streams, _table(timeline, rows, streams))
    if timeline.is_cut:
        yield Text(f"Only its first {len(timeline.events)} calls are shown.", "muted")
    if ending := _ending(timeline, inspection):
        yield ending


def _table(timeline: Timeline, rows: Sequence[Row], streams: Sequence[str]) -> Table:
    """Several streams get a narrow lane each, and share the column that says what they do."""
    lanes = streams if len(streams) > 1 else ()

    def cells(row: Row) -> tuple[Cell, ...]:
        event, file = row.event, row.at.file.rpartition("/")[2]
        line = str(row.at.line) if row.at.file == timeline.at.file else f"{file}:{row.at.line}"
        host = f"{'│ ' * row.depth}`{shorten(row.host, _WIDEST_CELL - 2 * min(row.depth, 8))}`"
        marks = ("●" if event and event.stream == stream else "" for stream in lanes)
        work = [shorten(row.work, _WIDEST_CELL)] if streams else []
        return (line, host, *marks, *work, event.reason if event else "")

    work = ["On that stream"] if lanes else [f"GPU: {stream}" for stream in streams]
    return Table(("Line", "Host", *lanes, *work, "Host behaviour"), tuple(map(cells, rows)))


def _ending(timeline: Timeline, inspection: Inspection) -> Text | None:
    if not (tail := timeline.unwaited):
        return None
    launch, perhaps = tail[0], [event.call for event in tail if event.waits is None]
    said = f"The launch on {line_text(launch.at, timeline.at.file)} is asynchronous, and no later call here "
    said += f"is guaranteed to wait for it ({quoted(perhaps)} may)." if perhaps else "waits for it."
    if timeline.function != "main":
        return Text(f"{said} `{timeline.function}` may return while the kernel is still running.", "muted")
    lost = "its `printf` output may be lost" if _prints(inspection) else "its errors go unreported"
    advice = f"The program may exit before the kernel has run, so {lost}. Call `cudaDeviceSynchronize()` first."
    return Text(f"{said} {advice}", "muted" if perhaps else "warning")


def _prints(inspection: Inspection) -> bool:
    return any(each.symbol == "vprintf" for t in inspection.targets if t.ptx for each in t.ptx.prototypes)
