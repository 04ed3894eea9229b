"""A Comparison as blocks: the verdicts, the sentences and the listings."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.model.changes import CodeChange, Comparison, Figures, KernelChange, Line, Row, Transition
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Code, Group, Table, Text
from inspector.render.diff_words import headline, sentences, set_aside
from inspector.render.words import count, shorten

CONTEXT = 2  # rows kept on each side of a change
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
        own = step_view(step)
        for kernel, code in iter_listings(step, spelling) if listings else ():
            text = "\n".join(_iter_lines(code, step, spelling))
            own.append(Group(listing_title(kernel, code), (Code(text),)))
        if not spelling and (respelled := sum(k.code.count("spelling") for k in step.kernels if k.code)):
            own.append(Text(f"{count(respelled, 'line')} set aside as spelling; `--spelling` lists them.", "muted"))
        blocks.append(Group(step.title, tuple(own)))
    return blocks


def title_of(kernel: KernelChange) -> str:
    return f"`{shorten(kernel.title, _WIDEST_TITLE)}`" + (" (function)" if kernel.kind == "function" else "")


def listing_title(kernel: KernelChange, code: CodeChange) -> str:
    return f"{title_of(kernel)}, {code.level.upper()}: {set_aside(code)}"


def matrix_view(comparison: Comparison) -> list[Block]:
    """Kernels by step, where there are several steps."""
    if len(comparison.steps) < 2:
        return []
    verdicts: dict[tuple[str, int], list[Cell]] = {}
    for column, step in enumerate(comparison.steps):
        overloads: dict[str, int] = {}
        for kernel in step.kernels:
            overloads[kernel.title] = overloads.get(kernel.title, 0) + 1
            empty: list[Cell] = [title_of(kernel), *["-"] * len(comparison.steps)]
            verdicts.setdefault((kernel.title, overloads[kernel.title]), empty)[column + 1] = kernel.verdict
    return [Table(("Kernel", *(step.title for step in comparison.steps)), tuple(map(tuple, verdicts.values())))]


def step_view(step: Transition) -> list[Block]:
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


def iter_listings(step: Transition, spelling: bool) -> Iterator[tuple[KernelChange, CodeChange]]:
    """The code that has something to show."""
    for kernel in step.kernels:
        code = kernel.code if step.changed else kernel.machine or kernel.code  # SASS would drown the real changes
        if code and kernel.old and kernel.new and (code.count("changed") or (spelling and code.count("spelling"))):
            yield kernel, code


def iter_runs(rows: Sequence[Row], spelling: bool) -> Iterator[tuple[bool, list[Row]]]:
    """The rows in runs, each with whether it is shown. The others are folded."""
    shown = [False] * (len(rows) + CONTEXT)
    for index, row in enumerate(rows):
        if row.kind == "changed" or (spelling and row.kind == "spelling"):
            start = max(0, index - CONTEXT)
            shown[start : index + CONTEXT + 1] = [True] * (index + CONTEXT + 1 - start)
    for is_shown, run in groupby(zip(shown, rows, strict=False), key=lambda pair: pair[0]):
        members = [row for _, row in run]
        yield is_shown or len(members) == 1, members


def fold_label(rows: Sequence[Row]) -> str:
    respelled = sum(row.kind == "spelling" for row in rows)
    return f"{count(len(rows), 'line')} with no change" + (f", {respelled:,} of them respelled" if respelled else "")


def iter_unified(rows: Sequence[Row], spelling: bool) -> Iterator[tuple[str, Line, bool]]:
    """One column of (sign, line, whether it is the old side's). `<` and `>` are a respelling's sides."""
    for row in rows:
        signs = "-+" if row.kind == "changed" else "<>" if row.kind == "spelling" and spelling else None
        if signs:
            yield from ((signs[i], line, i == 0) for i, line in enumerate((row.old, row.new)) if line)
        elif row.new:
            yield ("~" if row.kind == "spelling" else " "), row.new, False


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
        return f"{line.at}  {shorten(text, 70)}".rstrip() if is_first else "" if is_repeated else str(line.at)


def underline(line: Line) -> str:
    """Carets under what changed, unless that is the whole line."""
    if not line.marks or line.marks == ((0, len(line.text)),):
        return ""
    carets = ""
    for start, end in line.marks:
        carets = carets.ljust(start) + "^" * (end - start)
    return carets


def _iter_lines(code: CodeChange, step: Transition, spelling: bool) -> Iterator[str]:
    notes = SourceNotes(step)
    for is_shown, rows in iter_runs(code.rows, spelling):
        if not is_shown:
            yield f"  ... {fold_label(rows)}"
            continue
        for sign, line, is_old in iter_unified(rows, spelling):
            note = notes.beside(line, is_old) if sign in "-+" else ""
            yield f"{sign} {line.text:<52}" + f" // {note}" if note else f"{sign} {line.text}"
            if carets := underline(line):
                yield f"  {carets}"
