"""cuinspect show"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.api.options import OUTPUT_VIEW, source_dir_option, strict_option, view_options
from inspector.cli.console import echo, echo_blocks, echo_json, echo_notes
from inspector.cli.options import (
    CompilingCommand,
    Settings,
    assuming_options,
    exit_status,
    input_options,
    shared_options,
)

if TYPE_CHECKING:
    from inspector.model.run import Run
    from inspector.model.source import LineRange


@click.command(cls=CompilingCommand)
@click.argument("path", type=click.Path(path_type=Path))
@view_options
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE.svg",
    help="Write the views' pictures to this file instead of printing text.",
)
@strict_option
@source_dir_option
@shared_options
@input_options
@assuming_options
def show(
    path: Path,
    views: tuple[str, ...],
    lines: tuple["LineRange", ...],
    with_source: bool,
    explain: bool,
    run: bool,
    as_json: bool,
    expect_error: bool,
    output: Path | None,
    strict: bool,
    source_dirs: tuple[Path, ...],
    settings: Settings,
) -> None:
    """Print views of PATH in the terminal. PATH is a source, a folder of sources, or a built file."""
    from inspector.api.inputs import is_project
    from inspector.api.showing import ShowOptions
    from inspector.cli.output import write_pictures
    from inspector.render.views.choice import view_blocks

    views = views or ("summary",)
    if OUTPUT_VIEW in views and settings.compile_commands:
        raise click.UsageError("--view output builds a single file, so it cannot be used with --compile-commands.")
    if output and (as_json or output.suffix.lower() != ".svg"):
        raise click.UsageError("-o takes FILE.svg, for a view's picture. To keep text or JSON, use `> FILE`.")
    if as_json and (lines or with_source or explain):
        echo("note: --lines, --with-source and --explain have no effect on --json.", err=True)
    elif (with_source or explain) and {"ptx", "sass", "host"}.isdisjoint(views):
        echo("note: --with-source and --explain apply to --view ptx and --view sass.", err=True)
    elif run and "profile" not in views and (as_json or OUTPUT_VIEW not in views):
        echo("note: --run applies to --view profile and to the text of --view output, so nothing was run.", err=True)
    showing = ShowOptions(views, lines, with_source, explain)
    settings = replace(settings, assembles=showing.assembles, source_dirs=source_dirs, views=views)
    settings = replace(settings, runs=run and "profile" in views)
    if is_project(path):
        from inspector.cli.show_project import show_project

        if lines or output or expect_error or OUTPUT_VIEW in views:
            raise click.UsageError(
                f"--lines, -o, --expect-error and --view output need one file, and {path} is a folder."
            )
        sys.exit(show_project(path, showing, settings, as_json=as_json, strict=strict))
    if as_json:
        from inspector.render.json.inspection import inspection_json, json_depth

        inspection = settings.inspect(path, json_depth(views))
        echo_json(inspection_json(inspection, list(views)))
    else:
        settings = settings if strict or expect_error else replace(settings, skipped=showing.skipped_stages)
        inspection = settings.inspect(path, showing.depth)
        blocks = showing.blocks(inspection, partial(_run_program, path, settings) if run else None)
        if output and not inspection.failed:
            write_pictures(blocks, output, path)
        else:
            echo_blocks(blocks)
        if inspection.failed and {"summary", "diagnostics"}.isdisjoint(views):
            echo_blocks(view_blocks("diagnostics", inspection), err=True)
    echo_notes(inspection.notes)
    sys.exit(exit_status(path, inspection, expect_error, strict))


def _run_program(path: Path, settings: Settings) -> "Run":
    from inspector.api.running import run_program

    return run_program(settings.request(path))
