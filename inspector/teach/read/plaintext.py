"""Parses plain text into Markdown tokens. Headings, tables and listings are recognised by their layout."""

import re
import textwrap
from dataclasses import dataclass
from itertools import chain

from markdown_it.token import Token

from inspector.teach.read.classify import SHELL_LINE, is_code, is_diagnostic, is_prose, masked, name_in_first_line
from inspector.teach.read.tokens import element, enclosed, verbatim
from inspector.teach.read.webpage import split_at_line_numbers, without_numbers

_ITEM = re.compile(r"\s*(?:[•◦▪*-]|(?P<number>\d{1,3})[.)])\s+(?P<text>.*)")
_DRAWING = re.compile(r"[─│]|^\(.*\) \(.*\)$")  # or two notes side by side in one
_BOX_EDGE = re.compile(r"\s*\+[-=]{3,}[-=+]*\+")
_AFTER_DRAWING = re.compile(r"(?<=[─▶┘])(?=[A-Z][a-z]+ )")
_UNDERLINE = re.compile(r"\s*([=~^-])\1{2,}\s*")
_EDITOR_RULER = re.compile(r"x+")  # what CodeMirror's hidden measuring line leaves above code copied from a web page
_COMPILER_OUTPUT = re.compile(r"\s*(?:Fatbin \w+ code:|\d+ errors? detected|\S+: In (?:function|instantiation))")
_SECTION_NUMBER = re.compile(r"\d+(?:(?:\.\d+)+\.?|\.| [·—|]) ")
_SUBSECTION = re.compile(r"\d+(?:\.\d+)+\.? [A-Z_]")
_CLOSING_SECTION = re.compile(r"(?i)\b(?:summary|conclusions?|self-check|exercises|further reading|references)\b")
_RUNS_ON = re.compile(r"\d+[.)] .*\?|[^\d—:]*, [^\d—:]* [a-z]+")  # an exercise, or a sentence that a listing ends
_FULL_STOPS = tuple('.!?)"”。')
_LONGEST_HEADING = 90
_LONGEST_BARE_HEADING = 30  # one with no blank line below it
_LONGEST_WRAPPED = 160


def parse_plain_text(text: str) -> list[Token]:
    return _Reader(text.replace("\N{NO-BREAK SPACE}", " ").split("\n")).read()


