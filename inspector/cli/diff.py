"""cuinspect diff"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.api.diff_options import COMMAND_LINE_OPTIONS, DIFF_OPTIONS, SideOptions, side_options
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
    from inspector.api.diff_paths import DiffPath
    from inspector.model.changes import Comparison


@click.command(cls=CompilingCommand, params=[*DIFF_OPTIONS, *COMMAND_LINE_OPTIONS])
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path), required=False)
@shared_options
@input_options
@assuming_options
def diff(old: Path, new: Path | None, base: str | None, output: Path | None, settings: Settings, **given: Any) -> None:
    """Compare the kernels of OLD and NEW, or of OLD across several architectures.

    For each kernel it reports whether the results change, and what happened to its resources and instructions.
    OLD and NEW are source files, built files or folders.

    The exit status is 0 if every kernel is identical or proved equivalent and the edit broke no launch, and 1
    otherwise. With --fail-on, it is 1 only for the kinds of change that you list, or if one could not be checked.
    """
    from inspector.api.exporting import to_html
    from inspector.cli.diff_sizes import diff_sizes
    from inspector.cli.output import Output
    from inspector.diff.gate import check_gate, fails
    from inspector.render.views.diff.gate import iter_gate_messages

    if output and output.suffix.lower() not in PAGE_SUFFIXES:
        raise click.BadParameter(f"{output} must end in .html.", param_hint="-o")
    if given["markdown"] and (given["as_json"] or given["raw"]):
        raise click.UsageError("--markdown cannot be combined with --json or --raw.")
    settings = replace(settings, runs=given["run"])
    page = Output(output) if output else None
    if page:
        page.require_not_among([old, new, settings.compile_commands])
    for_old, for_new = side_options(given, "old"), side_options(given, "new")
    has_two_sides = new or base is not None or for_old.is_given or for_new.is_given
    after = _side(new or old, for_new, settings)
    before = _side(old, for_old, settings, base)
    if new and base is None:
        before.keep_to_own_tree(after)
        after.keep_to_own_tree(before)
    if given["sizes"]:
        sys.exit(diff_sizes(before, after if has_two_sides else None, settings.kernels, page, given))
    comparison = _compare(before, after if has_two_sides else None, settings, given)
    settings.require_assumed([*before.inspections, *after.inspections], must_matter=False)  # a trial may use it
    if page:
        page.require_not_among([*before.files_read, *after.files_read])
        page.write(page.path, to_html(comparison))
    gate_messages = list(iter_gate_messages(check_gate(comparison, given["fail_on"])))
    _print(comparison, gate_messages, given, listings=not (given["brief"] or output))
    errors = [f"cuinspect: {step.error}" for step in comparison.steps if step.error]
    for line in (*gate_messages, *errors):
        echo(line, err=True)
    if errors:
        sys.exit(COULD_NOT)
    sys.exit(FINDING if fails(comparison, given["fail_on"]) else 0)


def _side(path: Path, own: SideOptions, settings: Settings, base: str | None = None) -> "DiffPath":
    from inspector.api.diff_paths import DiffPath

    request, read_options = settings.request(path), settings.read_options()
    return DiffPath(
        request,
        own,
        read_options,
        cache=settings.cache,
        compile_commands=settings.compile_commands,
        base=base,
        runs=settings.runs,
    )


def _compare(old: "DiffPath", new: "DiffPath | None", settings: Settings, given: dict[str, Any]) -> "Comparison":
    from inspector.api.comparing import DiffOptions
    from inspector.api.diff_paths import FolderDiff, are_folders, compare_files
    from inspector.cli.batch import run_all
    from inspector.cli.progress import progress_of

    options = DiffOptions.of({**given, "kernels": settings.kernels}, settings.archs, settings.timeout)
    if are_folders(old, new):
        folders = FolderDiff(old, new, options)
        return folders.merge(run_all(folders.compare_file, folders.files, "Comparing"))
    with progress_of((new or old).path.name):
        return compare_files(old, new, options)


def _print(comparison: "Comparison", gate_messages: list[str], given: dict[str, Any], listings: bool) -> None:
    from inspector.api.exporting import to_json
    from inspector.render.diff_terminal import comparison_text
    from inspector.render.markdown import to_markdown
    from inspector.render.views.diff.pull_request import pull_request_view

    if given["as_json"]:
        echo_json(to_json(comparison))
    elif given["markdown"]:
        echo(to_markdown(pull_request_view(comparison, gate_messages)))
    elif text := comparison_text(comparison, spelling=given["spelling"], listings=listings, colour=sys.stdout.isatty()):
        echo(text, styled=True)
    echo_notes(comparison.notes)
