"""cuinspect show"""

import sys
from pathlib import Path

import click

from inspector.cli.options import CompilingCommand, Settings, exit_status, shared_options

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
@shared_options
def show(path: Path, views: tuple[str, ...], as_json: bool, expect_error: bool, settings: Settings) -> None:
    """Print views of PATH in the terminal."""
    from inspector.api.exporting import to_json
    from inspector.render.terminal import to_terminal
    from inspector.render.views import VIEWS

    inspection = settings.inspect(path)
    views = views or ("summary",)
    if as_json:
        click.echo(to_json(inspection))
    else:
        blocks = [block for name in views for block in VIEWS[name](inspection)]
        click.echo(to_terminal(blocks, colour=sys.stdout.isatty()))
        if inspection.failed and {"summary", "diagnostics"}.isdisjoint(views):
            click.echo(to_terminal(VIEWS["diagnostics"](inspection)), err=True)
    for note in inspection.notes:
        click.echo(f"note: {note}", err=True)
    sys.exit(exit_status(path, inspection, expect_error))
