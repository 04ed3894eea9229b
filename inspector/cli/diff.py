"""cuinspect diff"""

import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.api.diff_options import DIFF_OPTIONS, SideOptions, side_options
from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.cli.console import echo, echo_json, echo_notes
from inspector.cli.options import FINDING, CompilingCommand, Settings, assuming_options, input_options, shared_options

if TYPE_CHECKING:
    from inspector.api.comparing import Input
    from inspector.cli.output import Output
    from inspector.model.changes import Level
    from inspector.model.program import Inspection


@click.command(cls=CompilingCommand, params=list(DIFF_OPTIONS))
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path), required=False)
@shared_options
@input_options
@assuming_options
def diff(
    old: Path,
    new: Path | None,
    level: "Level",
    raw: bool,
    spelling: bool,
    brief: bool,
    as_json: bool,
    output: Path | None,
    settings: Settings,
    **one_sided: Any,
) -> None:
    """Say which kernels really changed from OLD to NEW, or from one architecture of OLD to the next.

    Exit status: 0 if every kernel is identical or the same, 1 if not.
    """
    from inspector.api.comparing import compare_inputs
    from inspector.api.exporting import to_html, to_json
    from inspector.api.inputs import require_input
    from inspector.cli.output import Output
    from inspector.render.diff_terminal import comparison_text

    if output and output.suffix.lower() not in PAGE_SUFFIXES:
        raise click.BadParameter(f"{output} must end in .html.", param_hint="-o")
    page = Output(output) if output else None
    if page:
        page.require_not_among([old, new, settings.compile_commands])
    for path in filter(None, (old, new)):
        require_input(path)
    for_old, for_new = side_options(one_sided, "old"), side_options(one_sided, "new")
    has_two_sides = new or for_old.is_given or for_new.is_given
    gc.disable()  # nearly all that is made lives to the end, and scanning it would take a fifth of the time
    inspected: list[Inspection] = []
    comparison = compare_inputs(
        _input(old, for_old, settings, page, inspected),
        _input(new or old, for_new, settings, page, inspected) if has_two_sides else None,
        archs=settings.archs,
        kernels=settings.kernels,
        level=level,
        raw=raw,
        timeout=settings.timeout,
    )
    settings.require_assumed(inspected)
    gc.freeze()
    if page:
        page.write(page.path, to_html(comparison))
    listings = not (brief or output)
    if as_json:
        echo_json(to_json(comparison))
    elif text := comparison_text(comparison, spelling=spelling, listings=listings, colour=sys.stdout.isatty()):
        echo(text, styled=True)
    echo_notes(comparison.notes)
    sys.exit(FINDING if comparison.changed else 0)


def _input(
    path: Path, own: SideOptions, shared: Settings, page: "Output | None", inspected: "list[Inspection]"
) -> "Input":
    from inspector.api.comparing import Input
    from inspector.api.inputs import is_source, own_headers

    settings = replace(shared, flags=(*shared.flags, *own.flags), toolkit=own.toolkit or shared.toolkit)

    def inspect(archs: tuple[str, ...]) -> "Inspection":
        inspection = replace(settings, archs=archs).inspect_whole(path)
        if page:
            page.require_not_among(own_headers(path, inspection))
        inspected.append(inspection)
        return inspection

    return Input(
        name=str(path),
        inspect=inspect,
        is_built=not is_source(path),
        arch=own.arch,
        toolkit=settings.toolkit,
    )
