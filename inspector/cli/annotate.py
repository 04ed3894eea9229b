"""cuinspect annotate"""

import sys
from pathlib import Path

import click

from inspector.cli.options import CompilingCommand, Settings, shared_options


@click.command(cls=CompilingCommand)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DOC...")
@click.option("--check", is_flag=True, help="Write nothing, and say which blocks are stale.")
@click.option("--run", "may_run", is_flag=True, help="Run programs, to fill or check their quoted output.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON. Markers are filled all the same.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write an annotated page instead: FILE.html for one document, or a folder.",
)
@shared_options
def annotate(
    paths: tuple[Path, ...], check: bool, may_run: bool, as_json: bool, output: Path | None, settings: Settings
) -> None:
    """Fill the markers of Markdown documents in place, or with -o make a page of each chapter as it is.

    Exit status: 0 fine, 1 a stale block (with --check) or a listing that fails unannounced, 2 could not do the job.
    """
    from inspector.cli.chapters import run_annotation
    from inspector.teach.annotation import Annotation

    if check and output:
        raise click.UsageError("--check writes nothing, so it takes no -o.")
    if settings.kernels:
        raise click.UsageError("-k belongs in a marker, where it chooses that block's kernel.")
    annotation = Annotation(makes_pages=bool(output), check=check, may_run=may_run, as_json=as_json)
    sys.exit(run_annotation(annotation, paths, output, settings))


for _option in annotate.params:
    if isinstance(_option, click.Option) and _option.name == "kernels":
        _option.hidden = True  # it is taken only to say where it belongs
