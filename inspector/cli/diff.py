"""cuinspect diff"""

import gc
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.cli.options import FINDING, CompilingCommand, Settings, echo_notes, shared_options

if TYPE_CHECKING:
    from inspector.model.changes import Comparison, Level

_PATH = click.Path(path_type=Path)


def _split_flags(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    try:
        return None if text is None else tuple(shlex.split(text))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


@click.command(cls=CompilingCommand)
@click.argument("old", type=_PATH)
@click.argument("new", type=_PATH, required=False)
@click.option(
    "--level",
    type=click.Choice(["ptx", "sass"], case_sensitive=False),
    default="ptx",
    help="Compare what the PTX computes (the default), or the machine code.",
)
@click.option("--raw", is_flag=True, help="Show the plain text diff instead.")
@click.option("--spelling", is_flag=True, help="Also list what was set aside as spelling.")
@click.option("--brief", is_flag=True, help="Leave out the listings.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
@click.option("-o", "--output", type=_PATH, metavar="FILE.html", help="Write a side-by-side page.")
@click.option("--old-arch", metavar="ARCH", help="The architecture of the old side alone.")
@click.option("--new-arch", metavar="ARCH", help="The architecture of the new side alone.")
@click.option("--old-flags", callback=_split_flags, metavar="FLAGS", help="nvcc flags for the old side alone.")
@click.option("--new-flags", callback=_split_flags, metavar="FLAGS", help="nvcc flags for the new side alone.")
@click.option("--old-toolkit", type=_PATH, metavar="DIR", help="The toolkit for the old side alone.")
@click.option("--new-toolkit", type=_PATH, metavar="DIR", help="The toolkit for the new side alone.")
@shared_options
def diff(spelling: bool, brief: bool, as_json: bool, output: Path | None, **inputs: Any) -> None:
    """Say which kernels really changed from OLD to NEW, or from one architecture of OLD to the next.

    Exit status: 0 if every kernel is identical or the same, 1 if not.
    """
    from inspector.api.exporting import to_html, to_json
    from inspector.cli.output import write_page
    from inspector.render.diff_terminal import comparison_text

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{output} must end in .html.", param_hint="-o")
    gc.disable()  # nearly all that is made lives to the end, and scanning it would take a fifth of the time
    comparison = comparison_for(**inputs)
    gc.freeze()
    if output:
        write_page(output, to_html(comparison))
    if as_json:
        click.echo(to_json(comparison))
    elif text := comparison_text(
        comparison, spelling=spelling, listings=not (brief or output), colour=sys.stdout.isatty()
    ):
        click.echo(text)
    echo_notes(comparison.notes)
    sys.exit(FINDING if comparison.changed else 0)


def comparison_for(
    *,
    old: Path,
    new: Path | None,
    settings: Settings,
    level: "Level" = "ptx",
    raw: bool = False,
    old_arch: str | None = None,
    new_arch: str | None = None,
    old_flags: tuple[str, ...] | None = None,
    new_flags: tuple[str, ...] | None = None,
    old_toolkit: Path | None = None,
    new_toolkit: Path | None = None,
) -> "Comparison":
    """The result for the command's parsed options."""
    from inspector.api.comparing import Input, compare_inputs

    before = Input(old, old_arch, (*settings.flags, *(old_flags or ())), old_toolkit or settings.toolkit)
    after = Input(new or old, new_arch, (*settings.flags, *(new_flags or ())), new_toolkit or settings.toolkit)
    one_sided = (new, old_arch, new_arch, old_flags, new_flags, old_toolkit, new_toolkit)
    return compare_inputs(
        before,
        after if any(option is not None for option in one_sided) else None,
        archs=settings.archs,
        kernels=settings.kernels,
        level=level,
        raw=raw,
        cache=settings.cache,
        timeout=settings.timeout,
    )
