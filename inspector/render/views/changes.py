"""A Comparison as blocks: the verdicts, the sentences and the listings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.model.changes import CodeChange, Comparison, Figures, KernelChange, Line, Row, Transition
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Code, Group, Table, Text
from inspector.render.views.diff_words import headline, sentences, set_aside
from inspector.render.words import count, shorten

_CONTEXT = 2  # rows kept on each side of a change
_MANY_KERNELS = 40  # past this, those that are identical are only counted
_WIDEST_TITLE = 90
_FIGURES = {
    "registers": "Registers",
    "shared_bytes": "Shared bytes",
    "spill_bytes": "Spill bytes",
    "ptx_instructions": "PTX instr.",
    "sass_instructions": "SASS instr.",
    "code_bytes": "Code bytes",
}


def changes_view(comparison: Comparison, *, spelling: bool = False, listings: bool = True) -> list[Block]:
    """All that `cuinspect diff` prints."""
    if listings and any(step.raw is not None for step in comparison.steps):
        return [Code(step.raw) if step.raw else Text("The texts are equal.") for step in comparison.steps]
    blocks = matrix_view(comparison)
    for step in comparison.steps:
        own = _step_view(step)
        if listings:
            own += _iter_listings(step, spelling)
        respelled = sum(kernel.code.count("spelling") for kernel in step.kernels if kernel.code)
        if respelled and not spelling:
            own.append(Text(f"{count(respelled, 'line')} set aside as spelling; `--spelling` lists them.", "muted"))
        blocks.append(Group(step.title, tuple(own)))
    return blocks


def title_of(kernel: KernelChange) -> str:
    return f"`{shorten(kernel.title, _WIDEST_TITLE)}`" + (" (function)" if kernel.kind == "function" else "")


def matrix_view(comparison: Comparison) -> list[Block]:
    """Kernels by step, where there are several steps."""
    if len(comparison.steps) < 2:
        return []
    rows: dict[tuple[str, int], list[Cell]] = {}
    for column, step in enumerate(comparison.steps, start=1):
        overloads: Counter[str] = Counter()
        for kernel in step.kernels:
            overloads[kernel.title] += 1
            row = rows.setdefault(
                (kernel.title, overloads[kernel.title]), [title_of(kernel), *["-"] * len(comparison.steps)]
            )
            row[column] = kernel.verdict
    return [Table(("Kernel", *(step.title for step in comparison.steps)), tuple(map(tuple, rows.values())))]


def _step_view(step: Transition) -> list[Block]:
    """The verdicts of one step, then what each change comes to."""
    blocks = verdicts_view(step)
    for kernel in sorted(step.kernels, key=lambda kernel: not kernel.differs):
        if kernel.verdict == "changed" or kernel.machine or kernel.old_title:
            blocks.append(Text(f"{title_of(kernel)}: {' '.join(sentences(kernel, step))}"))
    return blocks


def verdicts_view(step: Transition) -> list[Block]:
    kernels = [k for k in step.kernels if len(step.kernels) <= _MANY_KERNELS or k.verdict != "identical" or k.machine]
    sides = [side for kernel in kernels for side in (kernel.old, kernel.new)]
    fields = [field for field in _FIGURES if any(getattr(side, field, None) is not None for side in sides)]
    if "sass_instructions" in fields and "code_bytes" in fields:
        fields.remove("code_bytes")
    rows = tuple((title_of(k), k.verdict, *(_figure(k.old, k.new, field) for field in fields)) for k in kernels)
    table = [Table(("Kernel", "Verdict", *(_FIGURES[field] for field in fields)), rows)] if rows else []
    return [Text(headline(step)), *table]


def _figure(old: Figures | None, new: Figures | None, field: str) -> str:
    values = dict.fromkeys(getattr(side, field) for side in (old, new) if side)
    return " → ".join("unknown" if value is None else f"{value:,}" for value in values)


def _iter_listings(step: Transition, spelling: bool) -> Iterator[Block]:
    for kernel in step.kernels:
        code = kernel.code if step.changed else kernel.machine or kernel.code  # SASS would drown the real changes
        if code and (code.count("changed") or (spelling and code.count("spelling"))):
            title = f"{title_of(kernel)}, {code.level.upper()}: {set_aside(code)}"
            yield Group(title, (Code("\n".join(_iter_lines(code, step, spelling))),))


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
    respelled = sum(row.kind == "spelling" for row in rows)
    return f"{count(len(rows), 'line')} with no change" + (f", {respelled:,} of them respelled" if respelled else "")


class SourceNotes:
    """The source line to print beside a change: its place each time that it differs, and its text once."""

    def __init__(self, step: Transition) -> None:
        self.step = step
        self.last: Location | None = None
        self.quoted: set[tuple[Location, str]] = set()

    def beside(self, line: Line, is_old: bool) -> str:
        if line.at is None:
            return ""
        text = (self.step.old if is_old else self.step.new).source.get(line.at, "")
        is_first, is_repeated = (line.at, text) not in self.quoted, line.at == self.last
        self.quoted.add((line.at, text))
        self.last = line.at
        if is_first:
            return f"{line.at}  {shorten(text, 70)}".rstrip()
        return "" if is_repeated else str(line.at)


def _iter_lines(code: CodeChange, step: Transition, spelling: bool) -> Iterator[str]:
    notes = SourceNotes(step)
    for is_shown, rows in iter_runs(code.rows, spelling):
        if is_shown:
            for row in rows:
                yield from _iter_row_lines(row, notes, spelling)
        else:
            yield f"  ... {fold_label(rows)}"


def _iter_row_lines(row: Row, notes: SourceNotes, spelling: bool) -> Iterator[str]:
    if row.kind == "changed":
        if row.old:
            yield from _iter_changed_line("-", row.old, notes.beside(row.old, is_old=True))
        if row.new:
            yield from _iter_changed_line("+", row.new, notes.beside(row.new, is_old=False))
    elif row.kind == "spelling" and spelling:
        if row.old:
            yield f"< {row.old.text}"
        if row.new:
            yield f"> {row.new.text}"
    elif row.new:
        yield f"{'~' if row.kind == 'spelling' else ' '} {row.new.text}"


def _iter_changed_line(sign: str, line: Line, note: str) -> Iterator[str]:
    yield f"{sign} {line.text:<52} // {note}" if note else f"{sign} {line.text}"
    carets = ""
    for start, end in line.marked_parts:
        carets = carets.ljust(start) + "^" * (end - start)
    if carets:
        yield f"  {carets}"
