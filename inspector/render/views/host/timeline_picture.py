"""A timeline drawn: a lane for the host and one for each stream, with time running down."""

from collections.abc import Iterator, Sequence

from inspector.render.blocks import Block, Picture
from inspector.render.shapes import PADDING, Box, Label, Line, Shape, fit, text_width
from inspector.render.views.host.timeline_rows import Row

_ROW, _BOX, _INSET, _NUMBERS = 28, 22, 6, 40
_WIDEST_HOST, _WIDEST_STREAM, _ARROW, _GAP = 380, 290, 76, 10


class _Lanes:
    def __init__(self, rows: Sequence[Row], streams: Sequence[str]) -> None:
        self.margin = _INSET * max(row.depth for row in rows)
        self.host_left = _NUMBERS + self.margin + _INSET
        self.host_width = min(_WIDEST_HOST, max(text_width(row.host) for row in rows) + 3 * PADDING)
        self.host_right = x = self.host_left + self.host_width
        x += _ARROW
        self.streams: dict[str | None, tuple[int, int]] = {}
        for stream in streams:
            texts = (stream, *(row.work for row in rows if row.event and row.event.stream == stream))
            width = min(_WIDEST_STREAM, max(map(text_width, texts)) + 2 * PADDING)
            self.streams[stream] = (x, width)
            x += width + _GAP
        self.right = x + self.margin


def timeline_picture(title: str, rows: Sequence[Row], streams: Sequence[str], table: Block) -> Picture:
    lanes, height = _Lanes(rows, streams), (len(rows) + 1) * _ROW + PADDING
    shapes: list[Shape] = [Label(lanes.host_left + PADDING, _BOX / 2, "host", "host", is_bold=True)]
    for stream, (x, width) in lanes.streams.items():
        shapes.append(Label(x + width / 2, _BOX / 2, fit(stream or "", width), "device", "middle", is_bold=True))
        shapes.append(Line(((x + width / 2, _BOX), (x + width / 2, height)), "device", is_dashed=True))
    for index, row in enumerate(rows, start=1):
        shapes += _iter_row(row, index * _ROW, lanes)
    return Picture(title, lanes.right, height, tuple(shapes), (table,))


def _iter_row(row: Row, top: int, lanes: _Lanes) -> Iterator[Shape]:
    middle, event = top + _BOX / 2, row.event
    yield Label(_NUMBERS - PADDING, middle, str(row.at.line), "muted", "end")
    if row.enclosure:
        left, is_helper = _NUMBERS + row.depth * _INSET, row.enclosure.kind == "call"
        width, height = lanes.right - left - 1 - row.depth * _INSET, (row.span + 1) * _ROW - 2 - min(row.depth, 2)
        yield Box(left, top, width, height, "muted", "empty" if is_helper else "none", hint=row.host, at=row.at)
        yield Label(left + PADDING, middle + 2, fit(row.host, lanes.host_right + _ARROW - left), is_bold=not is_helper)
        return
    text = fit(row.host, lanes.host_width - PADDING)
    if event is None:
        yield Label(lanes.host_left + PADDING, middle, text, "muted")
        return
    hint = ": ".join(filter(None, (f"{row.at}", row.host, event.reason)))
    yield Box(
        lanes.host_left, top, lanes.host_width, _BOX, "host", "solid" if event.waits else "wash", text, hint, row.at
    )
    start = lanes.host_right + 2
    if event.kind == "sync":
        x, width = lanes.streams.get(event.stream) or next(reversed(lanes.streams.values()), (start + _ARROW, 0))
        yield Line(((x + width / 2, middle + 4), (start, middle + 4)), "host", is_arrow=True)
    elif event.stream:
        x, width = lanes.streams[event.stream]
        yield Line(((start, middle + 4), (x - 2, middle + 4)), "device", is_arrow=True)
        yield Box(x, top, width, _BOX, "device", "wash", row.work, row.work, row.at)
    if word := _waiting(event.waits, is_queued=event.stream is not None):
        yield Label(
            start + PADDING + 2, middle - 4, word, "host" if event.waits else "muted", is_bold=bool(event.waits)
        )


def _waiting(waits: bool | None, *, is_queued: bool) -> str:
    if waits is None:
        return "may wait"
    if waits:
        return "waits"
    return "async" if is_queued else ""
