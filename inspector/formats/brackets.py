"""Splitting C-like text at its top level."""

import re
from collections.abc import Iterator

# An unclosed string ends with its line. Were it no match, the search would start again at each quote inside it.
LITERAL = r'"(?>(?:[^"\\\n]++|\\.)*)"?|\'(?<![0-9A-Fa-f]\')(?:[^\'\\\n]|\\.){1,16}\''
_PUNCTUATION = re.compile(rf"{LITERAL}|[][(){{}},;]")
_BRACKET = re.compile(rf"{LITERAL}|[][(){{}}]")
# No literal, and no bracket around a comma or another bracket: nearly every list of operands.
_FLAT = re.compile(r"""(?>(?:[^][(){}"']++|\[[^][(){}"',]*+\])*)""")


def iter_top_level(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """Each comma, semicolon and closing bracket at the depth of `start`, up to the bracket that leaves it."""
    depth = 0
    while match := (_BRACKET if depth else _PUNCTUATION).search(text, start):
        mark, start = match[0], match.end()
        if mark in "([{":
            depth += 1
        elif mark in ")]}":
            depth -= 1
            if depth <= 0:
                yield match.start(), mark
            if depth < 0:
                return
        elif mark in ",;":
            yield match.start(), mark


def bracket_end(text: str, opening: int) -> int:
    """The index after the bracket that closes the one at `opening`, or the text's end."""
    return next((index + 1 for index, _ in iter_top_level(text, opening)), len(text))


def split_commas(text: str) -> list[str]:
    if _FLAT.fullmatch(text):
        return list(filter(None, map(str.strip, text.split(","))))
    cuts = [index for index, mark in iter_top_level(text) if mark == ","]
    parts = (text[start + 1 : end].strip() for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True))
    return [part for part in parts if part]
