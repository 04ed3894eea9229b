"""Reading and replacing what stands between markers. No other byte of the document is touched."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from inspector.errors import InputError
from inspector.teach.document import LARGEST_DOCUMENT, LONGEST_LINE, Document, encode
from inspector.teach.markers import Marker


def block_text(document: Document, marker: Marker) -> str:
    """Without the indentation or `>` of the list or quotation that holds it."""
    margin = _margin(document, marker)
    inside = (line.rstrip() for line in document.lines[marker.first_inside - 1 : marker.closing_line - 1])
    text = "\n".join("" if line == margin.rstrip() else line.removeprefix(margin) for line in inside)
    return encode(text).decode(errors="replace").strip("\n")


def with_blocks(document: Document, texts: Mapping[Marker, str]) -> Document:
    lines = list(document.lines)
    for marker in sorted(texts, key=lambda marker: -marker.line):
        opening, margin = lines[marker.first_inside - 2], _margin(document, marker)
        ending = opening[len(opening.rstrip("\r\n")) :]
        block = ((margin + line).rstrip() + ending for line in f"\n{texts[marker]}".split("\n"))
        lines[marker.first_inside - 1 : marker.closing_line - 1] = block
    raw = "".join(lines)
    if len(encode(raw)) > LARGEST_DOCUMENT or max(map(len, lines)) > max(LONGEST_LINE, *map(len, document.lines)):
        raise InputError(f"{document.path} would pass the limits for a document once filled. Quote less, with -k.")
    return Document(document.path, raw)


def _margin(document: Document, marker: Marker) -> str:
    """What precedes the marker on its line, with a list's bullet turned into spaces."""
    before = document.lines[marker.line - 1].removeprefix("\ufeff").partition("<!--")[0]
    return re.sub(r"[^>\s]", " ", before)


def save(before: Document, after: Document) -> None:
    """Whole or not at all, through any link, with the file's mode, and never over an edit made meanwhile."""
    target = before.path.resolve()
    try:
        if not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {before.path}: it is read-only.")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cuinspect-") as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(encode(after.raw))
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(target, draft)
            if os.geteuid() == 0:  # as in a container, where the file would otherwise become root's
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            if target.read_bytes() != encode(before.raw):
                raise InputError(f"{before.path} was changed while it was being annotated. Run the command again.")
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {before.path}: {error.strerror}.") from error
