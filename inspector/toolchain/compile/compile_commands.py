"""A source's flags, from the `compile_commands.json` that CMake writes.

[{"directory": "/project/build", "file": "../k.cu",
  "command": "nvcc -DN=4 --options-file CMakeFiles/k.dir/includes_CUDA.rsp -x cu -c ../k.cu -o k.cu.o"}]

The database is untrusted: no program that it names is run, and none of its output paths is written.
"""

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import msgspec

from inspector.errors import InputError
from inspector.formats.nvcc.flags import Flag, iter_named, make_flag, parse_flags, with_host_paths_lifted, words_of
from inspector.formats.nvcc.table import HOST_OPTIONS, OPTIONS, OPTIONS_FILE, UNKNOWN
from inspector.formats.nvcc.values import split_options_file
from inspector.model.capture import Note
from inspector.model.record import Record
from inspector.toolchain.compile.dependencies import Stamp, stamp
from inspector.toolchain.compile.flags import ENVIRONMENT_FLAGS

DATABASE_NAME = "compile_commands.json"
LARGEST_DATABASE = 512 << 20
_MOST_RESPONSE_FILES = 64
_NVCC = re.compile(r"(?:[^=-][^=]*/|/)?nvcc(?:[\w-]|\.\d)*(?:\.(?:exe|sh|py|real))?")  # or a wrapper of it
_OTHER_COMPILER = re.compile(r"(?:[^=]*[/-])?(?:clang|gcc|cc|hipcc|\w+\+\+)(?:-[\d.]+)?")
_CMAKE_TARGET = re.compile(r"^(?:.*?/)?CMakeFiles/[^/]+\.dir(?=/)")


class _Entry(Record):
    directory: str
    file: str
    command: str = ""
    arguments: tuple[str, ...] = ()


class BuildFlags(Record):
    archs: tuple[str, ...]  # the flags that name architectures
    others: tuple[str, ...]
    nvcc: Path
    notes: tuple[Note, ...]
    target: str | None  # the folder of the CMake target that the object belongs to


class _Command(NamedTuple):
    folder: Path
    launcher: list[str]  # the words up to nvcc, such as `env A=b ccache nvcc`
    arguments: list[str]


def database_file(path: Path) -> Path:
    """`path` is the file, or the build folder that holds it."""
    return path / DATABASE_NAME if path.is_dir() else path


def cuda_sources(database: Path) -> list[Path]:
    """The resolved path of each file that nvcc compiles."""
    database = database_file(database)
    entries = (
        entry for entry in _read(database, stamp(database)) if "nvcc" in " ".join((entry.command, *entry.arguments))
    )
    return list(dict.fromkeys(_source_of(entry, database) for entry in entries if _nvcc_command(entry, database)))


def build_flags(database: Path, source: Path) -> BuildFlags:
    database = database_file(database)
    name, is_link = source.name, source.is_symlink()
    named = (entry for entry in _read(database, stamp(database)) if is_link or entry.file.endswith(name))
    entries = [entry for entry in named if _source_of(entry, database) == source.resolve()]
    if not entries:
        raise InputError(f"{database} has no command for {source}.")
    commands = [command for entry in entries if (command := _nvcc_command(entry, database))]
    if not commands:
        compiler = next(iter(_words(entries[0], database)), "nothing")
        raise InputError(f"{database} compiles {source} with {compiler}, not with nvcc.")
    folder, launcher, arguments = commands[0]
    archs: list[Flag] = []
    others: list[Flag] = []
    refused: list[Flag] = []
    for flag in _iter_code_flags(_with_environment(launcher, arguments, database), folder):
        if not flag.is_allowed_in_database:
            refused.append(flag)
        elif flag.names_arch:
            archs.append(flag)
        else:
            others.append(flag)
    notes = []
    if len(commands) > 1:
        notes.append(Note(f"{database.name} has {len(commands)} nvcc commands for {name}; the first is used."))
    if refused:
        listed = shlex.join(words_of(refused))
        reason = f"These flags from {database.name} were ignored, because they may be unsafe: {listed}."
        notes.append(Note(reason, "If you trust them, pass them on the command line after `--`."))
    target = _CMAKE_TARGET.search(" ".join(flag.value for flag in iter_named(arguments, "-o")))
    return BuildFlags(
        words_of(archs), words_of(others), folder / launcher[-1], tuple(notes), target and str(folder / target[0])
    )


