"""Reads the files that a chapter includes. Each format selects lines in its own way, and this makes tokens of them."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from markdown_it.token import Token

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.teach.read.course import Course
from inspector.teach.read.tokens import admonition, as_quoted, element, verbatim
from inspector.toolchain.sources import read_source

LARGEST_DOCUMENT = 2 * 2**20
_MAX_DEPTH = 16


class SkippedIncludeError(InputError):
    """A missing file that is not the author's mistake. It gives a note instead of an error."""


class Origin(Record):
    """The program that a listing shows some lines of."""

    text: str
    lines: tuple[int, ...]  # the program's line number for each line of the listing
    path: Path | None = None  # None if the document itself has the other lines, as hidden lines or notebook cells


class FileLine(str):
    """A line that remembers its file, so that a generator's own library can do the selecting."""

    path: Path
    file_text: str
    number: int


# Returns the lines to include, or raises InputError.
Include = Callable[["Includer"], Sequence[str]]


@dataclass
class ReadLog:
    """What went wrong in one chapter and the files that it includes."""

    errors: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)  # on markup that was not understood, each with its first place
    included_bytes: int = 0


@dataclass(frozen=True)
class Includer:
    """Includes files into one file. A failed include is logged and shown, and the rest of the chapter is still read."""

    course: Course
    chain: tuple[Path, ...]  # the chapter, and the includes that led from it to this file
    parse: Callable[[str, "Includer"], list[Token]]
    log: ReadLog = field(default_factory=ReadLog)

    @property
    def folder(self) -> Path:
        return self.chain[-1].resolve().parent

    @property
    def chapter_folder(self) -> Path:
        """Sphinx and Quarto resolve even a nested include from here."""
        return self.chain[0].resolve().parent

    def read(self, name: str, *folders: Path) -> list[str]:
        """The lines of the file `name`, from the first of `folders` that has it."""
        path = self.course.find(name, *folders)
        self.log.included_bytes += max(path.stat().st_size, 1024)
        if self.log.included_bytes > 2 * LARGEST_DOCUMENT:
            raise InputError(f"{name} is not included: a chapter may include {LARGEST_DOCUMENT >> 19} MB.")
        text = read_source(path)
        lines = [FileLine(line) for line in text.removesuffix("\n").split("\n")]
        for number, line in enumerate(lines, start=1):
            line.path, line.file_text, line.number = path, text, number
        return [*lines]

    def code(self, include: Include, language: str, row: int, **meta: object) -> list[Token]:
        """Includes lines as a code block."""
        try:
            lines = self._select(include)
        except InputError as error:
            return self._failure(error, row)
        if origin := _origin_of(lines):
            path = origin.path or Path()
            meta["name"], language = meta.get("name") or path.name, language or path.suffix[1:]
        return [verbatim(textwrap.dedent("\n".join(lines)), language, row, origin=origin, is_flat=True, **meta)]

    def document(self, include: Include, row: int) -> list[Token]:
        """Includes lines as markup."""
        try:
            lines = self._select(include)
            origin = _origin_of(lines)
            chain = (*self.chain, origin.path if origin and origin.path else self.chain[-1])
            if origin and origin.path in [path.resolve() for path in self.chain]:
                raise InputError(f"{chain[-1].name} includes itself: {' → '.join(path.name for path in chain)}.")
            if len(self.chain) > _MAX_DEPTH:
                raise InputError(f"{chain[-1].name} is not included: the limit is {_MAX_DEPTH} includes deep.")
        except InputError as error:
            return self._failure(error, row)
        tokens = as_quoted(self.parse("\n".join(lines), replace(self, chain=chain)))
        for token in tokens:
            token.map = token.map and [row, row + 1]
            token.meta["is_flat"] = True
        return tokens

    def note(self, message: str, row: int) -> None:
        """Tells the author of markup that the page cannot show as their generator would."""
        self.log.notes.setdefault(message, f"{self.chain[-1]}:{row + 1}")

    def _select(self, include: Include) -> Sequence[str]:
        if lines := include(self):
            return lines
        raise InputError("This include selects no lines.")

    def _failure(self, error: InputError, row: int) -> list[Token]:
        message = f"{self.chain[-1]}:{row + 1}: {error}"
        if isinstance(error, SkippedIncludeError):
            self.note(str(error), row)
        elif message not in self.log.errors:
            self.log.errors.append(message)
        shown = str(error).replace(f"{self.course.root}/", "")
        return admonition("", element("paragraph", "p", shown, row), row)


def between(first: str, last: str) -> slice:
    """The slice for a range of line numbers, either of which may be empty."""
    return slice(max(int(first or 1) - 1, 0), int(last) if last else None)


def _origin_of(lines: Sequence[str]) -> Origin | None:
    """None unless all the lines come from one file."""
    read = [line for line in lines if isinstance(line, FileLine)]
    if len(read) < len(lines) or len({line.path for line in read}) > 1:
        return None
    return Origin(read[0].file_text, tuple(line.number for line in read), read[0].path)
