"""Reads and replaces the text between markers. No other byte of the document changes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from inspector.api.writing import replacing
from inspector.errors import InputError
from inspector.teach.read.document import Document
from inspector.teach.read.files import read_document
from inspector.teach.read.markers import Marker
from inspector.toolchain.sources import read_source, why_not_utf8


def block_text(document: Document, marker: Marker) -> str:
    """The text between the markers, without the indentation or `>` of an enclosing list or quotation."""
    margin = _margin(document, marker)
    inside = (line.rstrip() for line in document.lines[_inside(marker)])
    return "\n".join("" if line == margin.rstrip() else line.removeprefix(margin) for line in inside).strip("\n")


def write_blocks(document: Document, texts: Mapping[Marker, str]) -> None:
    """Replaces the file, through any link. Refuses if it was edited since it was read."""
    target = document.path.resolve()
    if not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {document.path}: it is read-only.")
    if reason := why_not_utf8(document.path):
        raise InputError(reason)
    if read_source(target) != document.text:
        raise InputError(f"{document.path} was changed while it was being annotated. Run the command again.")
    with replacing(document.path, keep_hard_links=True) as draft:
        with draft.open("wb") as file:
            file.writelines(_with_blocks(target.read_bytes(), document, texts))
            file.flush()
            os.fsync(file.fileno())
        _require_readable(draft, document)


def _with_blocks(original: bytes, document: Document, texts: Mapping[Marker, str]) -> list[bytes]:
    lines = original.splitlines(keepends=True)
    for marker in sorted(texts, key=lambda marker: marker.line, reverse=True):
        opening = lines[marker.line - 1]
        line_end = opening.removeprefix(opening.rstrip(b"\r\n"))
        margin = _margin(document, marker)
        block = ((margin + line).rstrip() for line in ["", *texts[marker].split("\n")])
        lines[_inside(marker)] = [line.encode(errors="replace") + line_end for line in block]
    return lines


def _require_readable(draft: Path, document: Document) -> None:
    """Checks that the filled document still parses.

    A block can push it past a limit, or turn a marker that is indented inside HTML into a code block.
    """
    try:
        read_document(draft, document.course)
    except InputError as error:
        refusal = str(error).replace(str(draft), str(document.path))
        raise InputError(
            f"{document.path} was not changed, because it would not parse once filled: {refusal}"
        ) from error


def _inside(marker: Marker) -> slice:
    return slice(marker.first_inside - 1, marker.closing_line - 1)


def _margin(document: Document, marker: Marker) -> str:
    """What precedes the marker on its line, with a list's bullet turned into spaces."""
    before = document.lines[marker.line - 1].partition("<!--")[0]
    return re.sub(r"[^>\s]", " ", before)