def _source_of(entry: _Entry, database: Path) -> Path:
    return Path(os.path.realpath((database.parent / entry.directory / entry.file).as_posix().replace("\0", "")))


def _words(entry: _Entry, database: Path) -> list[str]:
    return list(entry.arguments) or _split(entry.command, database)


def _nvcc_command(entry: _Entry, database: Path) -> _Command | None:
    words = _words(entry, database)
    launch = takewhile(lambda word: not _OTHER_COMPILER.fullmatch(word), words)
    start = next((index + 1 for index, word in enumerate(launch) if _NVCC.fullmatch(word)), None)
    return None if start is None else _Command(database.parent / entry.directory, words[:start], words[start:])


def _with_environment(launcher: list[str], arguments: list[str], database: Path) -> list[str]:
    """Adds the flags that the command gives through `env`."""
    variables = dict(word.partition("=")[::2] for word in launcher)
    before, after = (_split(variables.get(name, ""), database) for name in ENVIRONMENT_FLAGS)
    paths = (
        make_flag(OPTIONS[option], path)
        for name, option in (("CPATH", "-I"), ("CPLUS_INCLUDE_PATH", "-isystem"))
        for path in filter(None, variables.get(name, "").split(":"))
    )
    return [*before, *arguments, *after, *words_of(paths)]


def _iter_code_flags(words: list[str], folder: Path) -> Iterator[Flag]:
    """Yields the flags that affect the generated code, one item each."""
    for flag in with_host_paths_lifted(_iter_expanded(words, folder, count(1))):
        word = flag.words[0]
        if flag.option is UNKNOWN and (forwarded := make_flag(HOST_OPTIONS, word)).is_allowed_in_database:
            yield forwarded  # as under -forward-unknown-to-host-compiler, which CMake gives
        elif not (flag.option.is_dropped or flag.is_operand or word.startswith("-fdiagnostics-")):
            yield from flag.itemised(folder)


def _iter_expanded(words: list[str], folder: Path, opened: Iterator[int]) -> Iterator[Flag]:
    """Replaces each response file by its flags."""
    for flag in parse_flags(words):
        word = flag.words[0]
        if flag.option is OPTIONS_FILE or word.startswith("@"):
            for path in (folder / name for name in flag.paths(folder) or [word.removeprefix("@")]):
                if next(opened) > _MOST_RESPONSE_FILES:
                    raise InputError(
                        f"{path}: more than {_MOST_RESPONSE_FILES} response files. Does one include itself?"
                    )
                text = _text(path)  # @file is a launcher's syntax, not nvcc's, and is split as in a shell
                inside = _split(text, path) if flag.is_operand else split_options_file(text)
                yield from _iter_expanded(inside, folder, opened)
        else:
            yield flag


@lru_cache(maxsize=1)  # every source of a project asks
def _read(database: Path, _version: Stamp) -> list[_Entry]:
    try:
        return msgspec.json.decode(_text(database), type=list[_Entry])
    except msgspec.DecodeError as error:
        raise InputError(f"{database} is not a compilation database: {error}.") from error


def _text(path: Path) -> str:
    if not path.is_file():
        hint = " CMake writes it under -DCMAKE_EXPORT_COMPILE_COMMANDS=ON." if path.suffix == ".json" else ""
        raise InputError(f"Cannot read {path}: there is no such file.{hint}")
    if path.stat().st_size > LARGEST_DATABASE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_DATABASE >> 20} MiB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8: {error.reason} at offset {error.start:#x}.") from error


def _split(command: str, origin: Path) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot split a command of {origin} into words: {error}.") from error
