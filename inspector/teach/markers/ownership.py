"""Detects an author's own text between two markers, which filling the block would delete."""

import re

from inspector.teach.markers.stamps import Stamp, digest
from inspector.teach.read.markdown import markdown_parser

_CAPTION = re.compile(r"(?ms)^[*_]From (?:(?!\n\n).)*nvcc(?:(?!\n\n).)*[*_]\Z")


def has_authors_text(present: str, stamp: Stamp | None, wanted: str) -> bool:
    """Whether the block `present` holds more than cuinspect's output. `wanted` is what would replace it.

    Edits inside a generated table or listing do not count: those make the block stale, and are overwritten.
    """
    if not present:
        return False
    if not _CAPTION.search(present) or _count(present, "heading_open"):
        return True
    was_edited = stamp is not None and stamp.text not in (None, digest([present]))
    return was_edited and _count(present, "paragraph_open", "fence") > _count(wanted, "paragraph_open", "fence")


def _count(markdown: str, *token_types: str) -> int:
    return sum(token.type in token_types for token in markdown_parser().parse(markdown))
