"""What goes on the report and index pages. The templates only loop and print."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from inspector.model.program import Inspection
from inspector.render.blocks import Block, Code, Group
from inspector.render.html.markup import environment, render_page
from inspector.render.html.panes import Panes
from inspector.render.views import VIEWS
from inspector.render.views.findings import shown_findings, tone_of
from inspector.render.views.geometry import picture, shape_text
from inspector.render.views.glossary import listing_terms, since_text
from inspector.render.views.launch import call_cards, stub_cards
from inspector.render.views.occupancy import occupancy_view
from inspector.render.views.params import layouts
from inspector.render.views.runs_on import runs_on_view
from inspector.render.views.split import functions_view
from inspector.render.views.summary import build_line, headline, notes_view
from inspector.render.words import shorten

_STYLES = ["blocks.css", "report.css", "explain.css"]
_SCRIPTS = ["tables.js", "listing.js", "explain.js", "report.js"]
_MANY_KERNELS = 8
_DEFERRING_KERNELS = 100  # above this, the browser parses a card or a stub only when it is shown
_LONGEST_RAW_FILE = 200_000  # characters


@dataclass
class Section:
    anchor: str
    title: str
    blocks: list[Block]


@dataclass
class Choice:
    """One entry of the launch chooser: a launch site with one of its kernels, or either alone."""

    label: str
    launch: int | None
    symbol: str | None
    through_stub: bool


def report_page(inspection: Inspection, index_link: str | None, comparison: Markup | None) -> str:
    host = inspection.host
    before, after = _sections(inspection)
    panes = Panes(inspection)
    return render_page(
        "report.html",
        styles=[*_STYLES, "diff.css"] if comparison else _STYLES,
        scripts=[*_SCRIPTS, "diff.js"] if comparison else _SCRIPTS,
        inspection=inspection,
        index_link=index_link,
        build_line=build_line(inspection),
        headline=headline(inspection),
        notes=notes_view(inspection),
        findings=[(finding, tone_of(finding)) for finding in shown_findings(inspection)],
        panes=panes,
        comparison=comparison,
        defers=len(inspection.kernels) > _DEFERRING_KERNELS,
        terms=[(term, said, since_text(said, term)) for term, said in listing_terms(panes.listings).items()],
        verdicts=[(launch, shape_text(launch.geometry), picture(launch.geometry)) for launch in inspection.launches],
        choices=_choices(inspection),
        call_cards=[call_cards(launch, inspection) for launch in inspection.launches],
        stub_cards={stub.symbol: stub_cards(stub, host) for stub in host.stubs} if host else {},
        layouts={target.arch: layouts(inspection, target) for target in inspection.targets},
        sections_before=before,
        sections_after=after,
    )


def prepare_templates(*others: str) -> None:
    for name in ("base", "blocks", "report", "panes", "launch", "glossary", *others):
        environment().get_template(f"{name}.html")


def _sections(inspection: Inspection) -> tuple[list[Section], list[Section]]:
    """Those above the panes and those below. A section with nothing to show is left out."""
    table: list[tuple[str, str, Callable[[Inspection], list[Block]], object]] = [
        ("diagnostics", "Diagnostics", VIEWS["diagnostics"], inspection.diagnostics),
        ("functions", "Functions", functions_view, inspection.functions or inspection.variables),
        ("resources", "Resources", VIEWS["resources"], inspection.kernels),
        ("occupancy", "Occupancy", partial(occupancy_view, folded=True), inspection.kernels),
        ("runs-on", "Runs on", runs_on_view, inspection.images),
        ("stub", "Stub", VIEWS["stub"], inspection.host),
        ("fatbin", "Fatbin", VIEWS["fatbin"], inspection.fatbin),
        ("cubin", "Cubin", VIEWS["elf"], any(image.sections for image in inspection.images)),
        ("steps", "Build steps", VIEWS["steps"], inspection.steps),
        ("raw", "Raw files", _raw_files, inspection.targets),
    ]
    first = (
        {"diagnostics"} if inspection.failed else {"resources"} if len(inspection.kernels) > _MANY_KERNELS else set()
    )
    sections = [Section(anchor, title, view(inspection)) for anchor, title, view, wanted in table if wanted]
    return [s for s in sections if s.anchor in first], [s for s in sections if s.anchor not in first]


def _raw_files(inspection: Inspection) -> list[Block]:
    files = [(f"PTX for {t.arch}", t.ptx_text, t.arch) for t in inspection.targets if t.ptx_text]
    stub = [(inspection.host.stub_name, inspection.host.stub_file, None)] if inspection.host else []
    return [
        Group(
            title + (f" (the first {_LONGEST_RAW_FILE:,} characters)" if len(text) > _LONGEST_RAW_FILE else ""),
            (Code(shorten(text, _LONGEST_RAW_FILE)),),
            arch,
            folded=True,
        )
        for title, text, arch in (*files, *stub)
    ]


def _choices(inspection: Inspection) -> list[Choice]:
    titles = {kernel.symbol: shorten(kernel.title, 70) for kernel in inspection.kernels}
    choices = [
        Choice(
            f"{titles.get(symbol or '') or launch.kernel or launch.callee}, "
            + (f"line {launch.at.line}" if launch.at.file == inspection.name else str(launch.at)),
            index,
            symbol,
            launch.kind == "host",
        )
        for index, launch in enumerate(inspection.launches)
        for symbol in (launch.has_code and launch.symbols) or (None,)
    ]
    launched = {choice.symbol for choice in choices}
    choices.sort(key=lambda choice: not choice.through_stub)
    return choices + [Choice(title, None, symbol, True) for symbol, title in titles.items() if symbol not in launched]
