"""Sphinx's `literalinclude` and `include`. Sphinx's own reader selects the lines; no `conf.py` is loaded.

.. literalinclude:: add.cu
   :start-at: __global__
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from sphinx.config import Config
from sphinx.directives.code import LiteralIncludeReader
from sphinx.errors import PycodeError

from inspector.errors import InputError
from inspector.teach.read.includes import Includer

_SELECTING = ("lines", "start-after", "start-at", "end-before", "end-at", "prepend", "append", "diff", "pyobject")


class _Reader(LiteralIncludeReader):
    """Reads through the course's limits, and keeps the selected lines rather than only their text."""

    def __init__(self, name: str, options: Mapping[str, str], includer: Includer) -> None:
        super().__init__(name, {key: options[key] for key in _SELECTING if key in options}, Config())
        self._includer = includer
        self._rows = slice(*(int(options[key]) if key in options else None for key in ("start-line", "end-line")))
        self.selected: list[str] = []

    def read_file(self, filename: str | os.PathLike[str], location: Any = None) -> list[str]:
        return self._includer.read(os.fspath(filename), self._includer.chapter_folder)[self._rows]

    def pyobject_filter(self, lines: list[str], location: Any = None) -> list[str]:
        self.filename = self._includer.course.find(os.fspath(self.filename), self._includer.chapter_folder)  # type: ignore[assignment]
        return super().pyobject_filter(lines, location)

    def append_filter(self, lines: list[str], location: Any = None) -> list[str]:
        self.selected = super().append_filter(lines, location)
        return self.selected


def select_lines(name: str, options: Mapping[str, str], includer: Includer) -> list[str]:
    if re.search(r"\d{7}", options.get("lines", "")):  # Sphinx would list every number in the range
        raise InputError(f"{name} cannot be included: `:lines:` is out of range.")
    try:
        reader = _Reader(name, options, includer)
        if "diff" in options:
            return [line.rstrip("\n") for line in reader.show_diff()]
        reader.read()
    except InputError:
        raise
    except (ValueError, PycodeError) as error:
        raise InputError(f"{name} cannot be included: {error}.") from error
    return [line.removesuffix("\n") if line.endswith("\n") else line for line in reader.selected]
