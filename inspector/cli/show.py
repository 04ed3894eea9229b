"""cuinspect show"""

import sys
from pathlib import Path

import click

from inspector.cli.options import (
    CompilingCommand,
    Settings,
    echo_notes,
    exit_status,
    input_options,
    shared_options,
    strict_option,
)

# Named here as well as in render.views, which is too slow to import for --help. A test keeps them equal.
VIEW_NAMES = "summary split launch stub params ptx sass fatbin elf resources occupancy steps diagnostics"


@click.command(cls=CompilingCommand)
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--view",
    "views",
    multiple=True,
    type=click.Choice(VIEW_NAMES.split(), case_sensitive=False),
    metavar="VIEW",
    help=f"What to show; repeatable. One of: {VIEW_NAMES.replace(' ', ', ')}.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
@click.option("--expect-error", is_flag=True, help="The file is meant not to compile.")
@strict_option
@shared_options
@input_options
def show(
    path: Path, views: tuple[str, ...], as_json: bool, expect_error: bool, strict: bool, settings: Settings
) -> None:
    """Print views of PATH in the terminal: a source, a built file, or a folder left by `nvcc --keep`."""
    from inspector.api.exporting import to_json
    from inspector.model.capture import Depth
    from inspector.render.terminal import to_terminal
    from inspector.render.views.choice import depth_for, view_blocks

    views = views or ("summary",)
    inspection = settings.inspect(path, Depth.KERNELS if as_json else max(map(depth_for, views)))
    if as_json:
        click.echo(to_json(inspection))
    else:
        blocks = [block for name in views for block in view_blocks(name, inspection)]
        click.echo(to_terminal(blocks, colour=sys.stdout.isatty()))
        if inspection.failed and {"summary", "diagnostics"}.isdisjoint(views):
            click.echo(to_terminal(view_blocks("diagnostics", inspection)), err=True)
    echo_notes(inspection.notes)
    sys.exit(exit_status(path, inspection, expect_error, strict))
