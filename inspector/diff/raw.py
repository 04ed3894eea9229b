"""The plain text diff, in the unified format."""

from collections.abc import Iterator
from itertools import accumulate

from inspector.diff.align import align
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
    target = side.target
    if level == "sass":
        if target.sass is None:
            raise InputError(f"{side.inspection.name} was not disassembled, so it has no text. Name kernels with -k.")
        return [str(line) for function in target.sass for line in (f"{function.symbol}:", *function.body)]
    if target.ptx_text and not side.inspection.selection:
        return target.ptx_text.splitlines()
    functions = target.ptx.functions if target.ptx else ()
    return [str(line) for f in functions for line in (f".{f.kind} {f.symbol}", *f.parameters, *f.directives, *f.body)]


def _iter_hunks(rows: list[_Row]) -> Iterator[str]:
    spans: list[list[int]] = []
    for index, row in enumerate(rows):
        if None in row:
            if not spans or index - _CONTEXT > spans[-1][1]:
                spans.append([max(0, index - _CONTEXT), 0])
            spans[-1][1] = min(len(rows), index + _CONTEXT + 1)
    above = [[0, *accumulate(row[side] is not None for row in rows)] for side in (0, 1)]
    for start, end in spans:
        old, new = (f"{lines[start] + (lines[end] > lines[start])},{lines[end] - lines[start]}" for lines in above)
        yield f"@@ -{old} +{new} @@\n"
        for before, after in rows[start:end]:
            yield f"+{after}\n" if before is None else f"-{before}\n" if after is None else f" {before}\n"
