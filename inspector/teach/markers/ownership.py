"""Finds an author's own text between two markers, which filling the block would delete."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from inspector.model.record import Record
from inspector.teach.markers.stamps import Stamp, digest
from inspector.teach.read.markdown import markdown_parser

_CAPTION = re.compile(r"(?ms)^[*_]From (?:(?!\n\n).)*nvcc(?:(?!\n\n).)*[*_]$")
_PICTURE = re.compile(r"!\[.*\]\(\S+-\d+\.svg\)", re.S)
_ALIKE = 75  # percent


class _Part(Record):
    kind: str  # "fence", "table_open", or "text" for a paragraph, a heading or HTML
    rows: range
    text: str


def authors_rows(present: str, stamp: Stamp | None, wanted: str) -> list[int]:
    """The rows of the block `present` that cuinspect did not write. `wanted` is what would replace it.

    Edits inside a generated table or listing do not count: those make the block stale, and are overwritten.
    """
    if stamp and stamp.text == digest([present]):
        return []
    parts, generated = list(_iter_parts(present)), list(_iter_parts(wanted))
    caption = max(_CAPTION.finditer(present), key=re.Match.start, default=None)
    if caption is None and stamp is None:  # it was never filled
        return [row for row, line in enumerate(present.split("\n")) if line.strip()]
    foreign = [part for part in parts if not _is_generated(part, parts, generated)]
    # The first release recorded no digest and worded its sentences differently, so only their place tells them apart.
    if caption and stamp and stamp.text is None and any(part.kind == "text" for part in generated):
        caption_row = present.count("\n", 0, caption.start())
        foreign = [part for part in foreign if part.rows.start >= caption_row or part.text.startswith("#")]
    return [row for part in foreign for row in part.rows]


def _is_generated(part: _Part, parts: list[_Part], generated: list[_Part]) -> bool:
    peers = [other.text for other in generated if other.kind == part.kind]
    if part.kind != "text" and sum(other.kind == part.kind for other in parts) <= len(peers):
        return True
    words = len(part.text.split())
    return any(fuzz.ratio(part.text, text) >= _ALIKE and words <= len(text.split()) + 1 for text in peers)


def _iter_parts(markdown: str) -> Iterator[_Part]:
    """Yields the block's listings, tables and text, but not its caption or its picture."""
    lines, done = markdown.split("\n"), 0
    for token in markdown_parser().parse(markdown):
        if token.map and token.map[0] >= done and (token.nesting == 0 or token.type == "table_open"):
            rows, done = range(*token.map), token.map[1]
            text = "\n".join(lines[rows.start : rows.stop])
            if not (_CAPTION.fullmatch(text) or _PICTURE.fullmatch(text)):
                yield _Part(token.type if token.type in ("fence", "table_open") else "text", rows, text)
