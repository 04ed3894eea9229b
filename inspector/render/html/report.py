"""Collects the data for a report's page. The templates only loop over it and print."""

from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup
from msgspec.structs import replace

from inspector.analysis.precompute import precompute
from inspector.analysis.session import Call, Session, derived
from inspector.model.device_findings import Race
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.reference.glossary import concepts
from inspector.render.blocks import Block, Figure, Text
from inspector.render.html.features import COLUMNS, MARKS, SECTIONS, WORST_ACCESS, Section
from inspector.render.html.listings import CodePane, code_panes, iter_listings
from inspector.render.html.margin import Margin
from inspector.render.html.markup import render_page
from inspector.render.html.program import Program
from inspector.render.html.source import SourcePane
from inspector.render.views.device.live import peak_marks
from inspector.render.views.findings import shown_findings, tone_of
from inspector.render.views.glossary import listing_terms, since_text
from inspector.render.views.launch.chain import call_cards, stub_cards
from inspector.render.views.launch.geometry import (
    VERDICT_WORDS,
    WHAT_ACCEPTED_MEANS,
    launch_reason,
    launch_text,
    picture,
)
from inspector.render.views.launch.params import layouts
from inspector.render.views.summary import build_line, headline, notes_view

_STYLES = ["blocks.css", *(f"report/{name}.css" for name in ("layout", "source", "code", "launch"))]
_SCRIPTS = ["report/main.js"]
_FEW_KERNELS = 2  # with more, the page opens with their table
_DEFERRING_KERNELS = 20  # above this, the browser parses a card or a kernel's group only when it is shown
# A file this small gets shorter panes, which keeps the launch's cards on the first screen. The picture of a race
# needs that room more.
_SMALL_SOURCE_LINES = 40
_SMALL_LISTING_ROWS = 80


@dataclass
class KernelTable:
    target: Target
    columns: dict[str, dict[str, Figure]]


def report_page(inspection: Inspection, index_link: str | None, comparison: Markup | None) -> str:
    precompute(inspection, (Call(_kernel_section, (section,)) for section in SECTIONS if section.simulates))
    host = inspection.host
    marks = [mark for marker in MARKS for mark in marker(inspection)]
    source = SourcePane(inspection, (mark.at for mark in marks))
    code = {target.arch: code_panes(inspection, target, source) for target in inspection.targets}
    shown = _without_hidden_lines(inspection, source)
    program = Program(inspection, source, code)
    marks += (mark for arch, panes in code.items() for each in iter_listings(panes) for mark in peak_marks(each, arch))
    margin = Margin(marks, program)
    terms = listing_terms(iter_listings(pane for panes in code.values() for pane in panes))
    launches = [(index, launch) for index, launch in enumerate(inspection.launches) if source.key_of(launch.at)]
    tables = [_kernel_table(inspection, target) for target in inspection.targets]
    return render_page(
        "report/page.html",
        styles=[*_STYLES, "diff.css"] if comparison else _STYLES,
        scripts=[*_SCRIPTS, "diff.js"] if comparison else _SCRIPTS,
        inspection=inspection,
        index_link=index_link,
        build_line=build_line(inspection),
        headline=headline(shown),
        notes=[*notes_view(inspection), *_performance_warnings(inspection)],
        findings=[
            (finding, tone_of(finding), program.address_of(finding.finding)) for finding in shown_findings(inspection)
        ],
        has_many=len(inspection.kernels) > _FEW_KERNELS,
        defers=len(inspection.kernels) > _DEFERRING_KERNELS,
        is_small=_is_small(source, code.values()) and not any(isinstance(each, Race) for each in inspection.findings),
        tables=tables,
        source=source,
        code=code,
        program=program,
        margin=margin,
        data=program.data(_costliest_kernel(tables)) | {"marks": margin.marks},
        comparison=comparison,
        concepts=sorted(concepts(), key=lambda concept: concept.name.lower()),
        terms=[(term, entry, since_text(entry, term)) for term, entry in terms.items()],
        verdicts=[
            (n, launch, launch_text(launch), launch_reason(launch), picture(launch.geometry)) for n, launch in launches
        ],
        verdict_words=VERDICT_WORDS,
        what_accepted_means=WHAT_ACCEPTED_MEANS,
        call_cards={index: call_cards(launch, inspection) for index, launch in launches},
        stub_cards={stub.symbol: stub_cards(stub, host, inspection.run) for stub in host.stubs} if host else {},
        layouts={target.arch: layouts(inspection, target) for target in inspection.targets},
        sections=_sections(inspection, shown),
    )


def _performance_warnings(inspection: Inspection) -> list[Text]:
    """These lead the page, as findings do. Other warnings are only in the Diagnostics section and at their line."""
    return [Text(each.message, "warning", each.at) for each in inspection.diagnostics if each.is_performance_warning]


def _kernel_table(inspection: Inspection, target: Target) -> KernelTable:
    columns = {column.header: dict(column.figures(inspection, target)) for column in COLUMNS}
    return KernelTable(target, {header: figures for header, figures in columns.items() if figures})


def _costliest_kernel(tables: list[KernelTable]) -> str | None:
    """The kernel with the worst memory access on the first architecture, if that access is bad enough to warn of."""
    figures = tables[0].columns.get(WORST_ACCESS, {}) if tables else {}
    costly = [symbol for symbol, figure in figures.items() if figure.tone == "warning"]
    return max(costly, key=lambda symbol: figures[symbol].rank, default=None)


def _is_small(source: SourcePane, code: Iterable[list[CodePane]]) -> bool:
    source_lines = sum(file.shown_length for file in source.files)
    longest_listing = max((len(listing.rows) for panes in code for listing in iter_listings(panes)), default=0)
    return source_lines <= _SMALL_SOURCE_LINES and longest_listing <= _SMALL_LISTING_ROWS


def _without_hidden_lines(inspection: Inspection, source: SourcePane) -> Inspection:
    """Drops a library's functions and variables if the source pane does not show their lines."""

    def is_shown(at: Location) -> bool:
        return source.key_of(at) is not None

    return replace(
        inspection,
        functions=tuple(function for function in inspection.functions if is_shown(function.at)),
        timelines=tuple(timeline for timeline in inspection.timelines if is_shown(timeline.at)),
        variables=tuple(variable for variable in inspection.variables if is_shown(variable.at) or variable.symbols),
    )


@derived
def _kernel_section(session: Session, section: Section) -> list[Block]:
    return section.of(session.inspection)


def _sections(inspection: Inspection, shown: Inspection) -> dict[str, list[tuple[Section, list[Block]]]]:
    """Groups the sections by their place on the page. After a failed compile, the diagnostics come first."""
    placed: dict[str, list[tuple[Section, list[Block]]]] = {"first": [], "kernel": [], "file": []}
    for section in SECTIONS:
        if blocks := _kernel_section(Session.of(inspection), section) if section.is_per_kernel else section.of(shown):
            place = "kernel" if section.is_per_kernel else "file"
            if inspection.failed and section.anchor == "diagnostics":
                place = "first"
            placed[place].append((section, blocks))
    return placed
