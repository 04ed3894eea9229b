"""The page that suits an Inspection. Each kind's code is loaded only when it is needed."""

from inspector.model.changes import Comparison
from inspector.model.program import Inspection


def page_for(inspection: Inspection, index_link: str | None, comparison: Comparison | None) -> str:
    binary = inspection.binary
    has_panes = inspection.files or any(target.sass for target in inspection.targets)
    if binary and not (has_panes and binary.format in ("PTX file", "cubin")):  # one image reads as its source does
        from inspector.render.html.built import built_page

        return built_page(inspection, binary, index_link)

    from inspector.render.html.report import report_page

    if comparison is None:
        return report_page(inspection, index_link, None)

    from inspector.render.html.diff import comparison_section

    return report_page(inspection, index_link, comparison_section(comparison))
