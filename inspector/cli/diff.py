"""cuinspect diff"""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.api.diff_options import DIFF_OPTIONS, GUARD_OPTIONS, side_options
from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.cli.console import echo, echo_json, echo_notes
from inspector.cli.options import (
    COULD_NOT,
    FINDING,
    CompilingCommand,
    Settings,
    assuming_options,
    input_options,
    shared_options,
)

if TYPE_CHECKING:
    from inspector.model.changes import Comparison


@click.command(cls=CompilingCommand, params=[*DIFF_OPTIONS, *GUARD_OPTIONS])
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path), required=False)
@shared_options
@input_options
@assuming_options
def diff(old: Path, new: Path | None, base: str | None, output: Path | None, settings: Settings, **given: Any) -> None:
    """Say which kernels really changed from OLD to NEW, or from one architecture of OLD to the next.

    OLD and NEW are sources, built files or folders.

    Exit status: 0 if every kernel is identical or the same, 1 if not. With --fail-on, 1 only for those kinds.
    """
    from inspector.api.comparing import Question
    from inspector.api.exporting import to_html
    from inspector.cli.diff_inputs import DiffSide, compare_sides
    from inspector.cli.output import Output

    if output and output.suffix.lower() not in PAGE_SUFFIXES:
        raise click.BadParameter(f"{output} must end in .html.", param_hint="-o")
    if given["markdown"] and (given["as_json"] or given["raw"]):
        raise click.UsageError("--markdown goes with neither --json nor --raw.")
    page = Output(output) if output else None
    if page:
        page.require_not_among([old, new, settings.compile_commands])
    for_old, for_new = side_options(given, "old"), side_options(given, "new")
    has_two_sides = new or base is not None or for_old.is_given or for_new.is_given
    after = DiffSide(new or old, for_new, settings, page)
    before = DiffSide(old, for_old, settings, page, base)
    if given["sizes"]:
        from inspector.cli.diff_sizes import diff_sizes

        sys.exit(diff_sizes(before, after if has_two_sides else None, settings.kernels, page, given))
    question = Question.of({**given, "kernels": settings.kernels}, settings.archs, settings.timeout)
    gc.disable()  # nearly all that is made lives to the end
    comparison = compare_sides(before, after if has_two_sides else None, question)
    settings.require_assumed([*before.inspected, *after.inspected])
    gc.freeze()
    if page:
        page.write(page.path, to_html(comparison))
    _print(comparison, given, listings=not (given["brief"] or output))
    sys.exit(_exit_status(comparison, given["fail_on"]))


def _print(comparison: "Comparison", given: dict[str, Any], listings: bool) -> None:
    from inspector.api.exporting import to_json
    from inspector.render.diff_terminal import comparison_text
    from inspector.render.markdown import to_markdown
    from inspector.render.views.diff.pull_request import pull_request_view

    if given["as_json"]:
        echo_json(to_json(comparison))
    elif given["markdown"]:
        echo(to_markdown(pull_request_view(comparison)))
    elif text := comparison_text(comparison, spelling=given["spelling"], listings=listings, colour=sys.stdout.isatty()):
        echo(text, styled=True)
    echo_notes(comparison.notes)


def _exit_status(comparison: "Comparison", kinds: tuple[str, ...]) -> int:
    from inspector.render.views.diff.guard import iter_failures, iter_unchecked

    echo_notes(iter_unchecked(comparison, kinds))
    failures = list(iter_failures(comparison, kinds))
    errors = [f"cuinspect: {step.error}" for step in comparison.steps if step.error]
    for line in (*failures, *errors):
        echo(line, err=True)
    return COULD_NOT if errors else FINDING if (failures if kinds else comparison.changed) else 0
