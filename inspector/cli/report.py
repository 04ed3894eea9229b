"""cuinspect report"""

import sys
from pathlib import Path

import click

from inspector.api.options import strict_option
from inspector.cli.options import CompilingCommand, Settings, input_options, shared_options


@click.command(cls=CompilingCommand)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH...")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="FILE.html for one input, or a folder. The default is the folder `reports`.",
)
@click.option("--open", "open_page", is_flag=True, help="Open the result in a browser.")
@strict_option
@shared_options
@input_options
def report(paths: tuple[Path, ...], output: Path | None, open_page: bool, strict: bool, settings: Settings) -> None:
    """Write an HTML report for each PATH. A folder, or several files, also get an index page."""
    from inspector.cli.site import Site

    site = Site(paths, output or Path("reports"), settings)
    status = site.write(strict)
    click.echo(site.front_page)
    if open_page:
        import webbrowser

        webbrowser.open(site.front_page.resolve().as_uri())
    sys.exit(status)
