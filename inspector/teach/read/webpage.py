"""Recovers listings from text saved from a web page, where line numbers are mixed in and line breaks may be lost.

1#include <cstdio>2 3__global__ void hello() {4 printf("hi");5}The next heading
"""

import re
from collections.abc import Iterable

from inspector.model.record import Record

_FEWEST_LINES = 3
_MAX_CANDIDATES = 12  # places where the next number could stand
_GLUED_TEXT = re.compile(r"(?<=[;}])(?=[^\W_a-z])|(?<=[a-z)])(?=[A-Z][a-z]* [a-z]+ )")
_NUMBERED = re.compile(r"\s*(\d+)(?:[ \t]|$|(?=[^\d.,)]))(.*)")


class RecoveredListing(Record):
    code: str
    rest: str  # the text that followed it


def split_at_line_numbers(line: str) -> RecoveredListing | None:
    """Splits a one-line listing at its line numbers.

    The code has numbers of its own, so this searches for the most likely position of 2, 3, 4 and so on.
    """
    if not re.match(r"1(?![\d.,)]| \w+ \w+ \w+ )", line):
        return None
    chains: dict[int, tuple[int, list[str]]] = {1: (0, [])}  # by where their last line starts
    best, number = (0, 1, list[str]()), 2
    while chains:
        following: dict[int, tuple[int, list[str]]] = {}
        for start, (score, lines) in chains.items():
            cut = start - 1
            for _ in range(_MAX_CANDIDATES):
                if (cut := line.find(str(number), cut + 1)) < 0:
                    break
                end = cut + len(str(number))
                total = score + _likelihood(line[start:cut], line[end : end + 2])
                if total > max(score, following.get(end, (0,))[0]):
                    following[end] = (total, [*lines, line[start:cut]])
                    best = max(best, (total, end, following[end][1]))
        chains = dict(sorted(following.items())[:_MAX_CANDIDATES])
        number += 1
    score, start, lines = best
    if len(lines) + 1 < _FEWEST_LINES or score < 2 * len(lines):
        return None
    last, *rest = _GLUED_TEXT.split(line[start:], maxsplit=1)
    return RecoveredListing("\n".join(text.rstrip() for text in (*lines, last)), "".join(rest))


def without_numbers(lines: Iterable[str]) -> list[str]:
    """Strips the numbers from the leading lines numbered 1, 2, 3. A numbered list, with `1.`, does not match."""
    code = []
    for number, line in enumerate(lines, start=1):
        numbered = _NUMBERED.fullmatch(line)
        if not numbered or numbered[1] != str(number):
            break
        code.append(numbered[2])
    return code if len(code) >= _FEWEST_LINES and any(line.endswith((";", "{")) for line in code) else []


def _likelihood(line: str, following: str) -> int:
    """Scores how likely it is that a line of code ends here. 0 means impossible."""
    if not line.strip():
        return 5
    if line[-1] in " (<=_[*+-/%" and not line.endswith(("*/", "//")):
        return 0
    if following[:1] in tuple(",;]") or re.match(r"[).]\d|\) ", following):
        return 0
    return 5 if line[-1] in ";{}" else 2 + (line.count("(") == line.count(")")) - line[-1].isdigit()
