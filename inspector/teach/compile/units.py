"""The translation unit for a listing: its own lines plus hidden ones, each with its origin."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from inspector.model.record import Record
from inspector.model.source import Location
from inspector.teach.read.document import Document, Snippet

SETUP = "setup"  # the file names of lines that the reader does not see
ASSUMED = "assumed"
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
        return any(own_header(row.text) for row in self.rows)

    def place(self, line: int) -> Location:
        """Maps a line of the compiled text to its origin."""
        return self.rows[min(max(line, 1), len(self.rows)) - 1].at


def rows_of(text: str, file: str, first: int = 1) -> list[Row]:
    return [Row(line, Location(file, number)) for number, line in enumerate(text.split("\n"), start=first)]


def unit_name(name: str | None) -> str:
    return Path(name or _UNNAMED).with_suffix(".cu").name


def own_header(line: str) -> str | None:
    include = _INCLUDE.match(line)
    return include[1] if include else None


def build_unit(document: Document, listing: Snippet, name: str | None = None) -> Unit:
    """Puts the listing inside its setup code, and inlines the headers that are listings of the chapter."""
    name = unit_name(name or listing.name)
    rows = rows_of(listing.text, name)
    if listing.setup:
        hidden = rows_of(textwrap.dedent(listing.setup.text).strip(), SETUP)
        gap = next((index for index, row in enumerate(hidden) if row.text.strip() == "..."), len(hidden))
        rows = [*hidden[:gap], *rows, *hidden[gap + 1 :]]

    def find(name: str) -> str | None:
        header = None if listing.origin else document.listing_named(name, listing.line)
        return header.file_text if header else None

    return Unit(name, tuple(with_headers(rows, find, {listing.text})), listing.text)


def with_headers(rows: Iterable[Row], find: Callable[[str], str | None], seen: set[str]) -> Iterator[Row]:
    """Inlines each header once. `find` returns a header's text, or None to leave the `#include` to the compiler."""
    for row in rows:
        name = own_header(row.text)
        if name is None or (text := find(name)) is None:
            yield row
        elif text not in seen:
            seen.add(text)
            yield from with_headers(rows_of(re.sub(r"(?m)^[ \t]*#[ \t]*pragma once.*", "", text), name), find, seen)
