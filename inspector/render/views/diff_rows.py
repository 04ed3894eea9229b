"""How an aligned listing is folded and headed, in the terminal and on a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.model.changes import CodeChange, Row, Transition
from inspector.model.source import Location
from inspector.render.words import count, shorten

_CONTEXT = 2  # rows kept on each side of a change
_WIDEST_LINE = 110

Heading = tuple[Location, str]


def iter_runs(rows: Sequence[Row], spelling: bool) -> Iterator[tuple[bool, list[Row]]]:
    """The rows in runs, each with whether it is shown. The others are folded."""
    shown = [False] * (len(rows) + _CONTEXT)
    for index, row in enumerate(rows):
        if row.kind == "changed" or (spelling and row.kind == "spelling"):
            start = max(0, index - _CONTEXT)
            shown[start : index + _CONTEXT + 1] = [True] * (index + _CONTEXT + 1 - start)
    for is_shown, run in groupby(zip(shown, rows, strict=False), key=lambda pair: pair[0]):
        members = [row for _, row in run]
        yield is_shown or len(members) == 1, members


def fold_label(rows: Sequence[Row]) -> str:
    renamed = sum(row.kind == "spelling" for row in rows)
    return f"{count(len(rows), 'line')} with no change" + f", {renamed:,} with other names or order" * bool(renamed)


def tally(code: CodeChange) -> str:
    changed, renamed = code.count("changed"), code.count("spelling")
    others = f", {count(renamed, 'differs', 'differ')} only in names or order" * bool(renamed)
    return f"{code.level.upper()}: {count(changed, 'line')} changed{others}"


class SourceHeadings:
    """The source lines to print above a changed row: the old side's, then the new side's, each once for a run."""

    def __init__(self, step: Transition) -> None:
        self._sources = step.old.source, step.new.source
        self._last: list[Heading] = []

    def above(self, row: Row) -> list[Heading]:
        if row.kind != "changed":
            return []
        sides = zip((row.old, row.new), self._sources, strict=True)
        own = [(line.at, shorten(source.get(line.at, ""), _WIDEST_LINE)) for line, source in sides if line and line.at]
        if len(own) == 2 and own[0][1] == own[1][1] and (own[0][1] or own[0] == own[1]):
            own = own[1:]  # an edit above it has only moved the line
        if all(heading in self._last for heading in own):
            return []
        self._last = own
        return own
