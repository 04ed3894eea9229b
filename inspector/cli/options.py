"""The options that every compiling command shares."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from inspector.model.program import Inspection

FINDING, COULD_NOT = 1, 2
_NVCC_FLAGS = "cuinspect.nvcc_flags"


@dataclass(frozen=True)
class Settings:
    archs: tuple[str, ...]
    kernels: tuple[str, ...]
    flags: tuple[str, ...]
    toolkit: Path | None
    cache: bool
    timeout: float

    def inspect(self, path: Path) -> "Inspection":
        from inspector.analysis.selection import select_kernels
        from inspector.api.inspecting import inspect

        inspection = inspect(
            path,
            archs=self.archs,
            flags=self.flags,
            toolkit=self.toolkit,
            cache=self.cache,
            timeout=self.timeout,
        )
        return select_kernels(inspection, self.kernels)


class CompilingCommand(click.Command):
    """Keeps what follows `--` for nvcc; click would take it for more paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_NVCC_FLAGS] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- NVCC_FLAGS...]"]


toolkit_option = click.option(
    "--toolkit", type=click.Path(path_type=Path), metavar="DIR", help="The CUDA toolkit to use."
)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options, and hands them to the command as one `settings`."""

    @click.option("-a", "--arch", "archs", multiple=True, metavar="ARCH", help="sm_80, 8.0, A100, or a comma list.")
    @click.option("-k", "--kernel", "kernels", multiple=True, metavar="NAME", help="Only this kernel; * and ? match.")
    @click.option("-I", "includes", multiple=True, metavar="DIR", help="Search DIR for headers.")
    @click.option("-D", "defines", multiple=True, metavar="MACRO", help="Define MACRO or MACRO=VALUE.")
    @toolkit_option
    @click.option("--no-cache", is_flag=True, help="Compile again, and store nothing.")
    @click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        default=600,
        metavar="SECONDS",
        help="The time allowed for one file (600).",
    )
    @functools.wraps(command)
    def with_settings(**given: Any) -> None:
        flags = (
            *(f"-I{folder}" for folder in given.pop("includes")),
            *(f"-D{macro}" for macro in given.pop("defines")),
            *click.get_current_context().meta[_NVCC_FLAGS],
        )
        settings = Settings(
            given.pop("archs"),
            given.pop("kernels"),
            flags,
            given.pop("toolkit"),
            not given.pop("no_cache"),
            given.pop("timeout"),
        )
        command(settings=settings, **given)

    return with_settings


def exit_status(path: Path, inspection: "Inspection", expect_error: bool = False) -> int:
    """A file that says it must not compile is a finding only if it does."""
    from inspector.api.inspecting import file_options

    expect_error = expect_error or file_options(path).expect_error
    if expect_error and not inspection.failed:
        click.echo(f"{path}: compiles, though an error is expected.", err=True)
    return FINDING if inspection.failed != expect_error else 0
