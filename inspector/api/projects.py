"""Which sources a project has, and where its compilation database is."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from inspector.api.inputs import inputs_under, is_source
from inspector.errors import InputError
from inspector.model.capture import Note
from inspector.render.words import count, join
from inspector.toolchain.compile.compile_commands import DATABASE_NAME, cuda_sources

CMAKE_LISTS = "CMakeLists.txt"
NO_DATABASE = Note(
    "This CMake project has no compile_commands.json, so its flags are unknown. Assumed: `-rdc=true` below a "
    "CMakeLists.txt that sets CUDA_SEPARABLE_COMPILATION, and no others.",
    "To use the real ones, run `cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`.",
)
_SEPARABLE = re.compile(rb"(?im)^[^#\n]*CUDA_SEPARABLE_COMPILATION\s+\"?(?:ON|TRUE|YES|1)\b")
_BUILD_NAMES = ("build", "_build", "build[-_.]*", "cmake-build-*")
_LEVELS_ABOVE = 3


def find_database(folder: Path) -> Path | None:
    """The first database that compiles a source in the folder."""
    for database in _iter_databases(folder.resolve()):
        if any(source.is_relative_to(folder.resolve()) for source in cuda_sources(database)):
            return database
    return None


def is_separable_in_cmake(source: Path, top: Path) -> bool:
    """Whether a CMakeLists.txt between the source and the project's folder turns on separate compilation."""
    lists = (folder / CMAKE_LISTS for folder in source.parents if folder.is_relative_to(top))
    return any(_SEPARABLE.search(path.read_bytes()) for path in lists if path.is_file())


def project_inputs(folder: Path, database: Path | None) -> tuple[list[Path], list[Note]]:
    """With a database, the sources are those that the build compiles, whatever their suffix."""
    found = inputs_under(folder)
    if database and found != [folder]:
        top = folder.resolve()
        listed = cuda_sources(database)
        built = {folder / path.relative_to(top) for path in listed if path.is_relative_to(top) and path.is_file()}
        built |= {path for path in found if path.resolve() in listed or not is_source(path)}
        if not built:
            raise InputError(f"{database} has no nvcc command for any file in {folder}.")
        return sorted(built), _left_out(sorted({*found} - built), folder, "the build does not compile them")
    # Tools other than CMake leave nothing to know their build folder by.
    copies = [path for path in found if _is_in_build_folder(path.relative_to(folder))]
    if len(copies) == len(found):
        return found, []
    return sorted({*found} - {*copies}), _left_out(copies, folder, "they are in a build folder")


def _iter_databases(folder: Path) -> Iterator[Path]:
    """Looks in the folder and its build folders, and then likewise in the CMake project that it is a part of."""
    above = (parent for parent in folder.parents[:_LEVELS_ABOVE] if os.access(parent / CMAKE_LISTS, os.R_OK))
    for top in (folder, *above):
        for pattern in ("", "build/", "*/", "build/*/", "out/build/*/"):
            found = (path for path in top.glob(pattern + DATABASE_NAME) if path.is_file())
            yield from sorted(found, key=lambda path: -path.stat().st_mtime)


def _is_in_build_folder(relative: Path) -> bool:
    return any(fnmatch(part, name) for part in relative.parent.parts for name in _BUILD_NAMES)


def _left_out(paths: Sequence[Path], folder: Path, reason: str) -> list[Note]:
    names = join((str(path.relative_to(folder)) for path in paths), 3)
    return [Note(f"Skipped {count(len(paths), 'file')}, because {reason}: {names}.")] if paths else []
