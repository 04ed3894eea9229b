"""The options that every compiling command shares."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from inspector.api.options import assumption_options, compile_options, cut_at_dashes, nvcc_flags, reading_options
from inspector.cli.console import echo

if TYPE_CHECKING:
    from inspector.api.compiling import Compiled
    from inspector.model.assumptions import Assumptions
    from inspector.model.capture import Depth, ReadOptions, Request, Stage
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
    compile_commands: Path | None = None
    everywhere: bool = False
    assumptions: "Assumptions | None" = None
    assembles: bool = False
    source_dirs: tuple[Path, ...] | None = None
    views: tuple[str, ...] = ()
    runs: bool = False  # whether to run the program, for its real launches
    compiled: "Mapping[Path, Compiled]" = field(default_factory=dict)  # a project's device-linked sources
    skipped: "frozenset[Stage]" = frozenset()  # the build's steps that the views do not need

    def inspect(self, path: Path, depth: "Depth | None" = None) -> "Inspection":
        from inspector.analysis.selection import select_kernels

        inspection = self.inspect_whole(path, depth)
        self.require_assumed([inspection])
        return select_kernels(inspection, self.kernels)

    def require_assumed(self, inspections: "Sequence[Inspection]", *, must_matter: bool = True) -> None:
        if self.assumptions and self.assumptions.words:
            from inspector.api.assumptions import require_assumed

            require_assumed(self.assumptions, inspections, must_matter=must_matter)

    def inspect_whole(self, path: Path, depth: "Depth | None" = None) -> "Inspection":
        """Inspects without applying `-k`, except that a large built file only loads the selected kernels' code."""
        from inspector.api.inputs import require_input
        from inspector.api.inspecting import inspect_request
        from inspector.cli.progress import progress_of

        require_input(path)
        with progress_of(path.name):
            if path in self.compiled:
                from inspector.api.analysing import inspect_compiled

                inspection = inspect_compiled(self.compiled[path], self.cache)
            else:
                inspection = inspect_request(
                    self.request(path),
                    cache=self.cache,
                    read_options=self.read_options(depth),
                    compile_commands=self.compile_commands,
                )
            return self._with_run(inspection, path) if self.runs else inspection

    def with_compiled(self, path: Path) -> "Settings":
        """Compiles a source, unless that has been done."""
        from inspector.api.compiling import compile_source
        from inspector.api.inputs import require_input
        from inspector.cli.progress import progress_of

        if path in self.compiled:
            return self
        require_input(path)
        with progress_of(path.name):
            return replace(self, compiled={path: compile_source(self.request(path), self.cache, self.compile_commands)})

    def _with_run(self, inspection: "Inspection", path: Path) -> "Inspection":
        from inspector.api.compiling import with_build_flags
        from inspector.api.running import inspection_with_run

        request = self.request(path)
        if self.compile_commands:
            request, _ = with_build_flags(request, self.compile_commands)
        return inspection_with_run(inspection, request, cache=self.cache)

    def request(self, path: Path) -> "Request":
        from inspector.model.assumptions import NO_ASSUMPTIONS
        from inspector.model.capture import PROBED_VIEWS, Request
        from inspector.reference.gpus import parse_archs, with_gpus

        assumptions = with_gpus(self.assumptions or NO_ASSUMPTIONS, self.archs)
        probed = PROBED_VIEWS.intersection(self.views)
        archs = parse_archs(self.archs)
        return Request(path, archs, self.flags, self.toolkit, self.timeout, assumptions, probed, self.skipped)

    def read_options(self, depth: "Depth | None" = None) -> "ReadOptions":
        from inspector.model.capture import Depth, ReadOptions

        return ReadOptions(
            Depth.SASS if depth is None else depth,
            self.kernels,
            everywhere=self.everywhere,
            assembles=self.assembles,
            source_dirs=self.source_dirs,
        )


class CompilingCommand(click.Command):
    """Keeps what follows `--` for nvcc; click would take it for more paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own, ctx.meta[_NVCC_FLAGS] = cut_at_dashes(args)
        try:
            return super().parse_args(ctx, own)
        except click.NoSuchOption as error:
            if error.possibilities:
                raise
            raise click.UsageError(f"{error.format_message()} Flags for nvcc go at the end, after `--`.", ctx) from None

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- NVCC_FLAGS...]"]


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options, and passes them to the command as `settings`."""

    @compile_options
    @functools.wraps(command)
    def with_settings(**given: Any) -> None:
        flags = nvcc_flags(given.pop("includes"), given.pop("defines"), click.get_current_context().meta[_NVCC_FLAGS])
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


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for projects and built files to `settings`. Apply it below `shared_options`."""

    @reading_options
    @functools.wraps(command)
    def with_inputs(settings: Settings, compile_commands: Path | None, everywhere: bool, **given: Any) -> None:
        command(settings=replace(settings, compile_commands=compile_commands, everywhere=everywhere), **given)

    return with_inputs


def assuming_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--assume`, `--grid`, `--block` and `--shared` to `settings`. Apply it below `shared_options`."""

    @assumption_options
    @functools.wraps(command)
    def with_assumptions(settings: Settings, **given: Any) -> None:
        from inspector.formats.assumptions import parse_assumptions

        assumptions = parse_assumptions(*map(given.pop, ("assume", "grid", "block", "shared")))
        command(settings=replace(settings, assumptions=assumptions), **given)

    return with_assumptions


def exit_status(path: Path, inspection: "Inspection", expect_error: bool = False, strict: bool = False) -> int:
    """A file that is expected not to compile fails the check only if it does compile."""
    from inspector.api.inputs import file_options

    if (inspection.binary and inspection.binary.is_cut_short) or (inspection.run and inspection.run.stopped):
        return COULD_NOT
    expect_error = expect_error or file_options(path).expect_error
    if expect_error and not inspection.failed:
        echo(f"{path}: compiles, but an error was expected.", err=True)
    is_damaged = any(image.damage for image in inspection.images)
    is_faulted = strict and not all(finding.is_advice for finding in inspection.findings)
    return FINDING if inspection.failed != expect_error or is_damaged or is_faulted else 0
