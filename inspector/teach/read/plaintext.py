"""A chapter with no markup, as the tokens that Markdown would have given. Everything is found by its shape."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it.token import Token

from inspector.teach.read.shapes import SHELL_LINE, is_code, is_diagnostic, is_prose, masked, name_in_first_line

_BULLET = re.compile(r"(\s*)[•◦▪*-]\s+(.*)")
_UNDERLINE = re.compile(r"\s*([=~^-])\1{2,}\s*")
_EDITOR_RULER = re.compile(r"x+")  # what CodeMirror's hidden measuring line leaves above code copied from a web page
_COMPILER_CHATTER = re.compile(r"\s*(?:Fatbin \w+ code:|\d+ errors? detected|\S+: In (?:function|instantiation))")
_SECTION_NUMBER = re.compile(r"\d+\.\d+ ")
_RUNS_ON = re.compile(r"\d+[.)] .*\?|[^\d—:]*, [^\d—:]* [a-z]+")  # an exercise, or a sentence that a listing ends
_FULL_STOPS = tuple('.!?)"”。')
_LONGEST_HEADING = 90


def parse_plain_text(text: str) -> list[Token]:
    return _Reader(text.replace("\N{NO-BREAK SPACE}", " ").split("\n")).read()


@dataclass
class _CodeSoFar:
    """What the lines of a listing have left open."""

    depth: int = 0  # of brackets
    in_comment: bool = False
    is_continued: bool = False
    has_main: bool = False

    def add(self, line: str) -> None:
        text = f"/*{line}" if self.in_comment else line
        code = masked(text)
        self.in_comment = not masked(f"{text}\n\n;").endswith(";")  # an open comment hides what follows
        self.depth = max(0, self.depth + sum(map(code.count, "({")) - sum(map(code.count, ")}")))
        self.is_continued = code.rstrip().endswith(("=", ","))
        self.has_main |= bool(re.search(r"\bmain\s*\(", code))


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.tokens: list[Token] = []
        self.follows_command = False
        self.has_numbers = False

    def read(self) -> list[Token]:
        row = 0
        while row < len(self.lines):
            line = self.lines[row]
            if not line.strip() or (_EDITOR_RULER.fullmatch(line.strip()) and self._starts_verbatim(row + 1)):
                row += 1
                continue
            if self._is_output(row):
                end = self._end_of_output(row)
                self._add_verbatim(row, end, "text")
            elif self._is_code(row):
                end = self._end_of_code(row)
                self._add_code(row, end)
            else:
                end = self._end_of_text(row)
                self._add_text(row, end)
            self.follows_command = bool(SHELL_LINE.match(self.lines[end - 1]))
            row = end
        return self.tokens

    def _line(self, row: int) -> str:
        return self.lines[row] if row < len(self.lines) else ""

    def _is_code(self, row: int) -> bool:
        return is_code(self._line(row), self._line(row + 1))

    def _is_output(self, row: int) -> bool:
        line = self._line(row)
        is_command = bool(SHELL_LINE.match(line)) and not is_prose(line)
        return is_command or _is_from_compiler(line)

    def _starts_verbatim(self, row: int) -> bool:
        return self._is_code(row) or self._is_output(row)

    def _end_of_text(self, start: int) -> int:
        end = start + 1
        while self._line(end).strip() and not self._starts_verbatim(end):
            end += 1
        return end

    def _end_of_output(self, start: int) -> int:
        """A blank line ends it, unless it is the compiler's and the compiler goes on."""
        end, compiler_spoke = start, False
        for row in range(start, len(self.lines)):
            line = self.lines[row]
            if not line.strip():
                continue
            if row > end and not (compiler_spoke and _is_from_compiler(line)):
                break
            compiler_spoke = compiler_spoke or _is_from_compiler(line)
            end = row + 1
        return end

    def _end_of_code(self, start: int) -> int:
        """Inside brackets anything but a sentence continues the code, since excerpts need not close theirs."""
        so_far, end = _CodeSoFar(), start
        for row in range(start, len(self.lines)):
            line = self.lines[row]
            if not line.strip():
                continue
            if row > start and not so_far.in_comment and not self.lines[row - 1].endswith("\\"):
                if so_far.depth or so_far.is_continued:
                    if (is_prose(line) or self._is_output(row)) and _indent(line) <= _indent(self.lines[start]):
                        break
                elif not self._is_code(row) or (row > end and _opens_a_file(line, so_far.has_main)):
                    break
            so_far.add(line)
            end = row + 1
        return end

    def _add_code(self, start: int, end: int) -> None:
        has_statements = re.search(r"[;{#]", masked("\n".join(self.lines[start:end])))
        self._add_verbatim(start, end, "cuda" if has_statements else "text")

    def _add_verbatim(self, start: int, end: int, tag: str) -> None:
        content = textwrap.dedent("\n".join(self.lines[start:end])) + "\n"
        self.tokens.append(Token("code_block", "code", 0, map=[start, end], content=content, info=tag, block=True))

    def _add_text(self, start: int, end: int) -> None:
        lines = self.lines[start:end]
        first = lines[0].strip()
        if len(lines) == 2 and _UNDERLINE.fullmatch(lines[1]):
            self.tokens += _element("heading", self._heading_tag(first), first, start)
        elif len(lines) > 1 and all("\t" in line.strip() for line in lines):
            self.tokens += _iter_table(lines, start)
        elif _BULLET.match(lines[0]):
            self.tokens += _iter_bullets(lines, start)
        elif self._is_preformatted(lines):
            self._add_verbatim(start, end, "text")
        elif len(lines) == 1 and len(first) <= _LONGEST_HEADING and self._is_heading(first):
            self.tokens += _element("heading", self._heading_tag(first), first, start)
        else:
            self.tokens += _element("paragraph", "p", "\n".join(map(str.strip, lines)), start)

    def _is_preformatted(self, lines: list[str]) -> bool:
        if len(lines) > 1:
            is_mostly_prose = sum(map(is_prose, lines)) >= len(lines) / 2
            return not (is_mostly_prose and lines[-1].rstrip().endswith((*_FULL_STOPS, ":")))
        return (self._is_announced() or self.follows_command) and not is_prose(lines[0]) and "=" in lines[0]

    def _is_heading(self, line: str) -> bool:
        is_sentence = line.endswith(tuple('.:,;!"”。')) or line[0].islower() or _RUNS_ON.fullmatch(line)
        return not self.tokens or not (is_sentence or self._is_announced())

    def _is_announced(self) -> bool:
        """The paragraph above leads up to this line."""
        return len(self.tokens) > 1 and self.tokens[-1].tag == "p" and not self.tokens[-2].content.endswith(_FULL_STOPS)

    def _heading_tag(self, line: str) -> str:
        """Where sections are numbered, the other headings are below them."""
        is_numbered = bool(_SECTION_NUMBER.match(line))
        self.has_numbers |= is_numbered
        if not self.tokens:
            return "h1"
        return "h3" if self.has_numbers and not is_numbered else "h2"


