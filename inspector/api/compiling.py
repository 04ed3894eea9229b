"""Inspects a source by compiling it, or by reading the files that `nvcc --keep` left."""

from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.assemble import analyse, read_outlines
from inspector.api.assumptions import require_assumed
from inspector.api.inputs import file_options, with_file_options
from inspector.api.probing import with_probes
from inspector.errors import InputError
from inspector.formats.nvcc.flags import names_arch
from inspector.model.capture import Note, Request
from inspector.model.program import Inspection
from inspector.toolchain.built.keep_folders import kept_units
from inspector.toolchain.built.kept import capture_kept
from inspector.toolchain.capture import capture
from inspector.toolchain.compile.compile_commands import build_flags
from inspector.toolchain.toolkit import find_toolkit


def inspect_by_compiling(request: Request, cache: bool, compile_commands: Path | None) -> Inspection:
    """Command-line flags override the compilation database, which overrides the file's `// cuinspect:` comment."""
    notes: tuple[Note, ...] = ()
    if compile_commands:
        request, notes = with_build_flags(request, compile_commands)
    own = file_options(request.path).assumptions
    request = with_file_options(request)
    captured = capture(request, use_cache=cache)
    outlines = read_outlines(captured)
    inspection = analyse(captured, request.assumptions, outlines)
    require_assumed(own, [inspection])
    if (request.views or inspection.layout_risks) and not inspection.failed:
        inspection = with_probes(inspection, captured, outlines, request, use_cache=cache)
    return replace(inspection, notes=(*notes, *inspection.notes))


def with_build_flags(request: Request, database: Path) -> tuple[Request, tuple[Note, ...]]:
    build = build_flags(database, request.path)
    archs = () if request.archs or names_arch(request.flags) else build.archs
    notes = build.notes
    if not request.toolkit and build.nvcc.is_file() and build.nvcc.resolve() != find_toolkit().nvcc:
        notes += (Note("The project is built with a different nvcc.", "Pass it to --toolkit to get identical code."),)
    return replace(request, flags=(*archs, *build.others, *request.flags)), notes


def inspect_kept(request: Request) -> Inspection:
    """`request.path` is a folder with the files of one compile, or that compile's `.cpp4.ii` file."""
    path = request.path
    units = kept_units(path) if path.is_dir() else [path]
    if len(units) > 1:
        raise InputError(f"{path} contains {len(units)} compiles. Name one of them: {', '.join(map(str, units[:8]))}.")
    return analyse(capture_kept(units[0], request.archs, request.toolkit, request.timeout), request.assumptions)
