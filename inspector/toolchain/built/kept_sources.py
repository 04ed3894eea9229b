"""Finds the sources of an `nvcc --keep` build. They may have moved or changed, and nvcc's folder is not recorded."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from inspector.errors import InputError
from inspector.formats.gimple import condense
from inspector.formats.nvcc.preprocessed import code_rows, included_files, keep_regions, normalise_path, unescape_path
from inspector.model.capture import Note
from inspector.toolchain.sources import read_source

_QUOTED_PATH = re.compile(r'(^#(?:line)? \d+ |^\s*\.file\s+\d+ |//## File |inlined at )"((?:[^"\\\n]|\\.)*)"', re.M)
_ANCHOR = "/_" * 64  # stands for the unknown working directory, deep enough for any `../`
_PARENTS_SEARCHED = 4
_MOST_LINES = 1_000_000


class KeptSources:
    """Names files as cuinspect's own compiles do: relative to the main source's folder, or to `$CUDA`."""

    def __init__(self, unit: Path, preprocessed: list[str], ptx: Iterable[str]) -> None:
        self._unit = unit
        included = {name: system for text in preprocessed for name, system in included_files(text).items()}
        if not included:
            raise InputError(f"{unit} has no line markers, so it is not nvcc's preprocessor output.")
        self._main = next(iter(included))
        recorded = (unescape_path(path) for text in ptx for _, path in _QUOTED_PATH.findall(text))
        tail = "/" + self._main.removeprefix("./")
        self._cwd = next((path.removesuffix(tail) for path in recorded if path.endswith(tail)), None)
        runtime = next((name for name in included if name.endswith("/cuda_runtime.h")), None)
        self._toolkit = runtime and posixpath.dirname(posixpath.dirname(self._absolute(runtime))) + "/"
        self._named = cache(self._name_of)
        self.name = self._named(self._main)
        self.notes: list[Note] = []
        self._marked = {name: self._named(name) for name, system in included.items() if not system}
        self._marked = {name: shown for name, shown in self._marked.items() if not shown.startswith("$CUDA/")}
        self._is_users = {normalise_path(name) for name in self._marked}.__contains__
        self.texts = self._read_all(preprocessed)

    def scrub(self, text: str | None) -> str | None:
        def renamed(match: re.Match[str]) -> str:
            name = self._named(unescape_path(match[2]))
            return match[1] + '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'

        return text and _QUOTED_PATH.sub(renamed, text)

    def user_regions(self, text: str | None) -> str | None:
        return text and self.scrub(keep_regions(text, self._is_users))

    def condensed(self, gimple: str) -> str:
        return condense(gimple, self._is_users, self._named)

    def _absolute(self, marked: str) -> str:
        return posixpath.normpath(posixpath.join(self._cwd or _ANCHOR, marked))

    def _name_of(self, marked: str) -> str:
        if marked.startswith("<"):
            return marked
        path, main = self._absolute(marked), self._absolute(self._main)
        if self._toolkit and path.startswith(self._toolkit + "include/"):
            return "$CUDA/" + path.removeprefix(self._toolkit)
        if self._cwd is None and posixpath.isabs(marked) != posixpath.isabs(self._main):
            return posixpath.normpath(marked)
        return posixpath.relpath(path, posixpath.dirname(main))

    def _read_all(self, preprocessed: list[str]) -> dict[str, str]:
        rows: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for text in reversed(preprocessed):
            for row in code_rows(self.user_regions(text) or ""):
                if 0 < row.at.line <= _MOST_LINES:
                    rows[row.at.file][row.at.line] = row.text
        texts: dict[str, str] = {}
        folders = [self._unit.absolute().parent, *self._unit.absolute().parents[1:_PARENTS_SEARCHED], Path.cwd()]
        folders = [Path(self._cwd), *folders] if self._cwd else folders
        for marked, name in self._marked.items():
            if name not in texts and (rows[name] or name == self.name):
                places = [folder / spelling for spelling in (marked, name) for folder in folders]
                texts[name] = self._original(places, rows[name]) or self._rebuilt(name, rows[name])
        return texts

    def _original(self, places: list[Path], rows: dict[int, str]) -> str | None:
        """Finds the source file. Macros change lines, so a close match is enough unless it is newer than the build."""
        for path in filter(Path.is_file, places):
            with suppress(InputError):
                text = read_source(path)
                lines = dict(enumerate(text.split("\n"), start=1))
                pairs = [(row, lines.get(number, "")) for number, row in rows.items()]
                is_older = path.stat().st_mtime_ns <= self._unit.stat().st_mtime_ns
                is_alike = 2 * sum(_share_a_word(*pair) for pair in pairs) >= len(pairs)
                is_equal = all(_squeezed(row) in _squeezed(line) for row, line in pairs)
                if pairs and (is_equal or (is_older and is_alike and max(rows) <= len(lines))):
                    return text
        return None

    def _rebuilt(self, name: str, rows: dict[int, str]) -> str:
        self.notes.append(Note(f"{name} is missing or has changed since that build, so it is shown as preprocessed."))
        return "".join(rows.get(number, "") + "\n" for number in range(1, max(rows, default=0) + 1))


def _squeezed(line: str) -> str:
    """Removes what the preprocessor changes in almost every kernel: spacing and CUDA qualifiers."""
    return re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)|\b__\w+__\b|/\*.*?\*/|\s|\binline\b", "", line)


def _share_a_word(row: str, line: str) -> bool:
    return not set(re.findall(r"\w+|[{}]", row)).isdisjoint(re.findall(r"\w+|[{}]", line))
