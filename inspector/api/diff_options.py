"""The options of `diff`, defined once for the command line and for markers.

This module imports only click, so that `--help` stays quick.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

KINDS = ("changed", "differs", "findings", "spills", "local_memory", "registers", "shared", "occupancy")
_PATH = click.Path(path_type=Path)


def _split_flags(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    try:
        return None if text is None else tuple(shlex.split(text))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


def _split_pairs(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    pairs = [(old.strip(), new.strip()) for old, _, new in (text.partition("=") for text in texts)]
    for text, pair in zip(texts, pairs, strict=True):
        if not all(pair):
            raise click.BadParameter(f"{text!r} must have the form OLD=NEW, as in sgemm_v3=sgemm_v4.")
    return tuple(pairs)


def _split_kinds(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    choice = click.Choice(KINDS, case_sensitive=False)
    return tuple(dict.fromkeys(choice(word.strip(), param, ctx) for text in texts for word in text.split(",")))


DIFF_OPTIONS = (
    click.Option(
        ["--level"],
        type=click.Choice(["ptx", "sass"], case_sensitive=False),
        default="ptx",
        help="Compare the PTX (the default) or the SASS.",
    ),
    click.Option(
        ["--pair", "pairs"],
        multiple=True,
        callback=_split_pairs,
        metavar="OLD=NEW",
        help="Compare two kernels with different names, in one file or two. Repeatable.",
    ),
    click.Option(["--raw"], is_flag=True, help="Print a plain unified diff of the code."),
    click.Option(["--spelling"], is_flag=True, help="Also list the lines that differ only in register names or order."),
    click.Option(["--brief"], is_flag=True, help="Omit the instruction listings."),
    click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."),
    click.Option(["-o", "--output"], type=_PATH, metavar="FILE.html", help="Write a side-by-side HTML page."),
    click.Option(["--old-arch"], metavar="ARCH", help="The architecture of the old side only."),
    click.Option(["--new-arch"], metavar="ARCH", help="The architecture of the new side only."),
    click.Option(["--old-flags"], callback=_split_flags, metavar="FLAGS", help="nvcc flags for the old side only."),
    click.Option(["--new-flags"], callback=_split_flags, metavar="FLAGS", help="nvcc flags for the new side only."),
    click.Option(["--old-toolkit"], type=_PATH, metavar="DIR", help="The toolkit for the old side only."),
    click.Option(["--new-toolkit"], type=_PATH, metavar="DIR", help="The toolkit for the new side only."),
)

# Markers do not take these.
COMMAND_LINE_OPTIONS = (
    click.Option(["--base"], metavar="REV", help="Read OLD and its headers from this git revision."),
    click.Option(
        ["--fail-on"],
        multiple=True,
        callback=_split_kinds,
        metavar="KIND[,KIND]",
        help=f"Exit with status 1 only for these kinds of change: {', '.join(KINDS)}.",
    ),
    click.Option(["--run"], is_flag=True, help="Run both programs on the simulator, and use their launches and data."),
    click.Option(["--markdown"], is_flag=True, help="Print a short Markdown summary for a pull request."),
    click.Option(["--sizes"], is_flag=True, help="Compare the sizes of the two builds instead of their code."),
)


class SideOptions(NamedTuple):
    """The options that apply to one side only."""

    arch: str | None
    flags: tuple[str, ...]
    toolkit: Path | None
    is_given: bool  # `--new-flags=` asks for two sides, though it adds nothing


def side_options(given: Mapping[str, Any], side: str) -> SideOptions:
    """`side` is "old" or "new"."""
    arch, flags, toolkit = (given[f"{side}_{name}"] for name in ("arch", "flags", "toolkit"))
    return SideOptions(arch, flags or (), toolkit, is_given=(arch, flags, toolkit) != (None, None, None))
