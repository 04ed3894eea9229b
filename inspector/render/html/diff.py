"""The data for a comparison page, and for the Changes section of a report."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from inspector.model.changes import CodeChange, Comparison, KernelChange, Line, Transition
from inspector.render.blocks import Block, Code, Table, Text
from inspector.render.html.markup import environment, render_page
from inspector.render.views.diff import changes
from inspector.render.views.diff.consequences import nvvm_notes, performance_summary, title_of
from inspector.render.views.diff.rows import Heading, SourceHeadings, fold_label, iter_runs, listing_caption
from inspector.render.views.diff.verdicts import kernel_sentences, line_summaries
from inspector.render.words import sentence

_MOST_ROWS = 20_000  # on one page; past that, folded rows are only counted
_MOST_OPEN_ROWS = 3_000  # past that, a listing is laid out only when it is opened


@dataclass
class Cell:
    pieces: list[tuple[str, bool]]  # text, and whether it is marked
    is_label: bool


@dataclass
class PageRow:
    kind: str
    old: Cell | None
    new: Cell | None
    headings: list[Heading]
    starts_change: bool


@dataclass
class Run:
    fold: str | None  # None for rows that are always shown
    has_spelling: bool
    rows: list[PageRow]


@dataclass
class Card:
    anchor: str
    title: str
    verdict: str
    sentences: list[str]
    remarks: list[tuple[str, str, str]]  # a place, its line, and what changed there
    tally: str
    is_open: bool
    is_change: bool  # `n` and `p` stop in it
    runs: list[Run]


@dataclass
class Link:
    """A table cell, optionally linked to a card."""

    text: str
    anchor: str | None = None
    kind: str = ""  # a verdict, which gives it its colour


@dataclass
class LinkTable:
    headers: tuple[str, ...]
    rows: list[list[Link]]


@dataclass
class PageStep:
    anchor: str
    step: Transition
    lead: list[Block]
    figures: LinkTable | None
    cards: list[Card]


def comparison_page(comparison: Comparison) -> str:
    return render_page(
        "diff.html",
        styles=["blocks.css", "diff.css"],
        scripts=["tables.js", "diff.js"],
        comparison=comparison,
        section=comparison_section(comparison, heading_level=2),
    )


def comparison_section(comparison: Comparison, heading_level: int = 3) -> Markup:
    """The page that includes this must load blocks.css, diff.css and diff.js."""
    comparison, cards = changes.with_short_titles(comparison), _Cards()
    steps = [
        PageStep(
            anchor=f"step-{index}",
            step=step,
            lead=[
                *changes.lead_view(step),
                *([] if step.raw is None else [Code(step.raw or "The code is textually identical.")]),
            ],
            figures=_figures(step, index),
            cards=list(cards.iter_cards(step, index)),
        )
        for index, step in enumerate(comparison.steps)
        if changes.has_section(step)
    ]
    notes = [
        Text(text, "muted")
        for text in (*nvvm_notes(comparison), *changes.occupancy_notes(comparison), *map(str, comparison.notes))
    ]
    template = environment().get_template("diff_section.html")
    return Markup(template.render(notes=notes, overview=_overview(comparison), steps=steps, level=heading_level))


def _anchor(step: Transition, step_index: int, index: int) -> str | None:
    kernel = step.kernels[index]
    has_card = step.raw is None and (changes.is_notable(kernel) or kernel.machine or kernel.old_title)
    return f"change-{step_index}-{index}" if has_card else None


def _overview(comparison: Comparison) -> LinkTable | None:
    steps = comparison.steps
    if any(step.file for step in steps):
        return LinkTable(changes.FILE_HEADERS, [_file_links(step, index) for index, step in enumerate(steps)])
    rows = [
        [Link(title), *(_verdict_link(steps[at[0]], *at) if at else Link("-") for at in cells)]
        for title, cells in changes.matrix(comparison)
    ]
    return LinkTable(("Kernel", *(step.title for step in steps)), rows) if rows else None


def _file_links(step: Transition, index: int) -> list[Link]:
    file, archs, result = changes.file_row(step)
    anchor = f"step-{index}" if changes.has_section(step) else None
    return [Link(file, anchor), Link(archs), Link(result, kind="failed" if step.error else "changed" * step.changed)]


def _verdict_link(step: Transition, step_index: int, index: int) -> Link:
    kernel = step.kernels[index]
    words = changes.verdict_label(kernel) + ", costs more" * bool(set(kernel.worse) - {"registers"})
    return Link(words, _anchor(step, step_index, index), kernel.verdict)


def _figures(step: Transition, step_index: int) -> LinkTable | None:
    listed = [(index, kernel) for index, kernel in enumerate(step.kernels) if changes.is_listed(kernel, step)]
    match changes.stats_view([kernel for _, kernel in listed]):
        case [Table(headers, rows)]:
            links = [
                [Link(str(title), _anchor(step, step_index, index)), Link(str(verdict), kind=kernel.verdict)]
                + [Link(str(figure)) for figure in figures]
                for (index, kernel), (title, verdict, *figures) in zip(listed, rows, strict=True)
            ]
            return LinkTable(headers, links)
    return None


class _Cards:
    def __init__(self) -> None:
        self.rows_left, self.open_rows_left = _MOST_ROWS, _MOST_OPEN_ROWS

    def iter_cards(self, step: Transition, step_index: int) -> Iterator[Card]:
        """Changed kernels come first."""
        for index, kernel in sorted(enumerate(step.kernels), key=lambda entry: not entry[1].is_changed):
            if anchor := _anchor(step, step_index, index):
                yield self._card(anchor, kernel, step)

    def _card(self, anchor: str, kernel: KernelChange, step: Transition) -> Card:
        code = kernel.machine or kernel.code
        runs = list(self._iter_runs(code, step)) if code else []
        is_change = kernel.is_changed or (kernel.machine is not None and not step.changed)
        is_open = is_change and self.open_rows_left > 0
        self.open_rows_left -= sum(len(run.rows) for run in runs if is_open and not run.fold)
        performance = performance_summary(kernel)
        return Card(
            anchor=anchor,
            title=title_of(kernel),
            verdict=kernel.verdict,
            sentences=[*([sentence(performance)] if performance else []), *kernel_sentences(kernel, step)],
            remarks=[
                (str(remark.at or ""), changes.quoted_line(remark) if remark.at else "", remark.sentence)
                for remark in line_summaries(kernel, step)
            ],
            tally=listing_caption(code) if code else "",
            is_open=is_open,
            is_change=is_change,
            runs=runs,
        )

    def _iter_runs(self, code: CodeChange, step: Transition) -> Iterator[Run]:
        headings = SourceHeadings(code, step)
        for is_shown, rows in iter_runs(code, step, spelling=False):
            kept = rows if is_shown or len(rows) <= self.rows_left else []
            self.rows_left -= len(kept)
            page_rows = [
                PageRow(row.kind, _cell(row.old), _cell(row.new), headings.above(row), is_changed and not index)
                for is_changed, run in groupby(kept, key=lambda row: row.kind == "changed")
                for index, row in enumerate(run)
            ]
            yield Run(None if is_shown else fold_label(rows), any(row.kind == "spelling" for row in kept), page_rows)


def _cell(line: Line | None) -> Cell | None:
    if line is None:
        return None
    pieces, done = [], 0
    for start, end in line.marked_parts:
        pieces += [(line.text[done:start], False), (line.text[start:end], True)]
        done = end
    return Cell([*pieces, (line.text[done:], False)], line.text.endswith(":"))
