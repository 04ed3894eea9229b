"""What goes on a chapter's page. The template only loops and prints."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from inspector.model.program import Inspection
from inspector.model.source import SourceLine
from inspector.render.blocks import Block, Code, Group, Listing, Text
from inspector.render.html.markup import coloured_lines, environment, render_page
from inspector.render.views import VIEWS
from inspector.render.views.diagnostics import diagnostics_view
from inspector.render.views.excerpt import source_as_code
from inspector.render.views.findings import tone_of
from inspector.render.views.glossary import Terms, listing_terms
from inspector.render.views.split import LEGEND, functions_view, gutter_mark


@dataclass
class Heading:
    level: int
    title: str
    anchor: str


@dataclass
class Said:
    tone: str
    label: str
    text: str
    advice: str = ""


@dataclass
class CodeRow:
    code: Markup
    line: SourceLine
    mark: str = ""
    said: list[Said] = field(default_factory=list)


@dataclass
class Fold:
    title: str
    blocks: Sequence[Block]
    terms: Terms = field(default_factory=dict)


@dataclass
class ListingCard:
    line: int
    name: str | None
    file: str  # as its instructions name it
    status: str
    verdict: str
    rows: list[CodeRow]
    remarks: list[Block]
    folds: list[Fold]


@dataclass
class PastedCard:
    line: int
    title: str
    code: Code
    verdict: Text
    differences: Sequence[str]
    folds: list[Fold]


@dataclass
class Filled:
    """Blocks in the chapter's own flow: a marker's, or a verbatim block that is left alone."""

    blocks: Sequence[Block]


Part = Markup | ListingCard | PastedCard | Filled


def chapter_page(title: str, tally: str, headings: list[Heading], parts: list[Part], index_link: str | None) -> str:
    levels = sorted({heading.level for heading in headings if heading.level > 1 or heading.title != title})[:2]
    return render_page(
        "chapter.html",
        styles=["blocks.css", "chapter.css"],
        scripts=["chapter.js"],
        title=title,
        has_title=any(heading.level == 1 for heading in headings),
        tally=tally,
        legend=LEGEND,
        contents=[(h, levels.index(h.level)) for h in headings if h.level in levels and h.title != title],
        parts=parts,
        index_link=index_link,
        source_as_code=source_as_code,
    )


def cell_html(blocks: Sequence[Block]) -> str:
    """For a notebook's output."""
    return environment().get_template("chapter-cell.html").render(blocks=blocks, source_as_code=source_as_code)


def plain_rows(text: str) -> list[CodeRow]:
    return [CodeRow(code, SourceLine("")) for code in coloured_lines(text, "cuda")]


def compiled_rows(text: str, inspection: Inspection) -> tuple[list[CodeRow], list[Block]]:
    """The listing with its gutter and messages, and the messages that belong to none of its lines."""
    rows = plain_rows(text)
    launches = {launch.at.line for launch in inspection.launches if launch.at.file == inspection.name}
    for number, (row, line) in enumerate(zip(rows, inspection.files[0].lines, strict=False), start=1):
        row.line, row.mark = line, gutter_mark(line, number in launches)
    findings = (finding for finding in inspection.findings if finding.kind != "unused_kernel")  # as in most listings
    messages = [
        *((d.at, Said(_tone(d.severity), d.severity, d.message, d.hint or "")) for d in inspection.diagnostics),
        *((f.at, Said(tone_of(f), "note", f.message, f"{f.evidence} {f.advice}")) for f in findings),
    ]
    elsewhere: list[Block] = []
    for at, said in messages:
        if at and at.file == inspection.name and 0 < at.line <= len(rows):
            rows[at.line - 1].said.append(said)
        else:
            elsewhere.append(Text(f"{said.label}: {said.text}", "error" if said.tone == "error" else "warning", at))
    return rows, elsewhere


def _tone(severity: str) -> str:
    return "error" if severity == "error" else "warning"


def listing_folds(inspection: Inspection) -> list[Fold]:
    has_code = not inspection.failed and any(t.ptx and t.ptx.functions for t in inspection.targets)
    has_kernels = not inspection.failed and inspection.kernels
    table = [
        ("Launch", VIEWS["launch"], not inspection.failed and inspection.launches),
        ("Parameters", VIEWS["params"], has_kernels),
        ("Stub", VIEWS["stub"], has_kernels),
        ("PTX", VIEWS["ptx"], has_code),
        ("SASS", VIEWS["sass"], has_code),
        ("Resources", VIEWS["resources"], has_kernels),
        ("Occupancy", VIEWS["occupancy"], has_kernels),
        ("Functions", functions_view, not inspection.failed and (inspection.functions or inspection.variables)),
        ("Messages in full", diagnostics_view, inspection.diagnostics),
    ]
    views = [(title, view(inspection)) for title, view, is_wanted in table if is_wanted]
    return [Fold(title, blocks, listing_terms(_listings_in(blocks))) for title, blocks in views]


def _listings_in(groups: Sequence[Block]) -> list[Listing]:
    return [b for group in groups if isinstance(group, Group) for b in group.blocks if isinstance(b, Listing)]
