"""Another file's text in a chapter, however its format asks for that."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from markdown_it.token import Token

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.teach.read.course import Course, NoSuchFileError
from inspector.teach.read.tokens import admonition, as_quoted, element, verbatim
from inspector.toolchain.sources import read_source

LARGEST_DOCUMENT = 2 * 2**20
_DEEPEST = 16
_SECTION_MARK = re.compile(r"\bANCHOR(?:_END)?:|-8<-+ *\[(?:start|end):")


class Include(Record):
    name: str
    lines: tuple[slice, ...] = ()  # of those between `after` and `before`
    after: str = ""  # patterns for the lines around the part that is wanted
    before: str = ""
    keeps_first: bool = False  # the line that `after` matches
    keeps_last: bool = False
    elsewhere: tuple[str, ...] = ()  # the folders of the course that it may count from, besides the document's
    may_be_absent: bool = False  # a site's theme may have it


class Origin(Record):
    """The file that a listing is quoted from."""

    path: Path
    text: str
    lines: tuple[int, ...]  # the file's number for each of the listing's


@dataclass
class Tally:
    """Of one chapter, with all that it includes."""

    problems: list[str] = field(default_factory=list)
    characters: int = 0


@dataclass(frozen=True)
class Includer:
    """Reads on behalf of one file. What cannot be included is noted, and costs the chapter nothing else."""

    course: Course
    chain: tuple[Path, ...]  # the chapter, and the files that led from it to this one
    parse: Callable[[str, "Includer"], list[Token]]
    tally: Tally = field(default_factory=Tally)

    def code(self, parts: Sequence[Include | str], language: str, row: int, name: str | None = None) -> list[Token]:
        """A verbatim block of included parts and the author's own lines."""
        try:
            read = [(part, None) if isinstance(part, str) else self._read(part) for part in parts]
        except InputError as error:
            return self._complain(error, row)
        origin = read[0][1] if len(read) == 1 else None
        text = textwrap.dedent("\n".join(text for text, _ in read))
        if origin:
            name, language = name or origin.path.name, language or origin.path.suffix[1:]
        return [verbatim(text, language, row, name=name, origin=origin, is_flat=True)]

    def document(self, include: Include, row: int) -> list[Token]:
        try:
            text, origin = self._read(include)
            if origin.path in map(Path.resolve, self.chain):
                cycle = " → ".join(path.name for path in (*self.chain, origin.path))
                raise InputError(f"{include.name} includes itself: {cycle}.")
            if len(self.chain) > _DEEPEST:
                raise InputError(f"{include.name} is not included: the limit is {_DEEPEST} includes deep.")
        except InputError as error:
            return [] if include.may_be_absent and isinstance(error, NoSuchFileError) else self._complain(error, row)
        tokens = as_quoted(self.parse(text, replace(self, chain=(*self.chain, origin.path))))
        for token in tokens:
            token.map = token.map and [row, row + 1]
            token.meta["is_flat"] = True
        return tokens

    def _read(self, include: Include) -> tuple[str, Origin]:
        top = self.course.site or self.course.root
        folders = (self.chain[-1].resolve().parent, *(top / folder for folder in include.elsewhere))
        path = self.course.find(include.name, *folders)
        self.tally.characters += max(path.stat().st_size, 1024)
        if self.tally.characters > 2 * LARGEST_DOCUMENT:
            raise InputError(f"{include.name} is not included: a chapter may include {LARGEST_DOCUMENT >> 19} MB.")
        text = read_source(path)
        lines = text.removesuffix("\n").split("\n")
        rows = _chosen_rows(include, lines)
        return "\n".join(lines[row] for row in rows), Origin(path, text, tuple(row + 1 for row in rows))

    def _complain(self, error: InputError, row: int) -> list[Token]:
        problem = f"{self.chain[-1]}:{row + 1}: {error}"
        if problem not in self.tally.problems:
            self.tally.problems.append(problem)
        said = str(error).replace(f"{self.course.root}/", "")
        return admonition("", element("paragraph", "p", said, row), row)


def between(first: str, last: str) -> slice:
    """Line numbers, of which either may be left out."""
    return slice(max(int(first or 1) - 1, 0), int(last) if last else None)


def _chosen_rows(include: Include, lines: list[str]) -> list[int]:
    def find(pattern: str, start: int) -> int:
        for row in range(start, len(lines)):
            if re.search(pattern, lines[row]):
                return row
        raise InputError(f"{include.name} cannot be included: it lacks the part that is asked for.")

    start = find(include.after, 0) + (not include.keeps_first) if include.after else 0
    end = find(include.before, start) + include.keeps_last if include.before else len(lines)
    rows = [row for part in include.lines or [slice(None)] for row in range(start, end)[part]]
    if not rows:
        raise InputError(f"{include.name} cannot be included: it lacks the lines that are asked for.")
    return [row for row in rows if not _SECTION_MARK.search(lines[row])] or rows