@dataclass
class _CodeSoFar:
    """The brackets, comment or expression that a listing's lines have left open."""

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
        self.level = 1  # of the last numbered or underlined heading
        self.number_depths: list[int] = []
        self.underlines: list[str] = []
        self.last_numbered = max((row for row, line in enumerate(lines) if _SUBSECTION.match(line)), default=0)

    def read(self) -> list[Token]:
        row = 0
        while row < len(self.lines):
            line = self.lines[row]
            if not line.strip() or (_EDITOR_RULER.fullmatch(line.strip()) and self._starts_verbatim(row + 1)):
                row += 1
                continue
            if recovered := split_at_line_numbers(line):
                self.tokens.append(verbatim(recovered.code, "", row, is_flat=True))
                self.lines[row] = recovered.rest
                continue
            if code := without_numbers(map(self._line, range(row, len(self.lines)))):
                end = row + len(code)
                self.tokens.append(verbatim(textwrap.dedent("\n".join(code)), "", row))
            elif self._starts_drawing(row):
                row = self._add_drawing(row)
                continue
            elif self._is_output(row):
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

    def _starts_drawing(self, row: int) -> bool:
        """Whether a text diagram starts here. Its first line may be only column titles."""
        is_short = len(self._line(row)) < _LONGEST_HEADING
        is_drawn = _DRAWING.search(self._line(row + 1)) or any(_BOX_EDGE.match(self._line(row + n)) for n in (0, 1))
        return bool(is_short and is_drawn and not self._is_code(row))

    def _end_of_text(self, start: int) -> int:
        end = start + 1
        first, following = self.lines[start].strip(), self._line(end)
        is_bare_heading = len(first) <= _LONGEST_BARE_HEADING and not _ITEM.match(first) and self._is_heading(first)
        if is_bare_heading and following[:1].isupper() and is_prose(following) and following.endswith(_FULL_STOPS):
            return end
        sort = _sort_of(self.lines[start])
        while (line := self._line(end)).strip() and sort != "paragraph" and _sort_of(line) == sort:
            opens_list = _ITEM.match(line) and not _ITEM.match(self.lines[start])
            if self._starts_verbatim(end) or split_at_line_numbers(line) or opens_list or not self.tokens:
                break
            end += 1
        return end + bool(_UNDERLINE.fullmatch(self._line(end)))

    def _add_drawing(self, start: int) -> int:
        """Adds a text diagram and returns the next row. Text that is joined to its last line is split off."""
        end = start + 1
        is_boxed = any(_BOX_EDGE.match(self._line(row)) for row in (start, end))  # ASCII art goes on to a blank line
        while _DRAWING.search(line := self._line(end)) or (is_boxed and 0 < len(line.strip()) <= _LONGEST_WRAPPED):
            end += 1
        self.lines[end - 1], *rest = _AFTER_DRAWING.split(self.lines[end - 1], maxsplit=1)
        self._add_verbatim(start, end, "text")
        self.lines[end - 1] = "".join(rest)
        return end - 1

    def _end_of_output(self, start: int) -> int:
        """Finds the end of pasted output: the first blank line, unless more compiler messages follow."""
        end, is_compiler_output = start, False
        for row in range(start, len(self.lines)):
            line = self.lines[row]
            if not line.strip():
                continue
            if row > end and not (is_compiler_output and _is_from_compiler(line)):
                break
            is_compiler_output = is_compiler_output or _is_from_compiler(line)
            end = row + 1
        return end

    def _end_of_code(self, start: int) -> int:
        """Finds the end of a listing. A sentence ends it even inside brackets, since an excerpt may not close them."""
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
        self.tokens.append(verbatim(textwrap.dedent("\n".join(self.lines[start:end])), tag, start))

    def _add_text(self, start: int, end: int) -> None:
        lines = self.lines[start:end]
        first = lines[0].strip()
        if len(lines) == 2 and _UNDERLINE.fullmatch(lines[1]):
            self.tokens += element("heading", self._heading_tag(first, start, lines[1].strip()[0]), first, start)
        elif len(lines) > 1 and all("\t" in line.strip() for line in lines):
            self.tokens += _table(lines, "\t", start)
        elif len(lines) > 1 and _sort_of(first) == "table":
            self.tokens += _table(lines, "|", start)
        elif (item := _ITEM.match(first)) and not (item["number"] and len(lines) == 1 and self._is_heading(first)):
            self.tokens += _list(lines, start)
        elif self._is_preformatted(lines):
            self._add_verbatim(start, end, "text")
        elif len(lines) == 1 and len(first) <= _LONGEST_HEADING and self._is_heading(first):
            self.tokens += element("heading", self._heading_tag(first, start), first, start)
        else:
            self.tokens += element("paragraph", "p", "\n".join(map(str.strip, lines)), start)

    def _is_preformatted(self, lines: list[str]) -> bool:
        if len(lines) > 1:
            is_mostly_prose = sum(map(is_prose, lines)) >= len(lines) / 2
            return not (is_mostly_prose and lines[-1].rstrip().endswith((*_FULL_STOPS, ":")))
        return (self._is_introduced() or self.follows_command) and not is_prose(lines[0]) and "=" in lines[0]

    def _is_heading(self, line: str) -> bool:
        is_sentence = line.endswith(tuple('.:,;!"”。')) or line[0].islower() or _RUNS_ON.fullmatch(line)
        return not self.tokens or not (is_sentence or self._is_introduced())

    def _is_introduced(self) -> bool:
        """Whether the paragraph above has no final full stop, and so introduces this line."""
        return len(self.tokens) > 1 and self.tokens[-1].tag == "p" and not self.tokens[-2].content.endswith(_FULL_STOPS)

    def _heading_tag(self, line: str, row: int, underline: str = "") -> str:
        """A heading's level, from its section number or its underline. Other headings go one level deeper."""
        if (underline or not self.tokens) and underline not in self.underlines:
            self.underlines.append(underline)
        if not self.tokens:
            return "h1"
        if number := _SECTION_NUMBER.match(line):
            self.number_depths.append(number[0].strip(". ").count("."))
            self.level = 2 + max(0, self.number_depths[-1] - self.number_depths[0])
        elif underline:
            self.level = max(2, self.underlines.index(underline) + 1)
        elif self.number_depths and row > self.last_numbered and _CLOSING_SECTION.search(line):
            self.level = 1  # it and those after it close the chapter, not its last section
        return f"h{min(6, self.level + (not number and not underline))}"


def _is_from_compiler(line: str) -> bool:
    return bool(_COMPILER_OUTPUT.match(line)) or is_diagnostic(line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _opens_a_file(line: str, after_main: bool) -> bool:
    return bool(name_in_first_line(line)) or (after_main and line.lstrip().startswith(("#include", "__global__")))


def _table(lines: list[str], separator: str, start: int) -> list[Token]:
    rows: list[Token] = []
    for index, line in enumerate(line for line in lines if line.strip("|-: ")):
        tag = "td" if index else "th"
        cells = (element(tag, tag, cell.strip(), start + index) for cell in line.strip(" |").split(separator))
        rows += enclosed("tr", "tr", chain.from_iterable(cells), start + index)
    return enclosed("table", "table", rows, start)


def _list(lines: list[str], start: int) -> list[Token]:
    items: list[str] = []
    for line in lines:
        if item := _ITEM.match(line):
            items.append(item["text"])
        else:
            items[-1] += "\n" + line.strip()
    inside = [token for item in items for token in element("list_item", "li", item, start)]
    depth = {"class": f"depth-{min(_indent(lines[0]) // 2, 4)}"}
    if (first := _ITEM.match(lines[0])) and first["number"]:
        return enclosed("ordered_list", "ol", inside, start, start=first["number"], **depth)
    return enclosed("bullet_list", "ul", inside, start, **depth)


def _sort_of(line: str) -> str:
    """Classifies a line. Text saved from a web page has no blank lines, so a change of class ends a block."""
    if _DRAWING.search(line):
        return "drawing"
    if line.count("|") >= 2:
        return "table"
    if "\t" in line.strip():
        return "tabbed"
    return "paragraph" if len(line) > _LONGEST_WRAPPED else "text"
