"""The data for a comparison page, and for the Changes section of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby

from markupsafe import Markup

from inspector.model.changes import CodeChange, Comparison, KernelChange, Line, Row, Transition
from inspector.model.source import Location
from inspector.render.blocks import Block, Code, Text
from inspector.render.html.markup import environment, render_page
from inspector.render.views.diff import changes
from inspector.render.views.diff.consequences import nvvm_notes, performance_summary, title_of
from inspector.render.views.diff.rows import SourceHeadings, fold_label, iter_runs, listing_caption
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
    headings: list[tuple[str, Location, str]]  # anchor, source line, and its text
    starts_change: bool


@dataclass
class Run:
    fold: str | None  # None for rows that are always shown
    has_spelling: bool
    rows: list[PageRow]


@dataclass
class PageLineSummary:
    at: Location | None
    anchor: str | None  # of the first changed row from that line
    source: str
    sentence: str


@dataclass
class Card:
    anchor: str
    title: str
    verdict: str
    sentences: list[str]
    effect: str
    lines: list[PageLineSummary]
    caption: str
    is_open: bool
    is_change: bool  # `n` and `p` stop in it even while it is closed
    runs: list[Run]


@dataclass
class Link:
    """A table cell, optionally linked to a card."""

    text: str
    anchor: str | None = None
    kind: str = ""  # a verdict or an effect, which gives it its colour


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
        [
            Link(title, _first_anchor(steps, cells)),
            *(_verdict_link(steps[at[0]], *at) if at else Link("-") for at in cells),
        ]
        for title, cells in changes.matrix(comparison)
    ]
    return LinkTable(("Kernel", *(step.title for step in steps)), rows) if rows else None


def _first_anchor(steps: Sequence[Transition], cells: list[changes.Position | None]) -> str | None:
    return next(filter(None, (_anchor(steps[at[0]], *at) for at in cells if at)), None)


def _file_links(step: Transition, index: int) -> list[Link]:
    file, archs, result = changes.file_row(step)
    anchor = f"step-{index}" if changes.has_section(step) else None
    kind = "failed" if step.error else "changed" if step.changed else ""
    return [Link(file, anchor), Link(archs), Link(result, kind=kind)]


def _verdict_link(step: Transition, step_index: int, index: int) -> Link:
    kernel = step.kernels[index]
    effect = _effect(kernel)
    label = changes.verdict_label(kernel)
    if effect in ("worse", "better"):
        label = f"{label}, {effect}"
    return Link(label, _anchor(step, step_index, index), effect or kernel.verdict)


def _effect(kernel: KernelChange) -> str:
    """What the change means for the user. A broken kernel is never shown as better."""
    if kernel.is_broken:
        return "broken"
    if kernel.worse:
        return "worse"
    return "better" if kernel.better else ""


def _figures(step: Transition, step_index: int) -> LinkTable | None:
    listed = {index: kernel for index, kernel in enumerate(step.kernels) if changes.is_listed(kernel, step)}
    columns = changes.stat_columns(list(listed.values()))
    rows = [
        [
            Link(title_of(kernel), _anchor(step, step_index, index)),
            Link(changes.verdict_label(kernel), kind="broken" if _effect(kernel) == "broken" else kernel.verdict),
            *(Link(column.cell(kernel), kind=_direction(kernel, column)) for column in columns),
        ]
        for index, kernel in listed.items()
    ]
    return LinkTable(("Kernel", "Verdict", *(column.title for column in columns)), rows) if rows else None


def _direction(kernel: KernelChange, column: changes.Column) -> str:
    if column.resource in kernel.worse:
        return "worse"
    return "better" if column.resource in kernel.better else ""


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
        runs = list(self._iter_runs(anchor, code, step)) if code else []
        headings = (heading for run in runs for row in run.rows for heading in row.headings)
        line_anchors: dict[Location | None, str] = {at: target for target, at, _ in reversed(list(headings))}
        is_change = kernel.is_changed or kernel.is_broken or (kernel.machine is not None and not step.changed)
        is_open = is_change and self.open_rows_left > 0
        self.open_rows_left -= sum(len(run.rows) for run in runs if is_open and not run.fold)
        performance = performance_summary(kernel)
        return Card(
            anchor=anchor,
            title=title_of(kernel),
            verdict=kernel.verdict,
            sentences=[*kernel_sentences(kernel, step), *([sentence(performance)] if performance else [])],
            effect=_effect(kernel),
            lines=[
                PageLineSummary(line.at, line_anchors.get(line.at), changes.quoted_line(line), line.sentence)
                for line in line_summaries(kernel, step)
            ],
            caption=listing_caption(code) if code else "",
            is_open=is_open,
            is_change=is_change,
            runs=runs,
        )

    def _iter_runs(self, anchor: str, code: CodeChange, step: Transition) -> Iterator[Run]:
        headings, numbers = SourceHeadings(code, step), count()

        def headings_above(row: Row) -> list[tuple[str, Location, str]]:
            return [(f"{anchor}-line-{next(numbers)}", at, text) for at, text in headings.above(row)]

        for is_shown, rows in iter_runs(code, step, spelling=False):
            kept = rows if is_shown or len(rows) <= self.rows_left else []
            self.rows_left -= len(kept)
            page_rows = [
                PageRow(row.kind, _cell(row.old), _cell(row.new), headings_above(row), is_changed and not index)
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
