"""What the compiler is given for a listing, and how its answer is turned back into the listing's own lines."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar, cast

import msgspec
from msgspec.structs import replace

from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.source import Diagnostic, Function, Location, SourceFile, SourceLine
from inspector.teach.document import Document, Snippet

SET_UP = "set-up"
UNNAMED = "listing.cu"
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')

_T = TypeVar("_T")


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

    def place(self, line: int) -> Location:
        """Where the reader finds this line of the compiled text."""
        return self.rows[min(max(line, 1), len(self.rows)) - 1].at


def rows_of(text: str, file: str, first: int = 1) -> list[Row]:
    return [Row(line, Location(file, number)) for number, line in enumerate(text.split("\n"), start=first)]


def build_unit(document: Document, listing: Snippet, name: str | None = None, lent: Iterable[Row] = ()) -> Unit:
    """The listing inside its set-up, with the chapter's own headers in place of their `#include`."""
    name = Path(name or listing.name or UNNAMED).with_suffix(".cu").name
    rows = rows_of(listing.text, name)
    if listing.set_up:
        hidden = rows_of(textwrap.dedent(listing.set_up.text).strip(), SET_UP)
        gap = next((index for index, row in enumerate(hidden) if row.text.strip() == "..."), len(hidden))
        rows = [*hidden[:gap], *rows, *hidden[gap + 1 :]]
    return Unit(name, tuple(_with_headers([*lent, *rows], document, listing, {listing})), listing.text)


def _with_headers(rows: list[Row], document: Document, listing: Snippet, seen: set[Snippet]) -> Iterator[Row]:
    for row in rows:
        include = INCLUDE.match(row.text)
        header = document.listing_named(include[1], listing.line) if include else None
        if include is None or header is None:
            yield row
        elif header not in seen:
            seen.add(header)
            text = re.sub(r"(?m)^[ \t]*#[ \t]*pragma once.*", "", header.text)
            yield from _with_headers(rows_of(text, include[1]), document, listing, seen)


def as_shown(inspection: Inspection, unit: Unit) -> Inspection:
    """Every line number becomes the one that the reader can count, in the listing or in what was added to it."""
    if all(row.at == Location(unit.name, number) for number, row in enumerate(unit.rows, start=1)):
        return inspection

    place = unit.place

    def renumbered(match: re.Match[str]) -> str:
        if match["margin"]:  # gcc's excerpt
            return str(place(int(match["margin"])).line).rjust(len(match["margin"]))
        at = place(int(match["line"]))
        return f"{at.file}{match['mark']}{at.line}"

    numbers = re.compile(rf"{re.escape(unit.name)}(?P<mark>[(:])(?P<line>\d+)|^(?P<margin> *\d+)(?= \| )", re.M)

    def moved(value: object) -> object:
        match value:
            case Location() if value.file == unit.name:
                return place(value.line)
            case Diagnostic():
                return replace(value, detail=numbers.sub(renumbered, value.detail))
            case Function() if value.at.file != SET_UP and value.at in own_places:
                return replace(value, first_line=place(value.first_line).line, last_line=place(value.last_line).line)
        return value

    own_places = {row.at for row in unit.rows}
    main, *headers = inspection.files
    compiled = {row.at: line for row, line in zip(unit.rows, main.lines, strict=False)}
    lines = tuple(compiled.get(row.at) or SourceLine(row.text) for row in rows_of(unit.shown, unit.name))
    return replace(rewritten(inspection, moved), files=(SourceFile(unit.name, lines), *headers))


def rewritten(value: _T, change: Callable[[object], object]) -> _T:
    """A copy in which `change` has seen every part, innermost first."""
    copy: object = value
    if isinstance(value, tuple):
        copy = tuple(rewritten(item, change) for item in value)
    elif isinstance(value, dict):
        copy = dict(rewritten(tuple(value.items()), change))
    elif isinstance(value, Record):
        copy = type(value)(*(rewritten(field, change) for field in msgspec.structs.astuple(value)))
    return cast(_T, change(copy))
