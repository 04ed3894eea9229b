"""What the compiler is given for a listing."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from inspector.model.record import Record
from inspector.model.source import Location
from inspector.teach.read.document import Document, Snippet

SET_UP = "set-up"
_UNNAMED = "listing.cu"
_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


class Row(Record):
    text: str
    at: Location


class Unit(Record):
    name: str
    rows: tuple[Row, ...]
    shown: str  # the listing as the reader sees it

    @property
    def text(self) -> str:
        return "".join(f"{row.text}\n" for row in self.rows)

    @property
    def includes_own_headers(self) -> bool:
        return any(_INCLUDE.match(row.text) for row in self.rows)

    def place(self, line: int) -> Location:
        """Where the reader finds this line of the compiled text."""
        return self.rows[min(max(line, 1), len(self.rows)) - 1].at


def rows_of(text: str, file: str, first: int = 1) -> list[Row]:
    return [Row(line, Location(file, number)) for number, line in enumerate(text.split("\n"), start=first)]


def build_unit(document: Document, listing: Snippet, name: str | None = None, lent: Iterable[Row] = ()) -> Unit:
    """The listing inside its set-up, with the chapter's own headers in place of their `#include`."""
    name = Path(name or listing.name or _UNNAMED).with_suffix(".cu").name
    rows = rows_of(listing.text, name)
    if listing.set_up:
        hidden = rows_of(textwrap.dedent(listing.set_up.text).strip(), SET_UP)
        gap = next((index for index, row in enumerate(hidden) if row.text.strip() == "..."), len(hidden))
        rows = [*hidden[:gap], *rows, *hidden[gap + 1 :]]
    return Unit(name, tuple(_with_headers([*lent, *rows], document, listing, {listing})), listing.text)


def _with_headers(rows: list[Row], document: Document, listing: Snippet, seen: set[Snippet]) -> Iterator[Row]:
    for row in rows:
        include = _INCLUDE.match(row.text)
        header = document.listing_named(include[1], listing.line) if include else None
        if include is None or header is None:
            yield row
        elif header not in seen:
            seen.add(header)
            text = re.sub(r"(?m)^[ \t]*#[ \t]*pragma once.*", "", header.text)
            yield from _with_headers(rows_of(text, include[1]), document, listing, seen)
