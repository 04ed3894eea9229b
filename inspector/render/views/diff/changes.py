"""A Comparison as blocks: the lead, the table of kernels, the changes by source line, and the listings."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from inspector.model.changes import CodeChange, Comparison, KernelChange, KernelStats, Line, Resource, Row, Transition
from inspector.model.program import Kernel
from inspector.render.blocks import Block, Code, Group, Table, Text
from inspector.render.views.diff.consequences import consequences_view, nvvm_notes, title_of
from inspector.render.views.diff.lines import LineSummary
from inspector.render.views.diff.rows import SourceHeadings, fold_label, iter_runs, listing_caption
from inspector.render.views.diff.verdicts import headline, kernel_sentences, line_summaries
from inspector.render.views.names import short_names
from inspector.render.words import count, join, shorten

Position = tuple[int, int]  # of a step, and of a kernel in it

FILE_HEADERS = ("File", "Architecture", "Result")
_MANY_KERNELS = 40  # past this, those that are identical are only counted
_WIDEST_LINE = 110


class Column(NamedTuple):
    """A numeric column of the table of kernels."""

    title: str
    field: str  # of KernelStats
    resource: Resource | None = None
    hides_zero: bool = False

    def has_value(self, side: KernelStats) -> bool:
        value = getattr(side, self.field)
        return bool(value) if self.hides_zero else value is not None

    def cell(self, kernel: KernelChange) -> str:
        values = dict.fromkeys(getattr(side, self.field) for side in (kernel.old, kernel.new) if side)
        return " → ".join("unknown" if value is None else f"{value:,}" for value in values)


_SASS_COUNT, _CODE_SIZE = Column("SASS instr.", "sass_instructions"), Column("Code bytes", "code_bytes")
_COLUMNS = (
    Column("Registers", "registers"),
    Column("Shared bytes", "shared_bytes", hides_zero=True),
    Column("Local bytes", "stack_bytes", "local_memory", hides_zero=True),
    Column("Spill bytes", "spill_bytes", "spills", hides_zero=True),
    Column("Blocks/SM", "known_blocks_per_sm", "occupancy"),
    Column("PTX instr.", "ptx_instructions"),
    _SASS_COUNT,
    _CODE_SIZE,
)


def changes_view(comparison: Comparison, *, spelling: bool = False, listings: bool = True) -> list[Block]:
    """Everything that `cuinspect diff` prints."""
    if listings and any(step.raw is not None for step in comparison.steps):
        return [Code(step.raw) if step.raw else Text("The code is textually identical.") for step in comparison.steps]
    comparison = with_short_titles(comparison)
    blocks: list[Block] = [*(Text(text, "muted") for text in nvvm_notes(comparison)), *overview(comparison)]
    for step in filter(has_section, comparison.steps):
        listed = [kernel for kernel in step.kernels if is_listed(kernel, step)]
        own: list[Block] = [*lead_view(step), *stats_view(listed), *iter_summaries(step)]
        if listings:
            own += _iter_listings(step, spelling)
        renamed = sum(kernel.code.count("spelling") for kernel in step.kernels if kernel.code)
        if renamed and not spelling:
            lines = f"{count(renamed, 'line differs', 'lines differ')} only in register names or order"
            own.append(Text(f"{lines}; `--spelling` lists them.", "muted"))
        blocks.append(Group(step.title, tuple(own)))
    return [*blocks, *(Text(text, "muted") for text in occupancy_notes(comparison))]


def occupancy_notes(comparison: Comparison) -> list[str]:
    """Says why blocks per SM is unknown, if that matters because a kernel's resources changed."""
    titles = [
        title_of(kernel)
        for kernel in comparison.kernels
        if kernel.growth("registers") or kernel.growth("shared")
        if any(side and side.is_block_assumed for side in (kernel.old, kernel.new))
    ]
    if not titles:
        return []
    return [f"Blocks per SM is unknown for {join(titles)}: no launch fixes the block size. Give it with `--block`."]


def with_short_titles(comparison: Comparison) -> Comparison:
    names = short_names(Kernel(kernel.title, kernel.name, kernel.title, ()) for kernel in comparison.kernels)
    steps = (replace(s, kernels=tuple(replace(k, title=names[k.title]) for k in s.kernels)) for s in comparison.steps)
    return replace(comparison, steps=tuple(steps))


def has_section(step: Transition) -> bool:
    """An unchanged file of a folder gets only a row in the overview."""
    has_other_output = step.output is not None and step.output.outcome != "agrees"
    return not step.file or bool(step.new_findings) or has_other_output or any(map(is_notable, step.kernels))


def overview(comparison: Comparison) -> list[Block]:
    """A row for each file, or kernels by step where there are several steps."""
    steps = comparison.steps
    if any(step.file for step in steps):
        return [Table(FILE_HEADERS, tuple(map(file_row, steps)))]
    rows = tuple(
        (title, *(steps[at[0]].kernels[at[1]].verdict if at else "-" for at in cells))
        for title, cells in matrix(comparison)
    )
    return [Table(("Kernel", *(step.title for step in steps)), rows)] if rows else []


