"""A path -> Capture -> Inspection."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from inspector.api.inputs import as_file, is_source, require_input
from inspector.model.capture import DEFAULT_TIMEOUT, PROBED_VIEWS, Depth, Note, ReadOptions, Request
from inspector.model.program import Inspection
from inspector.reference.gpus import parse_archs
from inspector.toolchain.built.binaries import is_built
from inspector.toolchain.built.kept import kept_units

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
    """What nvcc makes of a CUDA file, or made in a built file or a `--keep` folder. A failed compile is a result."""
    require_input(Path(path))
    return inspect_request(_request(path, archs, flags, toolkit, timeout, views), cache=cache)


def inspect_request(
    request: Request,
    *,
    cache: bool = True,
    read_options: ReadOptions | None = None,
    compile_commands: Path | None = None,
) -> Inspection:
    """The stages are imported where they are needed: listing a library takes less time than loading them all."""
    path = request.path
    if is_source(path):
        from inspector.api.compiling import inspect_by_compiling

        return inspect_by_compiling(request, cache, compile_commands)
    if is_built(path) or (path.is_dir() and not kept_units(path)):
        from inspector.api.built import inspect_built

        read_options = replace(read_options or ReadOptions(), archs=request.archs)
        if request.assumptions.values:  # they name parameters
            read_options = replace(read_options, depth=max(read_options.depth, Depth.KERNELS))
        inspection = inspect_built(path, read_options, request.toolkit, request.timeout)
        inspection = replace(inspection, assumptions=request.assumptions)
    else:
        from inspector.api.compiling import inspect_kept

        inspection = inspect_kept(request)
    if not (request.flags or compile_commands):
        return inspection
    unused = Note(f"{path.name} is already built, so no flags are applied to it.")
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
    """Like `inspect`, for source that is in no file."""
    return inspect_text(text, name, _request("", archs, flags, toolkit, timeout, views), cache=cache)


def inspect_text(text: str, name: str, request: Request, *, cache: bool = True) -> Inspection:
    """The text stands in for the request's path."""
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
    request = Request(
        Path(path), parse_archs(_words(archs)), _words(flags), Path(toolkit) if toolkit else None, timeout
    )
    return replace(request, views=PROBED_VIEWS.intersection(_words(views)))


def _words(value: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one item, not its letters."""
    return (value,) if isinstance(value, str) else tuple(map(str, value))
