"""A rendered report, as the cache keeps it."""

from inspector.model.capture import Note
from inspector.model.record import Record
from inspector.render.index_entries import IndexEntry


class Placement(Record):
    """Where a page is in its site."""

    label: str
    link: str
    index_link: str | None


class Report(Record):
    html: str
    status: int
    entry: IndexEntry
    notes: tuple[Note, ...]
    headers: tuple[bytes, ...]  # paths, which need not be UTF-8
    include_folders: tuple[bytes, ...]
