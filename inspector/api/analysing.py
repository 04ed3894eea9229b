"""Inspects a compiled source, or the files that `nvcc --keep` left."""

from msgspec.structs import replace

from inspector.analysis.assemble import analyse
from inspector.analysis.device_side import read_outlines
from inspector.analysis.source.libraries import Libraries
from inspector.api.assumptions import require_assumed
from inspector.api.compiling import Compiled
from inspector.api.inputs import file_options
from inspector.api.probing import with_probes
from inspector.errors import InputError
from inspector.model.capture import Request
from inspector.model.program import Inspection
from inspector.toolchain.built.keep_folders import kept_units
from inspector.toolchain.built.kept import capture_kept


def inspect_compiled(compiled: Compiled, cache: bool) -> Inspection:
    libraries = Libraries(compiled.capture, compiled.outside_files)
    request, captured = compiled.request, libraries.trimmed
    outlines = read_outlines(captured)
    inspection = analyse(captured, request.assumptions, outlines, request.timeout)
    require_assumed(file_options(request.path).assumptions, [inspection])
    if (request.views or inspection.layout_risks) and not inspection.failed:
        inspection = with_probes(inspection, captured, outlines, request, use_cache=cache)
    return replace(libraries.limit(inspection), notes=(*compiled.notes, *inspection.notes))


def inspect_kept(request: Request) -> Inspection:
    """`request.path` is a folder with the files of one compile, or that compile's `.cpp4.ii` file."""
    path = request.path
    units = kept_units(path) if path.is_dir() else [path]
    if len(units) > 1:
        raise InputError(f"{path} contains {len(units)} compiles. Name one of them: {', '.join(map(str, units[:8]))}.")
    captured = capture_kept(units[0], request.archs, request.toolkit, request.timeout)
    libraries = Libraries(captured, frozenset(name for name in captured.sources if name.startswith("../")))
    return libraries.limit(analyse(libraries.trimmed, request.assumptions))
