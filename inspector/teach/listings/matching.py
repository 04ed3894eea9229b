"""Locates an excerpt in the program that it quotes.

White space and comments are ignored, and `...` matches any code.
"""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from inspector.formats.comments import blank_comments
from inspector.teach.listings.structure import DOTS

_SHORTEST = 12  # characters of code, below which a match may be chance
_MAX_STARTS = 50


def find_excerpt(excerpt: str, whole: str) -> dict[int, int] | None:
    """Maps each row of `whole` that the excerpt shows to the excerpt's row, or returns None if it does not match."""
    if not all(word in whole for word in _words(excerpt)):
        return None
    lines = _squeezed(whole)
    stream = "".join(lines)
    starts = [0, *accumulate(map(len, lines))]
    parts = [
        (row, part, index > 0)
        for row, line in enumerate(_squeezed(excerpt))
        for index, part in enumerate(re.split(f"{DOTS};?", line) if line else ["", ""])
    ]
    # Code may be left out where the excerpt has dots, a comment or a blank line.
    runs: list[list[tuple[int, str]]] = [[]]
    for row, part, follows_gap in parts:
        if follows_gap and runs[-1]:
            runs.append([])
        if part:
            runs[-1].append((row, part))
    runs = [run for run in runs if run]
    texts = ["".join(part for _, part in run) for run in runs]
    if sum(map(len, texts)) < _SHORTEST:
        return None
    firsts = [start for start in dict.fromkeys(starts) if stream.startswith(texts[0], start)][:_MAX_STARTS]
    matches = list(filter(None, (_place(texts, stream, first) for first in firsts)))
    if not matches:
        return None
    rows: dict[int, int] = {}
    for run, offset in zip(runs, min(matches, key=lambda offsets: offsets[-1] - offsets[0]), strict=True):
        for row, part in run:
            for covered in range(bisect_right(starts, offset) - 1, bisect_right(starts, offset + len(part) - 1)):
                rows.setdefault(covered, row)
            offset += len(part)
    return rows


@lru_cache(maxsize=16)
def _words(code: str) -> list[str]:
    """The code's words, longest first, because a long word rules out most files."""
    return sorted(set(re.findall(r"\w+", blank_comments(code))), key=len, reverse=True)


def _squeezed(code: str) -> list[str]:
    return ["".join(line.split()) for line in blank_comments(code).split("\n")]


def _place(texts: list[str], stream: str, offset: int) -> list[int] | None:
    offsets = []
    for text in texts:
        if (offset := stream.find(text, offset)) < 0:
            return None
        offsets.append(offset)
        offset += len(text)
    return offsets
