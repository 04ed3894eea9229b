"""Folds the unchanged rows of a listing, and puts source lines above the changes, for the terminal and the page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.model.changes import CodeChange, Row, Transition
from inspector.model.source import Location
from inspector.render.words import count, shorten

_CONTEXT = 2  # rows kept on each side of a change
_WIDEST_LINE = 110

Heading = tuple[Location, str]


def iter_runs(code: CodeChange, step: Transition, spelling: bool) -> Iterator[tuple[bool, list[Row]]]:
    """Yields runs of rows, each with whether it is shown or folded."""
    rows = list(_iter_split_rows(code, step))
    shown = [False] * (len(rows) + _CONTEXT)
    for index, row in enumerate(rows):
        if row.kind == "changed" or (spelling and row.kind == "spelling"):
            start = max(0, index - _CONTEXT)
            shown[start : index + _CONTEXT + 1] = [True] * (index + _CONTEXT + 1 - start)
    for is_shown, run in groupby(zip(shown, rows, strict=False), key=lambda pair: pair[0]):
        members = [row for _, row in run]
        yield is_shown or len(members) == 1, members


def _iter_split_rows(code: CodeChange, step: Transition) -> Iterator[Row]:
    """Splits a row whose two sides come from unrelated source lines, so that each goes under its own line."""
    edited = _edited_lines(code)

    def are_unrelated(row: Row) -> bool:
        old, new = row.old, row.new
        if not (row.kind == "changed" and old and new and old.at and new.at) or old.marked_parts or new.marked_parts:
            return False
        return old.at not in edited and step.old.source.get(old.at) != step.new.source.get(new.at)

    for is_split, run in groupby(code.rows, key=are_unrelated):
        own = list(run)
        if is_split:
            own = [*(Row(row.kind, row.old, None) for row in own), *(Row(row.kind, None, row.new) for row in own)]
        yield from own


def _edited_lines(code: CodeChange) -> set[Location | None]:
    """The old side's lines that the user edited."""
    return {line.old_at for line in code.lines if line.is_edited}


def fold_label(rows: Sequence[Row]) -> str:
    renamed = sum(row.kind == "spelling" for row in rows)
    label = count(len(rows), "unchanged line")
    return f"{label} ({renamed:,} renamed or reordered)" if renamed else label


def listing_caption(code: CodeChange) -> str:
    changed, renamed = code.count("changed"), code.count("spelling")
    others = f", {renamed:,} only renamed or reordered" if renamed else ""
    return f"{code.level.upper()}: {count(changed, 'line')} changed{others}"


class SourceHeadings:
    """The source line to print above a run of changed rows. For an edited line, the old text comes first."""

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
