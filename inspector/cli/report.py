"""cuinspect report"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from threading import Thread

import click

from inspector.api.options import source_dir_option, strict_option
from inspector.cli.console import echo
from inspector.cli.options import CompilingCommand, Settings, assuming_options, input_options, shared_options


@click.command(cls=CompilingCommand)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH...")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="FILE.html for one input, or a folder (default: reports).",
)
@click.option("--open", "open_page", is_flag=True, help="Open the result in a browser; with --watch, it reloads.")
@click.option("--watch", is_flag=True, help="Rebuild whenever a source or a header is saved.")
@click.option(
    "--view",
    "views",
    multiple=True,
    type=click.Choice(["types", "host"], case_sensitive=False),
    help="Add a view that needs an extra compile; repeatable.",
)
@click.option("--run", is_flag=True, help="Run each program on the simulator, and show its real launches and output.")
@strict_option
@source_dir_option
@shared_options
@input_options
@assuming_options
def report(
    paths: tuple[Path, ...],
    output: Path | None,
    open_page: bool,
    watch: bool,
    views: tuple[str, ...],
    run: bool,
    strict: bool,
    source_dirs: tuple[Path, ...],
    settings: Settings,
) -> None:
    """Write an HTML report for each PATH. A folder, or several files, also get an index page."""
    from inspector.cli.site import Site

    output = output or Path("reports")
    if str(output) == "-":
        raise click.UsageError("-o takes FILE.html or a folder. Use `show` to print to standard output.")
    settings = replace(settings, assembles=True, source_dirs=source_dirs, views=views, runs=run)
    started = time.time_ns()
    site = Site(paths, output, settings)
    status = site.write(strict)
    echo(site.front_page)
    address, preview = site.front_page.resolve().as_uri(), None
    if watch and open_page:
        from inspector.cli.preview import Preview

        preview = Preview(site.written)
        address = preview.address_of(site.front_page)
        echo(f"{address} reloads after each build.", err=True)
    if open_page:
        import webbrowser

        # In a thread while watching, since some browsers' commands return only when the window closes.
        Thread(target=webbrowser.open, args=[address], daemon=watch).start()
    if watch:
        from inspector.cli.watch import iter_rebuilds

        for rebuilt in iter_rebuilds(site, lambda: Site(paths, output, settings), strict, started):
            if preview:
                preview.publish(rebuilt.written)
    sys.exit(status)
