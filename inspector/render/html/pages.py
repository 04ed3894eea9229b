"""Chooses the page for an Inspection."""

from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.render.html.built import built_page
from inspector.render.html.diff import comparison_section
from inspector.render.html.report import report_page


def page_for(inspection: Inspection, index_link: str | None, comparison: Comparison | None) -> str:
    binary = inspection.binary
    has_panes = inspection.files or any(target.sass for target in inspection.targets)
    if binary and not (has_panes and binary.format in ("PTX file", "cubin")):  # a single image gets a normal report
        return built_page(inspection, binary, index_link)

    if comparison is None:
        return report_page(inspection, index_link, None)

    return report_page(inspection, index_link, comparison_section(comparison))
