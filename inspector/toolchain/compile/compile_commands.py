"""A source's flags, from the `compile_commands.json` that CMake writes.

[{"directory": "/project/build", "file": "../k.cu",
  "command": "nvcc -DN=4 --options-file CMakeFiles/k.dir/includes_CUDA.rsp -x cu -c ../k.cu -o k.cu.o"}]

The database is untrusted: no program that it names is run, and none of its output paths is written.
"""

import re
import shlex
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

import msgspec

from inspector.errors import InputError
from inspector.formats.nvcc.flags import Flag, make_flag, parse_flags, words_of
from inspector.formats.nvcc.table import HOST_OPTIONS, OPTIONS_FILE, UNKNOWN
from inspector.formats.nvcc.values import split_options_file
from inspector.model.capture import Note
from inspector.model.record import Record

LARGEST_DATABASE = 512 << 20
_MOST_RESPONSE_FILES = 64
_NVCC = re.compile(r"(?:[^=-][^=]*/|/)?nvcc(?:[\w-]|\.\d)*(?:\.(?:exe|sh|py|real))?")  # or a wrapper of it
_OTHER_COMPILER = re.compile(r"(?:.*[/-])?(?:clang|gcc|cc|hipcc|\w+\+\+)(?:-[\d.]+)?")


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


def build_flags(database: Path, source: Path) -> BuildFlags:
    """`database` is the file, or the build folder that holds it."""
    database = database / "compile_commands.json" if database.is_dir() else database
    entries = [entry for entry in _read(database) if Path(entry.file).name == source.name or source.is_symlink()]
    entries = [
        entry for entry in entries if (database.parent / entry.directory / entry.file).resolve() == source.resolve()
    ]
    if not entries:
        raise InputError(f"{database} has no command for {source}.")
    folder = database.parent / entries[0].directory
    words = list(entries[0].arguments) or _split(entries[0].command, database)
    launch = takewhile(lambda word: not _OTHER_COMPILER.fullmatch(word), words)  # ccache or env may come first
    start = next((index for index, word in enumerate(launch) if _NVCC.fullmatch(word)), None)
    if start is None:
        raise InputError(f"{database} compiles {source} with {words[0] if words else 'nothing'}, not with nvcc.")
    archs: list[Flag] = []
    others: list[Flag] = []
    refused: list[Flag] = []
    for flag in _iter_flags(words[start + 1 :], folder, count(1)):
        if not flag.is_allowed_in_database:
            refused.append(flag)
        elif flag.names_arch:
            archs.append(flag)
        else:
            others.append(flag)
    notes = []
    if len(entries) > 1:
        notes.append(Note(f"{database.name} has {len(entries)} commands for this file; the first is used."))
    if refused:
        listed = shlex.join(words_of(refused))
        reason = f"These flags from {database.name} were ignored, because they may be unsafe: {listed}."
        notes.append(Note(reason, "If you trust them, pass them on the command line after `--`."))
    return BuildFlags(words_of(archs), words_of(others), folder / words[start], tuple(notes))


def _iter_flags(words: list[str], folder: Path, opened: Iterator[int]) -> Iterator[Flag]:
    """Yields the flags that affect the generated code, one item each, expanding response files."""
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
                yield from _iter_flags(inside, folder, opened)
        elif flag.option is UNKNOWN and (forwarded := make_flag(HOST_OPTIONS, word)).is_allowed_in_database:
            yield forwarded  # as under -forward-unknown-to-host-compiler, which CMake gives
        elif not (flag.option.is_dropped or flag.is_operand or word.startswith("-fdiagnostics-")):
            yield from flag.itemised(folder)


def _read(database: Path) -> list[_Entry]:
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
