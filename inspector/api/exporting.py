"""Results as pages and as JSON."""

from collections.abc import Iterable

from inspector.api.comparing import DiffOptions, compare_architectures
from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.render.html.diff import comparison_page
from inspector.render.html.pages import page_for
from inspector.render.json.diff import comparison_json
from inspector.render.json.inspection import inspection_json


def to_html(result: Inspection | Comparison) -> str:
    """One self-contained page."""
    if isinstance(result, Comparison):
        return comparison_page(result)

    return inspection_page(result)


def inspection_page(inspection: Inspection, index_link: str | None = None) -> str:
    """The page for a source that was built for several architectures also compares them."""
    targets, comparison = inspection.targets, None
    if len(targets) > 1 and all(target.ptx for target in targets) and not (inspection.failed or inspection.binary):
        comparison = compare_architectures(inspection, DiffOptions(max_trials=3))  # the diff is a small part of it
    return page_for(inspection, index_link, comparison)


def to_json(result: Inspection | Comparison, *, views: Iterable[str] = ()) -> str:
    """Returns the JSON that `--json` prints. `views` adds the keys that are too slow to compute by default."""
    if isinstance(result, Comparison):
        return comparison_json(result)

    return inspection_json(result, [views] if isinstance(views, str) else list(views))
