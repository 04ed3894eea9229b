"""What goes on a report's page. The templates only loop and print."""

from dataclasses import dataclass

from markupsafe import Markup
from msgspec.structs import replace

from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Figure
from inspector.render.html.features import COLUMNS, MARKS, SECTIONS, Section
from inspector.render.html.listings import code_panes, iter_listings
from inspector.render.html.margin import Margin
from inspector.render.html.markup import render_page
from inspector.render.html.program import Program
from inspector.render.html.source import SourcePane
from inspector.render.views.device.live import peak_marks
from inspector.render.views.findings import shown_findings, tone_of
from inspector.render.views.glossary import listing_terms, since_text
from inspector.render.views.launch.chain import call_cards, stub_cards
from inspector.render.views.launch.geometry import launch_text, picture
from inspector.render.views.launch.params import layouts
from inspector.render.views.summary import build_line, headline, notes_view

_STYLES = ["blocks.css", *(f"report/{name}.css" for name in ("layout", "source", "code", "launch"))]
_SCRIPTS = ["report/main.js"]
_FEW_KERNELS = 2  # with more, the page opens with their table
_DEFERRING_KERNELS = 20  # above this, the browser parses a card or a kernel's group only when it is shown


@dataclass
class KernelTable:
    target: Target
    columns: dict[str, dict[str, Figure]]


def report_page(inspection: Inspection, index_link: str | None, comparison: Markup | None) -> str:
    host = inspection.host
    marks = [mark for marker in MARKS for mark in marker(inspection)]
    source = SourcePane(inspection, (mark.at for mark in marks))
    code = {target.arch: code_panes(inspection, target, source) for target in inspection.targets}
    shown = _narrowed(inspection, source)
    program = Program(inspection, source, code)
    marks += (mark for arch, panes in code.items() for each in iter_listings(panes) for mark in peak_marks(each, arch))
    margin = Margin(marks, program)
    terms = listing_terms(iter_listings(pane for panes in code.values() for pane in panes))
    launches = [(index, launch) for index, launch in enumerate(inspection.launches) if source.key_of(launch.at)]
    return render_page(
        "report/page.html",
        styles=[*_STYLES, "diff.css"] if comparison else _STYLES,
        scripts=[*_SCRIPTS, "diff.js"] if comparison else _SCRIPTS,
        inspection=inspection,
        index_link=index_link,
        build_line=build_line(inspection),
        headline=headline(shown),
        notes=notes_view(inspection),
        findings=[
            (finding, tone_of(finding), program.address_of(finding.finding)) for finding in shown_findings(inspection)
        ],
        has_many=len(inspection.kernels) > _FEW_KERNELS,
        defers=len(inspection.kernels) > _DEFERRING_KERNELS,
        tables=[_kernel_table(inspection, target) for target in inspection.targets],
        source=source,
        code=code,
        program=program,
        margin=margin,
        data=program.data() | {"marks": margin.marks},
        comparison=comparison,
        terms=[(term, said, since_text(said, term)) for term, said in terms.items()],
        verdicts=[(n, launch, launch_text(launch), picture(launch.geometry)) for n, launch in launches],
        call_cards={index: call_cards(launch, inspection) for index, launch in launches},
        stub_cards={stub.symbol: stub_cards(stub, host) for stub in host.stubs} if host else {},
        layouts={target.arch: layouts(inspection, target) for target in inspection.targets},
        sections=_sections(shown),
    )


def _kernel_table(inspection: Inspection, target: Target) -> KernelTable:
    columns = {column.header: dict(column.figures(inspection, target)) for column in COLUMNS}
    return KernelTable(target, {header: figures for header, figures in columns.items() if figures})


def _narrowed(inspection: Inspection, source: SourcePane) -> Inspection:
    """Without the functions and variables of a library that the page does not show."""

    def is_shown(at: Location) -> bool:
        return source.key_of(at) is not None

    return replace(
        inspection,
        functions=tuple(function for function in inspection.functions if is_shown(function.at)),
        timelines=tuple(timeline for timeline in inspection.timelines if is_shown(timeline.at)),
        variables=tuple(variable for variable in inspection.variables if is_shown(variable.at) or variable.symbols),
    )


def _sections(inspection: Inspection) -> dict[str, list[tuple[Section, list[Block]]]]:
    """By where they stand. Why a compile failed comes before all else."""
    placed: dict[str, list[tuple[Section, list[Block]]]] = {"first": [], "kernel": [], "file": []}
    for section in SECTIONS:
        if section.is_wanted(inspection) and (blocks := section.view(inspection)):
            is_first = inspection.failed and section.anchor == "diagnostics"
            placed["first" if is_first else section.about].append((section, blocks))
    return placed
