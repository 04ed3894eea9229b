"""The options of `show`, defined once for the command line, for markers and for the notebook magic.

This module imports only click, so that `--help` stays quick.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from inspector.model.source import LineRange

# Named here as well as in render.views, which is too slow to import for --help. A test keeps them equal.
VIEW_NAMES = (
    "summary split launch stub params ptx sass fatbin elf resources occupancy "
    "loops memory profile pipeline threads types timeline host steps diagnostics"
)
OUTPUT_VIEW = "output"  # unlike the other views, it runs the program

_Command = TypeVar("_Command", bound=Callable[..., Any])


def cut_at_dashes(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits a command line at `--` into cuinspect's arguments and nvcc's flags."""
    cut = words.index("--") if "--" in words else len(words)
    return list(words[:cut]), list(words[cut + 1 :])


def nvcc_flags(includes: Iterable[str], defines: Iterable[str], after_dashes: Iterable[str]) -> tuple[str, ...]:
    from inspector.formats.nvcc.flags import from_own_options

    own = (*(f"-I{folder or '.'}" for folder in includes), *(f"-D{macro or '='}" for macro in defines))
    return (*from_own_options(own), *after_dashes)


def _line_ranges(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple["LineRange", ...]:
    """Parses `--lines`. A file name also applies to the ranges after it."""
    from inspector.model.source import LineRange

    if text is None:
        return ()
    ranges, file = [], None
    for part in text.split(","):
        match = re.fullmatch(r"\s*(?:(.+?):)??(\d{1,9})(?:[-–:](\d{1,9}))?\s*", part)
        if not match or not 0 < int(match[2]) <= int(match[3] or match[2]):
            raise click.BadParameter(f"{text!r} is not a line range such as 7, 7-9, 3,7-9 or tile.cuh:7-9.")
        file = match[1] or file
        ranges.append(LineRange(range(int(match[2]), int(match[3] or match[2]) + 1), file))
    return tuple(ranges)


def _stacked(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


toolkit_option = click.option(
    "--toolkit", type=click.Path(path_type=Path), metavar="DIR", help="The CUDA toolkit to use."
)

compile_options = _stacked(
    click.option(
        "-a",
        "-arch",
        "--arch",
        "archs",
        multiple=True,
        metavar="ARCH",
        help="Target GPU: sm_80, 8.0 or A100. Separate several with commas.",
    ),
    click.option(
        "-k", "--kernel", "kernels", multiple=True, metavar="NAME", help="Select a kernel; * and ? are wildcards."
    ),
    click.option("-I", "includes", multiple=True, metavar="DIR", help="Search DIR for headers."),
    click.option("-D", "defines", multiple=True, metavar="MACRO", help="Define MACRO or MACRO=VALUE."),
    toolkit_option,
    click.option("--no-cache", is_flag=True, help="Do not read or write the compile cache."),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        default=600,
        metavar="SECONDS",
        help="Time limit for each file (default: 600).",
    ),
)

assumption_options = _stacked(
    click.option(
        "--assume", multiple=True, metavar="NAME=VALUE", help="Value of a run-time variable or a kernel parameter."
    ),
    click.option("--grid", metavar="X[,Y[,Z]]", help="Grid size, if the source does not fix it."),
    click.option("--block", metavar="X[,Y[,Z]]", help="Block size, if the source does not fix it."),
    click.option("--shared", metavar="BYTES", help="Dynamic shared memory, if the source does not fix it."),
)

strict_option = click.option("--strict", is_flag=True, help="Exit with status 1 if there is any finding.")

source_dir_option = click.option(
    "--source-dir",
    "source_dirs",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also look here for a built file's sources; repeatable.",
)

reading_options = _stacked(
    click.option(
        "--compile-commands",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Take each source's flags from this compile_commands.json.",
    ),
    click.option("--everywhere", is_flag=True, help="Also search a binary's data sections for device code."),
)

view_options = _stacked(
    click.option(
        "--view",
        "views",
        multiple=True,
        type=click.Choice([*VIEW_NAMES.split(), OUTPUT_VIEW], case_sensitive=False),
        metavar="VIEW",
        help=f"What to show; repeatable. One of: {VIEW_NAMES.replace(' ', ', ')}, {OUTPUT_VIEW}.",
    ),
    click.option(
        "--lines",
        callback=_line_ranges,
        metavar="[FILE:]7-9",
        help="Show only the code generated from these source lines.",
    ),
    click.option("--with-source", is_flag=True, help="Interleave source lines with PTX and SASS."),
    click.option("--explain", is_flag=True, help="Add a comment that explains each instruction."),
    click.option("--run", is_flag=True, help=f"Allow --view {OUTPUT_VIEW} to run the program."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text."),
    click.option("--expect-error", is_flag=True, help="Expect the compile to fail."),
)
