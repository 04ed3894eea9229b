"""A chapter: its text, its tokens, and the verbatim blocks and markers among them."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from markdown_it.token import Token
from msgspec.structs import replace

from inspector.api.file_kinds import MARKDOWN_SUFFIXES
from inspector.errors import InputError
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.teach.markers.comments import Marker, SetUp, find_markers
from inspector.teach.read.commonmark import first_line, parse_markdown
from inspector.teach.read.plaintext import parse_plain_text
from inspector.teach.read.shapes import FILE_NAME, Kind, kind_of, name_in_first_line

MOST_LISTINGS = 500  # and as many markers

_MARKUP = re.compile(r"^[ \t]*(?:```|<!--\s*cuinspect)", re.M)
_TITLE = re.compile(
    rf"""(?:\b(?:title|filename|file|name|caption)\s*=\s*["']?|^[\w+]+:|^:caption:\s*)({FILE_NAME})""", re.M
)
_CAPTION = re.compile(rf"[*_`]*(?i:(?:file(?:name)?|listing[ \d.]*)[*_]*:[*_]*\s*)?[*_`]*({FILE_NAME})[*_`:]*")
_DIRECTIVE_OPTIONS = re.compile(r"(?::[\w-]+:.*\n)*")


class Snippet(Record):
    """A fenced, indented or otherwise verbatim block."""

    line: int  # of its first line of text
    text: str
    kind: Kind
    name: str | None
    token_index: int
    tag: str  # the language that its fence names
    set_up: SetUp | None = None

    def line_at(self, offset: int) -> int:
        """The document's line for a place in `text`."""
        return self.line + self.text.count("\n", 0, offset)

    def line_of(self, at: Location | None, compiled_as: str) -> int | None:
        """The document's line for a place that the compiler names, if that is in this listing."""
        return self.line + at.line - 1 if at and at.file == compiled_as else None


class Document:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        is_markdown = path.suffix.lower() in MARKDOWN_SUFFIXES or _MARKUP.search(text)
        self.tokens = parse_markdown(text) if is_markdown else parse_plain_text(text)
        self.markers, set_ups = find_markers(self.tokens, self.path)
        self.snippets = list(self._iter_snippets(set_ups))
        self.listings = [snippet for snippet in self.snippets if snippet.kind == "listing"]
        for things, noun in ((self.listings, "listings"), (self.markers, "markers")):
            if len(things) > MOST_LISTINGS:
                raise InputError(f"{self.path} has {len(things):,} {noun}. The limit is {MOST_LISTINGS}: split it.")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def folder(self) -> Path:
        return self.path.resolve().parent

    @cached_property
    def heading_lines(self) -> list[int]:
        return [first_line(token) for token in self.tokens if token.type == "heading_open"]

    def marker_around(self, token: Token) -> Marker | None:
        line = first_line(token)
        return next((marker for marker in self.markers if marker.first_inside <= line < marker.closing_line), None)

    def listing_above(self, line: int) -> Snippet | None:
        return next((listing for listing in reversed(self.listings) if listing.line < line), None)

    def listing_named(self, name: str, line: int) -> Snippet | None:
        """The nearest one above, since chapters revise a file as they go, or else the first below."""
        name = name.removeprefix("./")
        named = [
            listing for listing in self.listings if listing.name and name in (listing.name, Path(listing.name).name)
        ]
        above = [listing for listing in named if listing.line < line]
        return above[-1] if above else next(iter(named), None)

    def _iter_snippets(self, set_ups: list[SetUp]) -> Iterator[Snippet]:
        for index, token in enumerate(self.tokens):
            if token.type not in ("fence", "code_block") or self.marker_around(token):
                continue
            waiting = [set_up for set_up in set_ups[:2] if set_up.line < first_line(token)]
            snippet = self._read_snippet(index, has_set_up=bool(waiting))
            if waiting and snippet.kind == "listing":
                if len(waiting) > 1:
                    raise InputError(
                        f"{self.path}:{waiting[1].line}: the next listing already has a set-up. Join the two."
                    )
                snippet = replace(snippet, set_up=set_ups.pop(0))
            yield snippet
        if set_ups:
            raise InputError(f"{self.path}:{set_ups[0].line}: no listing follows this set-up.")

    def _read_snippet(self, index: int, has_set_up: bool) -> Snippet:
        token = self.tokens[index]
        tag, options = _read_info(token)
        text = token.content.removeprefix(options).removesuffix("\n")
        line = first_line(token) + options.count("\n")
        if token.type == "fence":
            line += 1
        title = _TITLE.search(f"{token.info}\n{options}")
        name = title[1] if title else name_in_first_line(text) or self._caption_of(index)
        if text.startswith(("%%writefile", "%%cu")):  # a notebook cell's first line is no code
            text, line = text.partition("\n")[2], line + 1
        if not tag and (name or has_set_up):
            tag = "cuda"
        return Snippet(line, text, kind_of(text, tag), name, index, tag)

    def _caption_of(self, index: int) -> str | None:
        """A line such as "File: hello.cu" just above the block."""
        above = self.tokens[index - 2] if index >= 2 else None
        caption = _CAPTION.fullmatch(above.content) if above and above.type == "inline" else None
        return caption[1] if caption else None


def _read_info(token: Token) -> tuple[str, str]:
    """The language, and the option lines with which MyST's `{code-block} cuda` opens."""
    info, directives = re.subn(r"^\s*\{(?:code-block|code|sourcecode|code-cell)\}", "", token.info)
    options = _DIRECTIVE_OPTIONS.match(token.content) if directives else None
    language = re.match(r"[\s{.]*([\w+#-]+)(?![\w+#=-])", info)
    return language[1].lower() if language else "", options[0] if options else ""
