"""How an aligned listing is folded and headed, in the terminal and on a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.model.changes import CodeChange, Row, Transition
from inspector.model.source import Location
from inspector.render.words import count, shorten

_CONTEXT = 2  # rows kept on each side of a change
_WIDEST_LINE = 110

Heading = tuple[Location, str]


def iter_runs(code: CodeChange, step: Transition, spelling: bool) -> Iterator[tuple[bool, list[Row]]]:
    """The rows in runs, each with whether it is shown. The others are folded."""
    rows = list(_iter_parted(code, step))
    shown = [False] * (len(rows) + _CONTEXT)
    for index, row in enumerate(rows):
        if row.kind == "changed" or (spelling and row.kind == "spelling"):
            start = max(0, index - _CONTEXT)
            shown[start : index + _CONTEXT + 1] = [True] * (index + _CONTEXT + 1 - start)
    for is_shown, run in groupby(zip(shown, rows, strict=False), key=lambda pair: pair[0]):
        members = [row for _, row in run]
        yield is_shown or len(members) == 1, members


def _iter_parted(code: CodeChange, step: Transition) -> Iterator[Row]:
    """What one line lost and another gained does not stand side by side, since each goes under its own line."""
    edited = _edited_lines(code)

    def are_unrelated(row: Row) -> bool:
        old, new = row.old, row.new
        if not (row.kind == "changed" and old and new and old.at and new.at) or old.marked_parts or new.marked_parts:
            return False
        return old.at not in edited and step.old.source.get(old.at) != step.new.source.get(new.at)

    for is_parted, run in groupby(code.rows, key=are_unrelated):
        own = list(run)
        if is_parted:
            own = [*(Row(row.kind, row.old, None) for row in own), *(Row(row.kind, None, row.new) for row in own)]
        yield from own


def _edited_lines(code: CodeChange) -> set[Location | None]:
    """On the old side."""
    return {line.old_at for line in code.lines if line.is_edited}


def fold_label(rows: Sequence[Row]) -> str:
    renamed = sum(row.kind == "spelling" for row in rows)
    return f"{count(len(rows), 'line')} with no change" + f", {renamed:,} with other names or order" * bool(renamed)


def tally(code: CodeChange) -> str:
    changed, renamed = code.count("changed"), code.count("spelling")
    others = f", {count(renamed, 'differs', 'differ')} only in names or order" * bool(renamed)
    return f"{code.level.upper()}: {count(changed, 'line')} changed{others}"


class SourceHeadings:
    """The source line to print above a run of changed rows. One that was edited has its old text first."""

    def __init__(self, code: CodeChange, step: Transition) -> None:
        self._step, self._edited = step, _edited_lines(code)
        self._last: list[Heading] = []

    def above(self, row: Row) -> list[Heading]:
        if row.kind != "changed":
            return []
        old, new = (line.at if line else None for line in (row.old, row.new))
        shown = (old if not new or old in self._edited else None), new
        sides = zip(shown, (self._step.old, self._step.new), strict=True)
        own = [(at, shorten(build.source.get(at, ""), _WIDEST_LINE)) for at, build in sides if at]
        if all(heading in self._last for heading in own):
            return []
        self._last = own
        return own
