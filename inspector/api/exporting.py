"""Results as pages and as JSON."""

from inspector.model.program import Inspection


def to_html(result: Inspection) -> str:
    """One self-contained page."""
    from inspector.render.html import report_page

    return report_page(result)


def to_json(result: Inspection) -> str:
    """The JSON that `--json` prints."""
    from inspector.render.json import inspection_json

    return inspection_json(result)
