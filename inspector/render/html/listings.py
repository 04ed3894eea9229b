"""The PTX and SASS panes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from inspector.model.program import Inspection, Target
from inspector.render.blocks import Listing, ListingRow, Text
from inspector.render.html.source import CHUNK_ROWS, SourcePane
from inspector.render.views.absence import absent
from inspector.render.views.device.code import ListingBuilder, missing_sass
from inspector.render.words import count


@dataclass
class Chunk:
    """Consecutive rows, which the script renders together when they scroll into view."""

    text: str
    rows: list[list[object]]


@dataclass
class ListedRoutine:
    listing: Listing
    caption: str
    chunks: list[Chunk]
    interned: list[object]  # the line keys, arrows and notes that its rows refer to by index
    weights: Counter[int]  # the instructions from each line, including inlined ones


@dataclass
class CodePane:
    name: str
    routines: dict[str | None, ListedRoutine]  # by symbol
    absence: Text | None


def code_panes(inspection: Inspection, target: Target, source: SourcePane) -> list[CodePane]:
    def pane(name: str, arch: str, listings: list[Listing], absence: Text) -> CodePane:
        routines = {listing.symbol: _routine(listing, arch, source) for listing in listings}
        return CodePane(name, routines, None if listings else absence)

    builder = ListingBuilder(inspection, target)
    virtual = target.ptx.arch.virtual_name if target.ptx else ""
    return [
        pane("PTX", virtual, builder.ptx(), absent(inspection, "PTX", "there is none for this architecture")),
        pane("SASS", str(target.arch), builder.sass(), missing_sass(inspection, target)),
    ]


def iter_listings(panes: Iterable[CodePane]) -> Iterator[Listing]:
    return (routine.listing for pane in panes for routine in pane.routines.values())


def _routine(listing: Listing, arch: str, source: SourcePane) -> ListedRoutine:
    keys = {origin: tuple(source.keys_of(origin)) for origin in {row.origin for row in listing.rows}}
    interned: dict[object, int] = {"": 0}

    def intern(value: object) -> int:
        return interned.setdefault(value, len(interned))

    chunks = []
    for start in range(0, len(listing.rows), CHUNK_ROWS):
        rows = listing.rows[start : start + CHUNK_ROWS]
        text = "\n".join(row.text for row in rows).replace(f"{listing.symbol}_param_", "…param_")
        chunks.append(Chunk(text, [_row_data(row, keys[row.origin], intern) for row in rows]))
    caption = f"{arch}, {count(sum(row.is_instruction for row in listing.rows), 'instruction')}"
    weights = Counter(key for row in listing.rows for key in set(keys[row.origin]))
    return ListedRoutine(listing, caption, chunks, list(interned), weights)


def _row_data(row: ListingRow, keys: tuple[int, ...], intern: Callable[[object], int]) -> list[object]:
    """The fields that listing.js reads, in order. Trailing empty fields are dropped to keep a long page small."""
    data = [
        int(row.is_instruction),
        intern(keys or ""),
        intern(row.flow),
        " ".join(row.sets),
        " ".join(row.uses),
        0 if row.address is None else (row.address, row.live or 0, intern(row.control), *row.awaits),
        intern(row.note),
        intern(row.inlined),
        row.params,
    ]
    while data and not data[-1]:
        data.pop()
    return data
