"""The command line. Commands import what they need when they run, so that `--help` starts at once."""

import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from inspector import __version__
from inspector.cli.console import echo, echo_error, open_closed_streams
from inspector.cli.interrupts import INTERRUPTED, catch_interrupts
from inspector.cli.options import COULD_NOT
from inspector.errors import InspectorError

_COMMANDS = ("report", "show", "run", "diff", "annotate", "runs-on", "samples", "doctor")


class _Commands(click.Group):
    """Loads each command from the module of its name, and turns errors into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        return getattr(import_module(f"{__name__}.{name}"), name) if cmd_name in _COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-"):
            ctx.fail(f"No such command {args[0]!r}. The commands are: {', '.join(_COMMANDS)}.")
        return super().resolve_command(ctx, args)

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with _errors_reported():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> object:
        with _errors_reported():
            return super().invoke(ctx)


@contextmanager
def _errors_reported() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:  # click would print control codes in the user's arguments
        error.show(message := io.StringIO())
        echo(message.getvalue().rstrip(), err=True)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        raise  # from --help, which click ends quietly
    except (InspectorError, OSError) as error:
        echo_error(error)
        sys.exit(COULD_NOT)
    except KeyboardInterrupt:
        echo_error("interrupted")
        sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cuinspect")
def cli() -> None:
    """See what nvcc really makes of a CUDA file. No GPU is needed.

    Exit status: 0 on success; 1 if a check fails (a compile error, a difference, a stale document or an
    unsupported GPU); 2 if cuinspect could not carry out the command.
    """


def main() -> None:
    open_closed_streams()
    catch_interrupts()
    # Nearly every object lives until exit, so collections only cost time. docs/figures.md has the measurements.
    gc.set_threshold(100_000)
    try:
        cli(prog_name="cuinspect")
    finally:
        gc.freeze()  # skips the collection at exit