def _is_from_compiler(line: str) -> bool:
    return bool(_COMPILER_CHATTER.match(line)) or is_diagnostic(line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _opens_a_file(line: str, after_main: bool) -> bool:
    return bool(name_in_first_line(line)) or (after_main and line.lstrip().startswith(("#include", "__global__")))


def _element(kind: str, tag: str, text: str, row: int) -> list[Token]:
    pieces = text.split("`") if text.count("`") % 2 == 0 else [text]
    children = [
        Token("code_inline", "code", 0, content=piece) if index % 2 else Token("text", "", 0, content=piece)
        for index, piece in enumerate(pieces)
    ]
    inline = Token("inline", "", 0, map=[row, row + 1], content=text, children=children)
    return [Token(f"{kind}_open", tag, 1, map=[row, row + 1], block=True), inline, _close(kind, tag)]


def _close(kind: str, tag: str) -> Token:
    return Token(f"{kind}_close", tag, -1, block=True)


def _iter_table(lines: list[str], start: int) -> Iterator[Token]:
    yield Token("table_open", "table", 1, block=True)
    for index, line in enumerate(lines):
        tag = "td" if index else "th"
        yield Token("tr_open", "tr", 1, block=True)
        for cell in line.split("\t"):
            yield from _element(tag, tag, cell.strip(), start + index)
        yield _close("tr", "tr")
    yield _close("table", "table")


def _iter_bullets(lines: list[str], start: int) -> Iterator[Token]:
    items: list[str] = []
    for line in lines:
        if bullet := _BULLET.match(line):
            items.append(bullet[2])
        else:
            items[-1] += "\n" + line.strip()
    depth = min(_indent(lines[0]) // 2, 4)
    yield Token("bullet_list_open", "ul", 1, attrs={"class": f"depth-{depth}"}, block=True)
    for item in items:
        yield from _element("list_item", "li", item, start)
    yield _close("bullet_list", "ul")
