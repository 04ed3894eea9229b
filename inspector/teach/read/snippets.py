"""MkDocs' snippets, which pymdown-extensions expands.

--8<-- "examples/add.cu:3:9"
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markdown import Markdown
from pymdownx.snippets import SnippetExtension, SnippetMissingError, SnippetPreprocessor

from inspector.errors import InputError
from inspector.teach.read.includes import Includer


class _Preprocessor(SnippetPreprocessor):  # type: ignore[misc]
    """Reads through the course's limits, and keeps the selected lines. It never downloads."""

    def __init__(self, includer: Includer) -> None:
        super().__init__(SnippetExtension(check_paths=True).getConfigs(), Markdown())
        course = includer.course
        self._includer = includer
        self._folders = [*course.snippet_folders, includer.folder, course.top / "docs"]
        self.selected: list[str] = []

    def get_snippet_path(self, path: str) -> str:
        return str(self._includer.course.find(path, *self._folders))

    def read_lines(self, path: str) -> list[str]:
        course = self._includer.course
        return self._includer.read(course.name_of(Path(path)), course.root)

    def process_snippet_lines(self, lines: list[str], target: Mapping[str, Any]) -> list[str]:
        self.selected += [line for line in lines if not self.match_section(line)]
        return lines


def expand_snippets(lines: Sequence[str], includer: Includer) -> list[str]:
    preprocessor = _Preprocessor(includer)
    try:
        expanded: list[str] = preprocessor.run(list(lines))
    except (SnippetMissingError, ValueError) as error:
        raise InputError(f"A snippet cannot be included: {error}.") from error
    # The library returns copies, which have lost their file and line number.
    return preprocessor.selected if preprocessor.selected == expanded else expanded
