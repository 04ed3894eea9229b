"""Inspects a source by compiling it, or by reading the files that `nvcc --keep` left."""

from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.assemble import analyse, read_outlines
from inspector.api.assumptions import require_assumed
from inspector.api.inputs import file_options, files_outside_project, with_file_options
from inspector.api.probing import with_probes
from inspector.errors import InputError
from inspector.formats.nvcc.flags import iter_named, names_arch
from inspector.model.capture import Capture, Note, Request
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.toolchain.built.keep_folders import kept_units
from inspector.toolchain.built.kept import capture_kept
from inspector.toolchain.capture import capture
from inspector.toolchain.compile.compile_commands import build_flags
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.pytorch import extension_flags, find_pytorch, lacks_pytorch
from inspector.toolchain.toolkit import find_toolkit


class Compiled(Record):
    request: Request  # with the flags from every origin
    capture: Capture
    notes: tuple[Note, ...]
    target: str | None  # its CMake target


def compile_source(request: Request, cache: bool, compile_commands: Path | None) -> Compiled:
    """Command-line flags override the compilation database, which overrides the file's `// cuinspect:` comment."""
    target = build_flags(compile_commands, request.path).target if compile_commands else None
    request, notes = _with_all_flags(request, compile_commands)
    captured = capture(request, use_cache=cache)
    if lacks_pytorch(captured) and (package := find_pytorch()):
        request = replace(request, flags=(*extension_flags(package, request.flags), *request.flags))
        captured = capture(request, use_cache=cache)
    return Compiled(request, captured, notes, target)


def inspect_compiled(compiled: Compiled, cache: bool) -> Inspection:
    request, captured = compiled.request, compiled.capture
    outlines = read_outlines(captured)
    inspection = analyse(captured, request.assumptions, outlines, request.timeout)
    require_assumed(file_options(request.path).assumptions, [inspection])
    if (request.views or inspection.layout_risks) and not inspection.failed:
        inspection = with_probes(inspection, captured, outlines, request, use_cache=cache)
    outside = files_outside_project(request.path, list(captured.sources)[1:])
    return replace(inspection, outside_files=outside, notes=(*compiled.notes, *inspection.notes))


def is_relocatable(request: Request, compile_commands: Path | None) -> bool:
    flags = prepare_flags(_with_all_flags(request, compile_commands)[0]).for_link
    return [flag.value for flag in iter_named(flags, "-rdc")][-1:] == ["true"]


def _with_all_flags(request: Request, database: Path | None) -> tuple[Request, tuple[Note, ...]]:
    request, notes = with_build_flags(request, database) if database else (request, ())
    return with_file_options(request), notes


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
    inspection = analyse(capture_kept(units[0], request.archs, request.toolkit, request.timeout), request.assumptions)
    return replace(
        inspection, outside_files=frozenset(name for name in inspection.user_files if name.startswith("../"))
    )
