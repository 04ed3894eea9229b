"""Results as pages and as JSON."""

from collections.abc import Iterable
from importlib import import_module

from inspector.model.changes import Comparison
from inspector.model.program import Inspection


def to_html(result: Inspection | Comparison) -> str:
    """One self-contained page."""
    if isinstance(result, Comparison):
        from inspector.render.html.diff import comparison_page

        return comparison_page(result)

    return inspection_page(result)


def inspection_page(inspection: Inspection, index_link: str | None = None) -> str:
    """A source that was built for several architectures has their comparison in its page."""
    from inspector.render.html.pages import page_for

    targets, comparison = inspection.targets, None
    if len(targets) > 1 and all(target.ptx for target in targets) and not (inspection.failed or inspection.binary):
        from inspector.api.comparing import DiffOptions, compare_architectures

        comparison = compare_architectures(inspection, DiffOptions(max_trials=3))  # the diff is a small part of it
    return page_for(inspection, index_link, comparison)


def to_json(result: Inspection | Comparison, *, views: Iterable[str] = ()) -> str:
    """The JSON that `--json` prints. Some `views` add a key, which is too slow to work out unasked."""
    if isinstance(result, Comparison):
        from inspector.render.json.diff import comparison_json

        return comparison_json(result)

    from inspector.render.json.inspection import inspection_json

    return inspection_json(result, [views] if isinstance(views, str) else list(views))


def prepare_reports(*, with_comparison: bool) -> None:
    """Loads what reports need. It takes a fifth of a small file's time, which can pass while the compilers run."""
    from inspector.reference.instructions import explain
    from inspector.render.html.report import prepare_templates

    import_module("inspector.analysis.assemble")
    prepare_templates()
    explain("ret")  # the first look-up reads the tables
    explain("EXIT", "sass")
    if with_comparison:
        import_module("inspector.api.comparing")
        import_module("inspector.render.html.diff")
        prepare_templates("diff_section")