def file_row(step: Transition) -> tuple[str, str, str]:
    archs = " → ".join(dict.fromkeys(str(build.arch) for build in (step.old, step.new) if build.arch))
    return f"`{step.file}`", archs or "-", step.error or headline(step)


def matrix(comparison: Comparison) -> list[tuple[str, list[Position | None]]]:
    """For each kernel, its position in each step, or None if the step lacks it."""
    steps = comparison.steps
    if len(steps) < 2:
        return []
    rows: dict[tuple[str, int], tuple[str, list[Position | None]]] = {}
    for column, step in enumerate(steps):
        overloads: Counter[str] = Counter()
        for index, kernel in enumerate(step.kernels):
            overloads[kernel.title] += 1
            row = rows.setdefault((kernel.title, overloads[kernel.title]), (title_of(kernel), [None] * len(steps)))
            row[1][column] = column, index
    return list(rows.values())


def verdict_label(kernel: KernelChange) -> str:
    if kernel.trial and kernel.trial.difference and kernel.trial.difference.is_rounding_only:
        return f"{kernel.verdict}, rounding differs"
    results = {"agrees": "results agree", "differs": "results differ"}
    return f"{kernel.verdict}, {results[kernel.outcome]}" if kernel.outcome else kernel.verdict


def lead_view(step: Transition) -> list[Block]:
    return [*consequences_view(step), Text(headline(step))]


def stat_columns(kernels: list[KernelChange]) -> list[Column]:
    sides = [side for kernel in kernels for side in (kernel.old, kernel.new) if side]
    columns = [column for column in _COLUMNS if any(map(column.has_value, sides))]
    return [column for column in columns if column != _CODE_SIZE or _SASS_COUNT not in columns]


def stats_view(kernels: list[KernelChange]) -> list[Block]:
    columns = stat_columns(kernels)
    rows = tuple((title_of(k), verdict_label(k), *(column.cell(k) for column in columns)) for k in kernels)
    return [Table(("Kernel", "Verdict", *(column.title for column in columns)), rows)] if rows else []


def is_listed(kernel: KernelChange, step: Transition) -> bool:
    return len(step.kernels) <= _MANY_KERNELS or is_notable(kernel) or kernel.machine is not None


def is_notable(kernel: KernelChange) -> bool:
    return bool(kernel.verdict != "identical" or kernel.worse or kernel.better or kernel.trial or kernel.new_findings)


def iter_summaries(step: Transition) -> Iterator[Block]:
    for kernel in sorted(step.kernels, key=lambda kernel: not kernel.is_changed):
        if kernel.trial or kernel.old_title or (kernel.machine and not step.changed):
            blocks: list[Block] = [Text(text) for text in kernel_sentences(kernel, step)]
            blocks += (text for line in line_summaries(kernel, step) for text in _iter_line_summary(line))
            yield Group(title_of(kernel), tuple(blocks))


def _iter_line_summary(line: LineSummary) -> Iterator[Text]:
    if line.at:
        yield Text(quoted_line(line), "muted", line.at)
        yield Text(f"    {line.sentence}")
    else:
        yield Text(line.sentence)


def quoted_line(line: LineSummary) -> str:
    texts = (text and shorten(text.replace("`", "'"), _WIDEST_LINE) for text in (line.old_text, line.text))
    old, new = (text and f"`{text}`" for text in texts)
    return f"{new} (was {old})" if old and new else new or f"{old} (old side)"


def _iter_listings(step: Transition, spelling: bool) -> Iterator[Block]:
    for kernel in step.kernels:
        code = kernel.code if step.changed else kernel.machine or kernel.code  # SASS would drown the real changes
        if code and (code.count("changed") or (spelling and code.count("spelling"))):
            yield Group(
                f"{title_of(kernel)}, {listing_caption(code)}", (Code("\n".join(_iter_lines(code, step, spelling))),)
            )


def _iter_lines(code: CodeChange, step: Transition, spelling: bool) -> Iterator[str]:
    headings = SourceHeadings(code, step)
    for is_shown, rows in iter_runs(code, step, spelling):
        if not is_shown:
            yield f"  ... {fold_label(rows)}"
            continue
        for row in rows:
            yield from (f"// {at}  {text}".rstrip() for at, text in headings.above(row))
            yield from _iter_row_lines(row, spelling)


def _iter_row_lines(row: Row, spelling: bool) -> Iterator[str]:
    if row.kind == "changed":
        if row.old:
            yield from _iter_changed_line("-", row.old)
        if row.new:
            yield from _iter_changed_line("+", row.new)
    elif row.kind == "spelling" and spelling:
        if row.old:
            yield f"< {row.old.text}"
        if row.new:
            yield f"> {row.new.text}"
    elif row.new:
        yield f"{'~' if row.kind == 'spelling' else ' '} {row.new.text}"


def _iter_changed_line(sign: str, line: Line) -> Iterator[str]:
    yield f"{sign} {line.text}"
    carets = ""
    for start, end in line.marked_parts:
        carets = carets.ljust(start) + "^" * (end - start)
    if carets:
        yield f"  {carets}"
