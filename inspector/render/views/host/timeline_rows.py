"""A timeline as rows, in the words that its table and its picture share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.model.record import Record
from inspector.model.source import Location
from inspector.model.timeline import Enclosure, Event
from inspector.render.words import count, join

# What a call puts on its stream, by its name or else its kind.
_STREAM_WORK = {
    "allocate": "allocate",
    "free": "free",
    "sync": "",
    "cudaEventRecord": "record {}",
    "cudaStreamWaitEvent": "wait for {}",
    "cudaLaunchHostFunc": "call {} on the host",
    "cudaStreamAddCallback": "call {} on the host",
    "cudaStreamBeginCapture": "begin graph capture",
    "cudaStreamBeginCaptureToGraph": "begin graph capture",
    "cudaStreamAttachMemAsync": "attach {}",
    "cudaStreamEndCapture": "end graph capture",
}


class Row(Record):
    at: Location
    depth: int
    host: str
    work: str = ""  # what it enqueues on its stream
    event: Event | None = None  # None for a heading, and for calls that are only named
    enclosure: Enclosure | None = None
    span: int = 0  # the rows under a heading


def iter_rows(events: Sequence[Event], depth: int = 0) -> Iterator[Row]:
    runs = [(key, list(run)) for key, run in groupby(events, key=lambda event: event.within[depth : depth + 1])]
    pieces = []  # the events of one enclosure, or a single event
    for key, run in runs:
        pieces += [(key, run)] if key else [(key, [event]) for event in run]
    for is_minor, group in groupby(pieces, key=lambda piece: _is_minor(piece[1], depth)):
        if is_minor:
            yield _named_only([piece for _, piece in group], depth)
            continue
        for key, run in group:
            if key:
                inner = list(iter_rows(run, depth + 1))
                yield Row(key[0].at, depth, key[0].heading, enclosure=key[0], span=len(inner))
                yield from inner
            else:
                yield _row(run[0], depth)


def _is_minor(events: list[Event], depth: int) -> bool:
    """Whether these are only queries and handle operations, which share one row. Loops and branches never are."""
    is_drawn = any(each.kind != "call" for each in events[0].within[depth : depth + 1])
    return not is_drawn and all(e.kind == "other" and e.stream is None and e.waits is False for e in events)


def _named_only(pieces: list[list[Event]], depth: int) -> Row:
    helpers = [piece[0].within[depth] if piece[0].within[depth:] else None for piece in pieces]
    names = Counter(h.heading if h else piece[0].call for h, piece in zip(helpers, pieces, strict=True))
    text = join((name if times == 1 else f"{name} ×{times}" for name, times in names.items()), limit=3)
    return Row((helpers[0] or pieces[0][0]).at, depth, text)


def _row(event: Event, depth: int) -> Row:
    size = _size(event)
    what = f"{event.source} → {event.subject}" if event.source else event.subject
    if event.fails:
        return Row(event.at, depth, f"{event.call} fails", event=event)
    if event.stream is None or event.kind in ("allocate", "free", "sync", "other"):
        detail = ", ".join(filter(None, (what, size)))
        work = _STREAM_WORK.get(event.call, _STREAM_WORK.get(event.kind, "{}")).format(what) if event.stream else ""
        return Row(event.at, depth, f"{event.call} {detail}".strip(), work, event)
    direction = (event.direction or "").replace("_", " ")
    return Row(
        event.at,
        depth,
        event.call if event.kind == "launch" else f"{event.call} {what}",
        _work(event, direction, size),
        event,
    )


def _size(event: Event) -> str:
    if event.bytes is not None:
        return count(event.bytes, "byte")
    text = event.size_text
    return text if not text or text.lower().endswith("bytes") else f"{text} bytes"


def _work(event: Event, direction: str, size: str) -> str:
    return (
        f"run {event.subject}" if event.kind == "launch" else ", ".join(filter(None, (direction or event.kind, size)))
    )
