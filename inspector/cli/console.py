"""All terminal output. Control codes are removed here, because messages may quote untrusted files and names."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from inspector.render.printable import printable, printable_json

if TYPE_CHECKING:
    from inspector.render.blocks import Block


def echo(text: object, *, err: bool = False, styled: bool = False) -> None:
    """Prints a line. A closed pipe, as after `head`, affects neither the work nor the exit status."""
    try:
        click.echo(printable(str(text), styled=styled), err=err)  # noqa: TID251
    except OSError as error:
        if not (err or isinstance(error, BrokenPipeError)):
            raise
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())


def echo_blocks(blocks: Iterable["Block"], *, err: bool = False) -> None:
    from inspector.render.terminal import to_terminal

    echo(to_terminal(blocks, colour=not err and sys.stdout.isatty()), err=err, styled=True)


def echo_status(text: str) -> None:
    """Overwrites the status line. The text is cut to fit, because a wrapped line cannot be overwritten."""
    from shutil import get_terminal_size

    line = printable(" ".join(text.split()))[: get_terminal_size().columns - 1]
    click.echo(f"\r{line}\x1b[K", nl=False, err=True)  # noqa: TID251


def pass_through(data: bytes, *, err: bool) -> None:
    """Copies a running program's output unchanged. The user chose to run it, so it may use the terminal."""
    stream = sys.stderr if err else sys.stdout
    with suppress(BrokenPipeError):
        stream.flush()
        stream.buffer.write(data)
        stream.buffer.flush()


def echo_json(text: str) -> None:
    echo(printable_json(text))


def echo_notes(notes: Iterable[object]) -> None:
    for note in notes:
        echo(f"note: {note}", err=True)


def echo_error(error: object) -> None:
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    echo(f"cuinspect: {error}", err=True)


def open_closed_streams() -> None:
    """Redirects a stream that was closed at start-up, which Python sets to None, to the null device."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", errors="replace"))  # noqa: PTH123, SIM115
