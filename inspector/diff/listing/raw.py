"""The plain text diff, in the unified format."""

from collections.abc import Iterator
from itertools import accumulate

from inspector.diff.sequences import align
from inspector.diff.side import Side
from inspector.errors import InputError
from inspector.model.changes import Level

_CONTEXT = 3

_Row = tuple[str | None, str | None]


def raw_diff(old: Side, new: Side, old_label: str, new_label: str, level: Level) -> str:
    rows = align(_lines(old, level), _lines(new, level), [str])
    hunks = "".join(_iter_hunks(rows))
    return f"--- {old_label}\n+++ {new_label}\n{hunks}" if hunks else ""


def _lines(side: Side, level: Level) -> list[str]:
    if level == "sass":
        if side.target.sass is None:
            raise InputError(f"{side.inspection.name} was not disassembled. Select kernels with -k.")
        shown = set(side.functions(level))
        return [str(line) for f in side.target.sass if f.symbol in shown for line in (f"{f.symbol}:", *f.body)]
    if side.target.ptx_text and not side.is_selection:
        return side.target.ptx_text.splitlines()
    shown = set(side.functions(level))
    functions = [f for f in side.symbols.module.functions if f.symbol in shown] if side.symbols else []
    return [str(line) for f in functions for line in (f".{f.kind} {f.symbol}", *f.parameters, *f.directives, *f.body)]


def _iter_hunks(rows: list[_Row]) -> Iterator[str]:
    old_lines_above = [0, *accumulate(old is not None for old, _ in rows)]
    new_lines_above = [0, *accumulate(new is not None for _, new in rows)]
    for hunk in _find_hunks(rows):
        yield f"@@ -{_extent(hunk, old_lines_above)} +{_extent(hunk, new_lines_above)} @@\n"
        for old, new in rows[hunk.start : hunk.stop]:
            if old is None:
                yield f"+{new}\n"
            elif new is None:
                yield f"-{old}\n"
            else:
                yield f" {old}\n"


def _find_hunks(rows: list[_Row]) -> list[range]:
    hunks: list[range] = []
    for index, row in enumerate(rows):
        if None in row:
            start = max(0, index - _CONTEXT)
            if hunks and start <= hunks[-1].stop:
                start = hunks.pop().start
            hunks.append(range(start, min(len(rows), index + _CONTEXT + 1)))
    return hunks


def _extent(hunk: range, lines_above: list[int]) -> str:
    """One side's first line and length. With no lines, the format names the line before."""
    above = lines_above[hunk.start]
    length = lines_above[hunk.stop] - above
    return f"{above + 1 if length else above},{length}"
