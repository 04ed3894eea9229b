"""Classifies input paths, reads a source's own options, and lists the inputs in a folder."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from inspector.api.file_kinds import why_not_cuda
from inspector.errors import InputError
from inspector.formats.nvcc.flags import from_folder, iter_named, names_arch
from inspector.formats.nvcc.source_options import FileOptions, parse_file_options
from inspector.model.capture import Request
from inspector.model.program import Inspection
from inspector.reference.gpus import parse_archs, with_gpus
from inspector.toolchain.built.binaries import is_built
from inspector.toolchain.built.keep_folders import kept_units, unit_name
from inspector.toolchain.built.packages import has_built_file, has_library
from inspector.toolchain.sources import read_source

_PACKAGE_DEPTH = 3  # as in site-packages/nvidia/cu13/lib
_GENERATED_MARKERS = ("CMakeCache.txt", "meson-private", "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")


def is_source(path: Path) -> bool:
    """Whether the path must be compiled, as opposed to being a built file or a folder."""
    return not (path.is_dir() or unit_name(path) or is_built(path))


def require_input(path: Path) -> None:
    """Rejects a missing file, or one that is clearly not CUDA, before anything is compiled or written."""
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if (reason := why_not_cuda(path)) and is_source(path):
        raise InputError(reason)


def file_options(path: Path) -> FileOptions:
    return _source_options(path) if is_source(path) else FileOptions()


def _source_options(source: Path) -> FileOptions:
    return parse_file_options(read_source(source), str(source))


def with_file_options(request: Request) -> Request:
    """Adds the options of the source's `// cuinspect:` comment. Those already in the request take precedence."""
    own = _source_options(request.path)
    return replace(
        request,
        archs=request.archs or parse_archs(() if names_arch(request.flags) else own.archs),
        flags=(*from_folder(own.flags, request.path.parent), *request.flags),
        assumptions=with_gpus(own.assumptions, own.archs).overruled_by(request.assumptions),
    )


@contextmanager
def as_file(text: str, name: str) -> Iterator[Path]:
    if Path(name).name != name or name in ("", ".."):
        raise InputError(f"name={name!r} must be a file name with no folder.")
    with tempfile.TemporaryDirectory(prefix="cuinspect-") as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8", errors="replace")
        yield path


def is_package(path: Path) -> bool:
    """Whether a folder is one input made of libraries. An installed package counts even if it has `.cu` files."""
    if not path.is_dir() or kept_units(path):
        return False
    folders = (path.resolve(), *path.resolve().parents[:_PACKAGE_DEPTH])
    is_installed = any(next(folder.glob("*.dist-info"), None) for folder in folders)
    return (is_installed or not _sources_under(path)) and has_library(path)


def is_project(path: Path) -> bool:
    """Whether the path is a folder of sources, and not a package or what `nvcc --keep` left of one compile."""
    if not path.is_dir() or len(kept_units(path)) == 1:
        return False
    return not is_package(path) and any(map(is_source, _sources_under(path)))


def inputs_under(folder: Path) -> list[Path]:
    """Returns the folder's sources, or the folder itself if it is a package or contains only built files."""
    if is_package(folder):
        return [folder]
    if sources := _sources_under(folder):
        return sources
    return [folder] if has_built_file(folder) else []


def _sources_under(folder: Path) -> list[Path]:
    """Returns the `nvcc --keep` compiles in the folder, and all other `.cu` files below it."""
    kept = kept_units(folder)
    covered = {folder / f"{unit_name(unit)}.cu" for unit in kept}
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_generated(Path(parent, name))]
        found += [Path(parent, name) for name in names if name.lower().endswith(".cu") and not name.startswith(".")]
    return sorted({*kept, *found} - covered)


def _is_generated(folder: Path) -> bool:
    """Whether a tool filled the folder. A build in the source folder itself has only CMakeFiles to skip."""
    if folder.name.startswith(".") or folder.name in ("CMakeFiles", "node_modules"):
        return True
    is_marked = any(os.access(folder / name, os.F_OK) for name in _GENERATED_MARKERS)
    return is_marked and not os.access(folder / "CMakeLists.txt", os.F_OK)


def own_headers(source: Path, inspection: Inspection) -> list[Path]:
    return [source.parent / file.name for file in inspection.files[1:]]


def files_outside_project(source: Path, names: Iterable[str]) -> frozenset[str]:
    """The project is the git repository around the source, or else the source's folder. `names` start at the latter."""
    folder = source.parent.resolve()
    # A repository of dotfiles in the home folder is no project.
    above = takewhile(lambda parent: not Path.home().is_relative_to(parent), (folder, *folder.parents))
    root = next((parent for parent in above if os.access(parent / ".git", os.F_OK)), folder)
    paths = ((name, os.path.realpath(folder / re.sub(r"^~(?=/)", lambda _: str(Path.home()), name))) for name in names)
    return frozenset(name for name, path in paths if name.startswith("$CUDA/") or not Path(path).is_relative_to(root))


def include_folders(source: Path, inspection: Inspection) -> list[Path]:
    """Returns the `-I` folders. An inspection stores them relative to the source's folder."""
    return [source.parent / path for flag in iter_named(inspection.flags, "-I") for path in flag.paths(source.parent)]


def input_stem(path: Path) -> str:
    return unit_name(path) or (path.resolve().name if path.is_dir() else path.stem)
