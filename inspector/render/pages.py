"""The page that suits an Inspection."""

from inspector.model.program import Inspection
from inspector.render.built_html import built_page
from inspector.render.html import report_page


def page_for(inspection: Inspection, index_link: str | None = None) -> str:
    if inspection.binary:
        return built_page(inspection, inspection.binary, index_link)
    return report_page(inspection, index_link)
