"""cuinspect annotate"""

import sys
from pathlib import Path

import click

from inspector.cli.options import CompilingCommand, Settings, shared_options


@click.command(cls=CompilingCommand)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DOC...")
@click.option("--check", is_flag=True, help="Report stale blocks and write nothing.")
@click.option("--run", "may_run", is_flag=True, help="Run the programs, to fill in or check their output.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON. Markers are still filled.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write annotated pages instead of filling markers: FILE.html for one document, or a folder.",
)
@shared_options
def annotate(
    paths: tuple[Path, ...], check: bool, may_run: bool, as_json: bool, output: Path | None, settings: Settings
) -> None:
    """Check the CUDA listings of a course, and keep its compiler output up to date.

    Fills cuinspect markers in place. If there are none, compiles each listing and prints the result. With -o, writes
    an annotated HTML page for each chapter.

    Exit status: 0 success, 1 a listing fails unexpectedly or (with --check) a block is stale, 2 an error.
    """
    from inspector.cli.chapters import run_annotation
    from inspector.teach.annotation import Annotation

    if check and output:
        raise click.UsageError("--check cannot be combined with -o.")
    if settings.kernels:
        raise click.UsageError("annotate has no -k. Put it in a marker to choose that block's kernel.")
    annotation = Annotation(makes_pages=bool(output), check=check, may_run=may_run, as_json=as_json)
    sys.exit(run_annotation(annotation, paths, output, settings))


for _option in annotate.params:
    if isinstance(_option, click.Option) and _option.name == "kernels":
        _option.hidden = True  # accepted only to give the error above
