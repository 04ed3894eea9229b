"""A source, or the files kept from its compile -> Capture -> Inspection."""

from pathlib import Path

from msgspec.structs import replace

from inspector.api.inputs import file_options, require_assumed, with_file_options
from inspector.errors import InputError
from inspector.formats.nvcc.flags import names_arch
from inspector.model.capture import Note, Request
from inspector.model.program import Inspection
from inspector.toolchain.built.kept import capture_kept, kept_units
from inspector.toolchain.capture import capture
from inspector.toolchain.compile.compile_commands import build_flags
from inspector.toolchain.toolkit import find_toolkit


def inspect_by_compiling(request: Request, cache: bool, compile_commands: Path | None) -> Inspection:
    """What the user gives overrules the project's build, and that the file's own comment."""
    notes: tuple[Note, ...] = ()
    if compile_commands:
        request, notes = with_build_flags(request, compile_commands)
    own = file_options(request.path).assumptions
    request = with_file_options(request)
    captured = capture(request, use_cache=cache)
    from inspector.analysis.assemble import analyse, read_outlines  # not before the compilers have been started

    outlines = read_outlines(captured)
    inspection = analyse(captured, request.assumptions, outlines)
    require_assumed(own, [inspection])
    if (request.views or inspection.layout_risks) and not inspection.failed:
        from inspector.api.probing import with_probes

        inspection = with_probes(inspection, captured, outlines, request, use_cache=cache)
    return replace(inspection, notes=(*notes, *inspection.notes))


def with_build_flags(request: Request, database: Path) -> tuple[Request, tuple[Note, ...]]:
    build = build_flags(database, request.path)
    archs = () if request.archs or names_arch(request.flags) else build.archs
    notes = build.notes
    if not request.toolkit and build.nvcc.is_file() and build.nvcc.resolve() != find_toolkit().nvcc:
        notes += (
            Note("The build uses another nvcc than this one.", "For the very same code, name it with --toolkit."),
        )
    return replace(request, flags=(*archs, *build.others, *request.flags)), notes


def inspect_kept(request: Request) -> Inspection:
    """The path is a folder with one compile's files, or that compile's `.cpp4.ii`."""
    from inspector.analysis.assemble import analyse

    path = request.path
    units = kept_units(path) if path.is_dir() else [path]
    if len(units) > 1:
        raise InputError(f"{path} holds {len(units)} compiles. Name one: {', '.join(map(str, units[:8]))}.")
    return analyse(capture_kept(units[0], request.archs, request.toolkit, request.timeout), request.assumptions)
