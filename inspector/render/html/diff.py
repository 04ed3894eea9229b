"""What goes on a comparison's page, and in the comparison section of a report. The templates only loop and print."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from inspector.model.changes import CodeChange, Comparison, KernelChange, Line, Row, Transition
from inspector.render.blocks import Block, Code, Text
from inspector.render.html.markup import environment, render_page
from inspector.render.views.changes import SourceNotes, fold_label, iter_runs, matrix_view, title_of, verdicts_view
from inspector.render.views.diff_words import sentences, set_aside

_MOST_ROWS = 20_000  # on one page; past that, folded rows are only counted


@dataclass
class Cell:
    pieces: list[tuple[str, bool]]  # text, and whether it is marked
    is_label: bool


@dataclass
class PageRow:
    kind: str
    old: Cell | None
    new: Cell | None
    source: str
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
    tally: str
    is_open: bool
    runs: list[Run]


@dataclass
class PageStep:
    step: Transition
    blocks: list[Block]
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
    """For any page that carries diff.css and diff.js beside blocks.css."""
    cards = _Cards()
    steps = []
    for index, step in enumerate(comparison.steps):
        if step.raw is None:
            steps.append(PageStep(step, verdicts_view(step), list(cards.iter_cards(step, index))))
        else:
            steps.append(PageStep(step, [*verdicts_view(step), Code(step.raw or "The texts are equal.")], []))
    first = [*(Text(str(note), "muted") for note in comparison.notes), *matrix_view(comparison)]
    return Markup(environment().get_template("diff_section.html").render(first=first, steps=steps, level=heading_level))


class _Cards:
    def __init__(self) -> None:
        self.room = _MOST_ROWS

    def iter_cards(self, step: Transition, step_index: int) -> Iterator[Card]:
        """Those that differ come first."""
        for index, kernel in sorted(enumerate(step.kernels), key=lambda entry: not entry[1].differs):
            if kernel.verdict != "identical" or kernel.machine:
                yield self._card(f"change-{step_index}-{index}", kernel, step)

    def _card(self, anchor: str, kernel: KernelChange, step: Transition) -> Card:
        code = kernel.machine or kernel.code
        return Card(
            anchor=anchor,
            title=title_of(kernel),
            verdict=kernel.verdict,
            sentences=sentences(kernel, step) if kernel.differs or kernel.machine or kernel.old_title else [],
            tally=f"{code.level.upper()}: {set_aside(code)}" if code else "",
            is_open=kernel.differs or (kernel.machine is not None and not step.changed),
            runs=list(self._iter_runs(code, step)) if code else [],
        )

    def _iter_runs(self, code: CodeChange, step: Transition) -> Iterator[Run]:
        notes = SourceNotes(step)
        for is_shown, rows in iter_runs(code.rows, spelling=False):
            kept = rows if is_shown or len(rows) <= self.room else []
            self.room -= len(kept)
            page_rows = [
                PageRow(row.kind, _cell(row.old), _cell(row.new), _source(row, notes), is_changed and not index)
                for is_changed, run in groupby(kept, key=lambda row: row.kind == "changed")
                for index, row in enumerate(run)
            ]
            yield Run(None if is_shown else fold_label(rows), any(row.kind == "spelling" for row in kept), page_rows)


def _source(row: Row, notes: SourceNotes) -> str:
    line = row.new if row.new and row.new.at else row.old
    return notes.beside(line, line is row.old) if line and row.kind == "changed" else ""


def _cell(line: Line | None) -> Cell | None:
    if line is None:
        return None
    pieces, done = [], 0
    for start, end in line.marked_parts:
        pieces += [(line.text[done:start], False), (line.text[start:end], True)]
        done = end
    return Cell([*pieces, (line.text[done:], False)], line.text.endswith(":"))
