"""Results as pages and as JSON."""

from inspector.model.changes import Comparison
from inspector.model.program import Inspection


def to_html(result: Inspection | Comparison) -> str:
    """One self-contained page."""
    if isinstance(result, Comparison):
        from inspector.render.diff_html import comparison_page

        return comparison_page(result)

    from inspector.render.pages import page_for

    return page_for(result)


def to_json(result: Inspection | Comparison) -> str:
    """The JSON that `--json` prints."""
    if isinstance(result, Comparison):
        from inspector.render.diff_json import comparison_json

        return comparison_json(result)

    from inspector.render.json import inspection_json

    return inspection_json(result)
