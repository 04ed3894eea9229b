"""Maps the line numbers and paths of a compile to those that the reader of a listing sees.

A listing is compiled with hidden lines added, and in a temporary folder.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar, cast

from msgspec.structs import asdict, replace

from inspector.formats.nvcc.flags import iter_named, make_flag, words_of
from inspector.formats.nvcc.table import OPTIONS
from inspector.formats.nvcc.values import write_path
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.run import Run
from inspector.model.source import Diagnostic, Function, Location, SourceFile, SourceLine
from inspector.teach.compile.units import SETUP, Unit, rows_of
from inspector.toolchain.compile.flags import SHELL_SYNTAX

_T = TypeVar("_T")
_INSTALLED = re.compile(r"^\$CUDA/|^[/~].*/include/")
_MESSAGE_FILE = re.compile(r"(?m)^(?!In file )(\S.*?)(?::\d+(?::\d+)?|\(\d+\)): ")


def with_shown_lines(inspection: Inspection, unit: Unit) -> Inspection:
    """Replaces each line number of the compiled text with that line's origin."""
    if all(row.at == Location(unit.name, number) for number, row in enumerate(unit.rows, start=1)):
        return inspection
    places = {row.at for row in unit.rows}

    def moved(value: object) -> object:
        match value:
            case Location() if value.file == unit.name:
                return unit.place(value.line)
            case Diagnostic():
                return replace(value, detail=_renumbered(value.detail, unit))
            case Function() if value.at.file != SETUP and value.at in places:
                first, last = unit.place(value.first_line), unit.place(value.last_line)
                return replace(value, first_line=first.line, last_line=last.line)
        return value

    main, *headers = inspection.files
    compiled = {row.at: line for row, line in zip(unit.rows, main.lines, strict=False)}
    lines = tuple(compiled.get(row.at) or SourceLine(row.text) for row in rows_of(unit.shown, unit.name))
    return replace(_rewritten(inspection, moved), files=(SourceFile(unit.name, lines), *headers))


def run_with_shown_lines(run: Run, unit: Unit) -> Run:
    def moved(value: object) -> object:
        return unit.place(value.line) if isinstance(value, Location) and value.file == unit.name else value

    return _rewritten(run, moved)


def _renumbered(message: str, unit: Unit) -> str:
    """A compiler's message is quoted verbatim, so its line numbers exist only as text."""

    def place(match: re.Match[str]) -> str:
        at = unit.place(int(match["line"]))
        return f"{at.file}{match['mark']}{at.line}"

    def margin(match: re.Match[str]) -> str:
        return str(unit.place(int(match[0])).line).rjust(len(match[0]))

    message = re.sub(rf"{re.escape(unit.name)}(?P<mark>[(:])(?P<line>\d+)", place, message)
    return re.sub(r"(?m)^ *\d+(?= \| )", margin, message)  # of gcc's excerpt


def quoted_files(inspection: Inspection) -> list[str]:
    """The user's headers. If preprocessing failed, only the compiler's messages name them."""
    located = (name for diagnostic in inspection.diagnostics for name in _MESSAGE_FILE.findall(diagnostic.detail))
    others = (name for name in located if not _INSTALLED.search(name))
    return [*(header.name for header in inspection.files[1:]), *others]


def with_paths_from(folder: Path, inspection: Inspection, flags: Sequence[str], compiled_in: Path) -> Inspection:
    """Makes paths relative to the document, so that the result does not change when its folder moves."""
    wanted = [os.path.relpath(path, folder) for path in include_paths(flags)]
    # Those of the listing's own comment come first, and are not among `flags`.
    recorded = map(str, include_paths(inspection.flags)[-len(wanted) :])
    renames: dict[str, str] = {}
    for old, new in zip(recorded, wanted, strict=False):
        renames |= {f"{old}/": "" if new == "." else f"{new}/", f"-I {old}": f"-I {new}"}
        renames |= dict.fromkeys([f"-I{old}", f"-I{write_path(old)}"], f"-I{new}")
    for name in (name for name in quoted_files(inspection) if "/" in name):
        renames[name] = os.path.relpath(compiled_in / os.path.expanduser(name), folder)  # noqa: PTH111
    if not renames:
        return inspection
    paths = re.compile("|".join(map(re.escape, sorted(renames, key=len, reverse=True))))

    def moved(value: object) -> object:
        return paths.sub(lambda old: renames[old[0]], value) if isinstance(value, str) else value

    return _rewritten(inspection, moved)


def prefix_map_flags(flags: Sequence[str], compiled_in: Path, folder: Path) -> tuple[str, ...]:
    """Flags that make `__FILE__` in headers relative to `folder`. `assert` embeds it, so it affects the PTX."""
    maps = []
    for path in map(os.path.realpath, include_paths(flags)):
        seen, wanted = os.path.relpath(path, compiled_in.resolve()), os.path.relpath(path, folder)
        if "=" not in wanted and not SHELL_SYNTAX.search(seen + wanted):  # which the flag cannot carry
            prefix = "" if wanted == "." else f"{wanted}/"
            maps.append(make_flag(OPTIONS["-Xcompiler"], f"-fmacro-prefix-map={seen}/={prefix}"))
    return words_of(maps)


def include_paths(flags: Sequence[str]) -> list[Path]:
    return [Path(path) for flag in iter_named(flags, "-I") for path in flag.paths(Path())]


def _rewritten(value: _T, change: Callable[[object], object]) -> _T:
    """Copies a tree of records, applying `change` to every part, innermost first."""
    copy: object = value
    if isinstance(value, tuple):
        copy = tuple(_rewritten(item, change) for item in value)
    elif isinstance(value, dict):
        copy = dict(_rewritten(tuple(value.items()), change))
    elif isinstance(value, Record):
        copy = type(value)(**{name: _rewritten(field, change) for name, field in asdict(value).items()})
    return cast(_T, change(copy))
