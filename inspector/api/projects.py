"""Which sources a project has, and where its compilation database is."""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path

from inspector.api.inputs import inputs_under, is_source
from inspector.errors import InputError
from inspector.model.capture import Note
from inspector.render.words import count, join
from inspector.toolchain.compile.compile_commands import DATABASE_NAME, cuda_sources, database_file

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
    found, notes = set(inputs_under(folder)), []
    top = folder.resolve()
    build_folder = database_file(database).resolve().parent if database else top
    if database and found != {folder}:
        listed = set(cuda_sources(database))
        built = {folder / path.relative_to(top) for path in listed if path.is_relative_to(top) and path.is_file()}
        built |= {path for path in found if path.resolve() in listed or not is_source(path)}
        if not built:
            raise InputError(f"{database} has no nvcc command for any file in {folder}.")
        found, notes = built, _left_out(found - built, folder, "that the build does not compile")

    def is_in_build_folder(path: Path) -> bool:
        """By name too, since tools other than CMake leave nothing else to know their folder by."""
        if not top.is_relative_to(build_folder) and path.resolve().is_relative_to(build_folder):
            return True
        return any(fnmatch(part, name) for part in path.relative_to(folder).parent.parts for name in _BUILD_NAMES)

    generated = set(filter(is_in_build_folder, found))
    if generated == found:
        return sorted(found), notes
    return sorted(found - generated), [*notes, *_left_out(generated, folder, "in a build folder")]


def _iter_databases(folder: Path) -> Iterator[Path]:
    """Looks in the folder and its build folders, and then likewise in the CMake project that it is a part of."""
    above = (parent for parent in folder.parents[:_LEVELS_ABOVE] if os.access(parent / CMAKE_LISTS, os.R_OK))
    for top in (folder, *above):
        for pattern in ("", "build/", "*/", "build/*/", "out/build/*/"):
            found = (path for path in top.glob(pattern + DATABASE_NAME) if path.is_file())
            yield from sorted(found, key=lambda path: -path.stat().st_mtime)


def _left_out(paths: Collection[Path], folder: Path, reason: str) -> list[Note]:
    names = join((str(path.relative_to(folder)) for path in sorted(paths)), 3)
    return [Note(f"Skipped {count(len(paths), 'file')} {reason}: {names}.")] if paths else []
