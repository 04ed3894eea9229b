"""What each host function asks of the GPU, in order, and where it waits."""

from collections.abc import Iterator, Sequence

from inspector.model.program import Inspection
from inspector.model.timeline import DEFAULT_STREAM, Timeline
from inspector.render.blocks import Block, Cell, Group, Table, Text
from inspector.render.views.absence import absent
from inspector.render.views.timeline_picture import timeline_picture
from inspector.render.views.timeline_rows import Row, iter_rows
from inspector.render.words import quoted, shorten

_LONGEST_CALL = 60
_HOW_TO_READ = Text(
    "A timeline shows order, never duration. Loops and branches are drawn, not followed. Whether the host waits is "
    "as NVIDIA documents it; any call may also block for the driver's own reasons.",
    "muted",
)


def timeline_view(inspection: Inspection) -> list[Block]:
    shown = [timeline for timeline in inspection.timelines if _is_of_interest(timeline, inspection)]
    shown.sort(key=lambda timeline: timeline.function != "main")
    groups: list[Block] = [
        Group(f"`{each.function}` at {each.at}", tuple(_iter_blocks(each, inspection)), folded=index > 0)
        for index, each in enumerate(shown)
    ]
    return [*groups, _HOW_TO_READ] if groups else [absent(inspection, "timeline", "no host function here calls CUDA")]


def _is_of_interest(timeline: Timeline, inspection: Inspection) -> bool:
    """A header's functions that only query the GPU would bury the program's."""
    return timeline.at.file == inspection.name or any(event.kind != "other" for event in timeline.events)


def _iter_blocks(timeline: Timeline, inspection: Inspection) -> Iterator[Block]:
    rows = list(iter_rows(timeline.events))
    streams = sorted(dict.fromkeys(e.stream for e in timeline.events if e.stream), key=DEFAULT_STREAM.__ne__)
    title = f"What {timeline.function} asks of the GPU: order, not duration"
    yield timeline_picture(title, rows, streams, _table(timeline, rows, streams))
    if timeline.is_cut:
        yield Text(f"Only its first {len(timeline.events)} calls are shown.", "muted")
    if ending := _ending(timeline, inspection):
        yield ending


def _table(timeline: Timeline, rows: Sequence[Row], streams: Sequence[str]) -> Table:
    def cells(row: Row) -> tuple[Cell, ...]:
        event = row.event
        line = (
            str(row.at.line) if row.at.file == timeline.at.file else f"{row.at.file.rpartition('/')[2]}:{row.at.line}"
        )
        lanes = (row.work if event and event.stream == stream else "" for stream in streams)
        return (line, f"{'│ ' * row.depth}`{shorten(row.host, _LONGEST_CALL)}`", *lanes, event.reason if event else "")

    return Table(("Line", "Host", *(f"GPU: {stream}" for stream in streams), "The host"), tuple(map(cells, rows)))


def _ending(timeline: Timeline, inspection: Inspection) -> Text | None:
    if not (tail := timeline.unwaited):
        return None
    launch, perhaps = tail[0], [event.call for event in tail if event.waits is None]
    said = f"The launch on line {launch.at.line} returns at once, and no later call here "
    said += f"is sure to wait for it: {quoted(perhaps)} may." if perhaps else "waits for it."
    if timeline.function != "main":
        return Text(f"{said} So `{timeline.function}` may return while the GPU is still at work.", "muted")
    lost = "and what it prints may never appear" if _prints(inspection) else "and an error in it goes unseen"
    advice = f"The program may end before the kernel has run, {lost}. Call `cudaDeviceSynchronize()` first."
    return Text(f"{said} {advice}", "muted" if perhaps else "warning")


def _prints(inspection: Inspection) -> bool:
    return any(each.symbol == "vprintf" for t in inspection.targets if t.ptx for each in t.ptx.prototypes)
