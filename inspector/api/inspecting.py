"""A path -> Capture -> Inspection."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from inspector.analysis.assemble import analyse
from inspector.analysis.lone_ptx import analyse_ptx
from inspector.errors import InputError
from inspector.formats.options import FileOptions, parse_file_options
from inspector.model.capture import DEFAULT_TIMEOUT, Request
from inspector.model.program import Inspection
from inspector.reference.gpus import parse_archs
from inspector.toolchain.capture import capture
from inspector.toolchain.sources import read_source

PathLike = str | os.PathLike[str]


def inspect(
    path: PathLike,
    *,
    archs: Iterable[str] = (),
    flags: Iterable[str] = (),
    toolkit: PathLike | None = None,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
) -> Inspection:
    """Compile a CUDA file and return what nvcc made of it. A compile that fails is a result too."""
    path = Path(path)
    if path.suffix.lower() == ".ptx":
        return analyse_ptx(path.name, read_source(path))
    own = file_options(path)
    given = _words(flags)
    names_arch = any(flag.lstrip("-").startswith(("arch", "gpu-arch", "gencode", "generate-code")) for flag in given)
    request = Request(
        path=path,
        archs=parse_archs(_words(archs) or (() if names_arch else own.archs)),
        flags=(*own.flags_from(path.parent), *given),
        toolkit=Path(toolkit) if toolkit else None,
        timeout=timeout,
    )
    return analyse(capture(request, use_cache=cache))


def inspect_source(
    text: str,
    *,
    name: str = "kernel.cu",
    archs: Iterable[str] = (),
    flags: Iterable[str] = (),
    toolkit: PathLike | None = None,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
) -> Inspection:
    """Like `inspect`, for source that is in no file."""
    if Path(name).name != name or name in ("", ".."):
        raise InputError(f"name={name!r} must be a file name with no folder.")
    with tempfile.TemporaryDirectory(prefix="cuinspect-") as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8", errors="replace")
        return inspect(path, archs=archs, flags=flags, toolkit=toolkit, cache=cache, timeout=timeout)


def file_options(path: Path) -> FileOptions:
    return parse_file_options(read_source(path), str(path))


def _words(value: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one item, not its letters."""
    return (value,) if isinstance(value, str) else tuple(map(str, value))
