"""Inspects a path, choosing the pipeline by the kind of input."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from inspector.api.inputs import as_file, is_source, require_input
from inspector.model.capture import DEFAULT_TIMEOUT, PROBED_VIEWS, Depth, Note, ReadOptions, Request
from inspector.model.program import Inspection
from inspector.reference.gpus import parse_archs, with_gpus
from inspector.toolchain.built.binaries import is_built
from inspector.toolchain.built.keep_folders import kept_units

PathLike = str | os.PathLike[str]


def inspect(
    path: PathLike,
    *,
    archs: Iterable[str] = (),
    flags: Iterable[str] = (),
    toolkit: PathLike | None = None,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    views: Iterable[str] = (),
) -> Inspection:
    """Inspects a CUDA source, a built file or an `nvcc --keep` folder. A failed compile sets `failed`."""
    require_input(Path(path))
    return inspect_request(_request(path, archs, flags, toolkit, timeout, views), cache=cache)


def inspect_request(
    request: Request,
    *,
    cache: bool = True,
    read_options: ReadOptions | None = None,
    compile_commands: Path | None = None,
) -> Inspection:
    """Imports only the pipeline that the input needs: listing a library is quicker than importing the analyses."""
    path = request.path
    if is_source(path):
        from inspector.api.compiling import compile_source

        compiled = compile_source(request, cache, compile_commands)
        if compiled.capture.is_device_only:
            from inspector.api.device_only import inspect_device_code

            return inspect_device_code(compiled)
        from inspector.api.analysing import inspect_compiled

        return inspect_compiled(compiled, cache)
    if is_built(path) or (path.is_dir() and not kept_units(path)):
        from inspector.api.built import inspect_built

        read_options = replace(read_options or ReadOptions(), archs=request.archs)
        if request.assumptions.values:  # --assume refers to kernel parameters
            read_options = replace(read_options, depth=max(read_options.depth, Depth.KERNELS))
        inspection = inspect_built(path, read_options, request.toolkit, request.timeout)
        inspection = replace(inspection, assumptions=request.assumptions)
    else:
        from inspector.api.analysing import inspect_kept

        inspection = inspect_kept(request)
    if not (request.flags or compile_commands):
        return inspection
    unused = Note(f"{path.name} is already built, so the compiler flags are ignored.")
    return replace(inspection, notes=(*inspection.notes, unused))


def inspect_source(
    text: str,
    *,
    name: str = "kernel.cu",
    archs: Iterable[str] = (),
    flags: Iterable[str] = (),
    toolkit: PathLike | None = None,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    views: Iterable[str] = (),
) -> Inspection:
    """Like `inspect`, for source code in a string."""
    return inspect_text(text, name, _request("", archs, flags, toolkit, timeout, views), cache=cache)


def inspect_text(text: str, name: str, request: Request, *, cache: bool = True) -> Inspection:
    """Inspects `text` as a file called `name`. `request.path` is ignored."""
    with as_file(text, name) as path:
        return inspect_request(replace(request, path=path), cache=cache)


def _request(
    path: PathLike,
    archs: Iterable[str],
    flags: Iterable[str],
    toolkit: PathLike | None,
    timeout: float,
    views: Iterable[str],
) -> Request:
    archs = _words(archs)
    request = Request(Path(path), parse_archs(archs), _words(flags), Path(toolkit) if toolkit else None, timeout)
    assumptions = with_gpus(request.assumptions, archs)
    return replace(request, assumptions=assumptions, views=PROBED_VIEWS.intersection(_words(views)))


def _words(value: Iterable[str]) -> tuple[str, ...]:
    """Treats a single string as one item instead of iterating over its characters."""
    return (value,) if isinstance(value, str) else tuple(map(str, value))
