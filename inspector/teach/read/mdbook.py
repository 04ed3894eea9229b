"""mdBook's includes and hidden lines.

{{#include add.cu}}    {{#include add.cu:3:9}}    {{#include add.cu:kernel}}
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from markdown_it.token import Token

from inspector.errors import InputError
from inspector.teach.read.includes import Include, Includer, Origin, between
from inspector.teach.read.tokens import first_row, verbatim

_INCLUDE = re.compile(r"\s*\{\{\s*#(?:rustdoc_)?include\s+([^:}]+?)(?::(?:(\d{0,9})(:?)(\d{0,9})|([\w-]+)))?\s*\}\}\s*")
_ANCHOR = re.compile(r"\bANCHOR(?:_END)?:")


def read_include(line: str) -> Include | None:
    if not (found := _INCLUDE.fullmatch(line)):
        return None
    name, first, colon, last, anchor = found.groups(default="")

    def select(includer: Includer) -> Sequence[str]:
        lines = includer.read(name, includer.folder)
        if not anchor:
            return lines[between(first, last if colon else first)]
        start, end = (re.compile(rf"\b{word}:\s*{anchor}(?![\w-])") for word in ("ANCHOR", "ANCHOR_END"))
        if not (rest := list(dropwhile(lambda line: not start.search(line), lines))):
            raise InputError(f"{name} cannot be included: it has no anchor `{anchor}`.")
        return [line for line in takewhile(lambda line: not end.search(line), rest) if not _ANCHOR.search(line)]

    return select


def without_hidden_lines(block: Token, prefix: str) -> Token:
    """Hides the lines that start with `prefix`. They are still compiled."""
    lines = block.content.removesuffix("\n").split("\n")
    shown = tuple(number for number, line in enumerate(lines, start=1) if not line.lstrip().startswith(prefix))
    if len(shown) in (0, len(lines)):
        return block
    program = (line if number in shown else line.replace(prefix, "", 1) for number, line in enumerate(lines, start=1))
    meta = {**block.meta, "origin": Origin("\n".join(program), shown), "is_flat": True}
    row = first_row(block)
    return verbatim("\n".join(lines[number - 1] for number in shown), block.info, row, **meta)
