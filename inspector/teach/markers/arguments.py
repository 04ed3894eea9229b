"""Parses the arguments of a marker or a notebook magic, with the command line's own option definitions."""

import shlex
from pathlib import Path
from typing import Any

import click

from inspector.api.diff_options import DIFF_OPTIONS
from inspector.api.options import (
    assumption_options,
    compile_options,
    cut_at_dashes,
    nvcc_flags,
    reading_options,
    strict_option,
    view_options,
)
from inspector.api.showing import ShowOptions
from inspector.errors import InputError
from inspector.formats.assumptions import parse_assumptions
from inspector.model.assumptions import Assumptions
from inspector.model.capture import PROBED_VIEWS
from inspector.model.record import Record


@click.command()
@click.option("--no-picture", is_flag=True)
@click.option("-o", "--output", type=click.Path(path_type=Path))  # accepted only to give a clear error
@click.option("--source-dir", type=click.Path(path_type=Path))
@view_options
@strict_option
@compile_options
@reading_options
@assumption_options
def show() -> None:
    """Holds the options of `show`, and is never invoked."""


@click.command(params=list(DIFF_OPTIONS))
@compile_options
@reading_options
@assumption_options
def diff() -> None:
    """Holds the options of `diff`, and is never invoked."""


class MarkerArgs(Record):
    sources: tuple[str, ...]
    options: dict[str, Any]  # as click passes them to the command
    flags: tuple[str, ...]  # for nvcc: -I, -D and what follows `--`

    @property
    def assumptions(self) -> Assumptions:
        return parse_assumptions(*(self.options[name] for name in ("assume", "grid", "block", "shared")))

    @property
    def probed_views(self) -> frozenset[str]:
        return PROBED_VIEWS.intersection(self.options.get("views", ()))

    @property
    def showing(self) -> ShowOptions:
        options = self.options
        default = "diagnostics" if options["expect_error"] else "summary"
        return ShowOptions(options["views"] or (default,), options["lines"], options["with_source"], options["explain"])


def parse_args(command: click.Command, text: str) -> MarkerArgs:
    """Parses `text` as the arguments of `command`. Sources are optional, and the caller resolves them."""
    sources = click.Argument(["sources"], nargs=-1)
    parser = click.Command(command.name, params=[sources, *command.params], add_help_option=False)
    try:
        own, after = cut_at_dashes(_split(text))
        given = parser.make_context(command.name, own).params
    except click.ClickException as error:
        raise InputError(error.format_message()) from error
    except ValueError as error:
        raise InputError(f"Cannot parse `{text}`: {error}.") from error
    flags = nvcc_flags(given["includes"], given["defines"], after)
    return MarkerArgs(given["sources"], given, flags)


def _split(text: str) -> list[str]:
    """Splits like a shell, and also at no-break spaces, which text copied from a web page often has."""
    lexer = shlex.shlex(text.replace("\\\n", " "), posix=True)
    lexer.whitespace += "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
    lexer.whitespace_split, lexer.commenters = True, ""
    return list(lexer)
