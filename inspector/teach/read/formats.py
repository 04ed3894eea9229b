"""Chooses the parser for a document. The slow ones are imported on demand."""

import re

from markdown_it.token import Token

from inspector.api.file_kinds import MARKDOWN_SUFFIXES
from inspector.errors import InputError
from inspector.teach.read.course import SOURCE_SUFFIXES
from inspector.teach.read.includes import Includer
from inspector.teach.read.markdown import front_matter, parse_markdown
from inspector.teach.read.plaintext import parse_plain_text
from inspector.teach.read.tokens import verbatim

NOTEBOOK = ".ipynb"
TEXT_SUFFIXES = (".txt", ".text")
SUFFIXES = (*MARKDOWN_SUFFIXES, *TEXT_SUFFIXES, ".rst", NOTEBOOK)

_MARKUP = re.compile(r"^[ \t]*(?:```|~~~$|<!--\s*cuinspect)", re.M)
_RST_LISTING = re.compile(r"^[ \t]*\.\. +(?:code-block|literalinclude)::", re.M)
_FILLED = "<!-- made with nvcc "  # the first release filled .rst files as Markdown, and those stay so


def parse_document(text: str, includer: Includer) -> list[Token]:
    path = includer.chain[-1]
    suffix = path.suffix.lower()
    if suffix in SOURCE_SUFFIXES:
        return [verbatim(text, suffix[1:], 0, name=path.name)]
    if suffix == NOTEBOOK:
        from inspector.teach.read.notebook import parse_notebook

        return parse_notebook(text, includer)
    is_rst = suffix == ".rst" or (includer.chain[0].suffix.lower() == ".rst" and suffix not in MARKDOWN_SUFFIXES)
    is_rst |= suffix not in MARKDOWN_SUFFIXES and bool(_RST_LISTING.search(text))
    if is_rst and _FILLED not in text:
        from inspector.teach.read.rst import parse_rst

        try:
            return parse_rst(text, includer)
        except RecursionError:
            raise InputError(f"{path} is indented too deeply to be read.") from None
    if suffix in MARKDOWN_SUFFIXES or _MARKUP.search(text) or front_matter(text):
        return parse_markdown(text, includer)
    return parse_plain_text(text)
