"""A chapter: its exact text, its tokens, and the verbatim blocks and markers among them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it.token import Token

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.teach.commonmark import parse_markdown
from inspector.teach.markers import Marker, SetUp, find_markers
from inspector.teach.plaintext import parse_plain_text
from inspector.teach.shapes import FILE_NAME, Kind, kind_of, name_in_first_line
from inspector.toolchain.sources import read_source

LARGEST_DOCUMENT = 2 * 2**20
LONGEST_LINE = 100_000
MOST_LISTINGS = 500  # and as many markers

_MARKDOWN = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")
_PLAIN = (".txt", ".text", ".rst")
_NOT_CHAPTERS = re.compile(
    r"(?i)\..*|node_modules|site-packages|CMake(?:Lists|Cache)\.txt|(?:requirements|licen[sc]e).*\.txt"
)
_TITLE = re.compile(
    rf"""(?:\b(?:title|filename|file|name|caption)\s*=\s*["']?|^[\w+]+:|^:caption:\s*)({FILE_NAME})""", re.M
)
_CAPTION = re.compile(rf"[*_`]*(?i:(?:file(?:name)?|listing[ \d.]*)[*_]*:[*_]*\s*)?[*_`]*({FILE_NAME})[*_`:]*")
_DIRECTIVE_OPTIONS = re.compile(r"(?::[\w-]+:.*\n)*")


class Snippet(Record):
    """A fenced, indented or otherwise verbatim block."""

    line: int  # of its first line of text
    text: str
    tag: str
    kind: Kind
    name: str | None
    token: int
    set_up: SetUp | None = None


@dataclass
class Document:
    path: Path
    raw: str  # encodes back to the very bytes

    def __post_init__(self) -> None:
        text = re.sub(r"\r\n?", "\n", encode(self.raw).decode("utf-8-sig", errors="replace"))
        has_markup = re.search(r"(?m)^[ \t]*(?:```|<!--\s*cuinspect)", text)
        is_markdown = self.path.suffix.lower() in _MARKDOWN or has_markup
        self.tokens = parse_markdown(text) if is_markdown else parse_plain_text(text)
        self.markers, set_ups = find_markers(self.tokens, self.path)
        self.snippets = list(self._iter_snippets(set_ups))
        self.listings = [snippet for snippet in self.snippets if snippet.kind == "listing"]
        for things, noun in ((self.listings, "listings"), (self.markers, "markers")):
            if len(things) > MOST_LISTINGS:
                raise InputError(f"{self.path} has {len(things):,} {noun}. The limit is {MOST_LISTINGS}: split it.")

    @cached_property
    def lines(self) -> list[str]:
        """Each with its own line end."""
        return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", self.raw)

    @cached_property
    def folder(self) -> Path:
        return self.path.resolve().parent

    @cached_property
    def heading_lines(self) -> list[int]:
        return [token.map[0] + 1 for token in self.tokens if token.type == "heading_open" and token.map]

    def marker_around(self, token: Token) -> Marker | None:
        line = token.map[0] + 1 if token.map else 0
        return next((marker for marker in self.markers if marker.first_inside <= line < marker.closing_line), None)

    def listing_above(self, line: int) -> Snippet | None:
        return next((listing for listing in reversed(self.listings) if listing.line < line), None)

    def listing_named(self, name: str, line: int) -> Snippet | None:
        """The nearest one above, since chapters revise a file as they go, or else the first below."""
        named = [
            item for item in self.listings if item.name and name.removeprefix("./") in (item.name, Path(item.name).name)
        ]
        return next((listing for listing in reversed(named) if listing.line < line), named[0] if named else None)

    def _iter_snippets(self, set_ups: list[SetUp]) -> Iterator[Snippet]:
        for index, token in enumerate(self.tokens):
            if token.type not in ("fence", "code_block") or not token.map or self.marker_around(token):
                continue
            tag, options = _read_info(token)
            text = token.content.removeprefix(options).removesuffix("\n")
            line = token.map[0] + 1 + (token.type == "fence") + options.count("\n")
            title = _TITLE.search(f"{token.info}\n{options}")
            name = title[1] if title else name_in_first_line(text) or self._caption_of(index)
            if text.startswith(("%%writefile", "%%cu")):  # a notebook cell's first line is no code
                text, line = text.partition("\n")[2], line + 1
            is_waiting = bool(set_ups) and set_ups[0].line < line
            kind = kind_of(text, tag or ("cuda" if name or is_waiting else ""))
            set_up = set_ups.pop(0) if is_waiting and kind == "listing" else None
            if set_up and set_ups and set_ups[0].line < line:
                raise InputError(f"{self.path}:{set_ups[0].line}: the next listing already has a set-up. Join the two.")
            yield Snippet(line, text, tag, kind, name, index, set_up)
        if set_ups:
            raise InputError(f"{self.path}:{set_ups[0].line}: no listing follows this set-up.")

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


def encode(raw: str) -> bytes:
    return raw.encode(errors="surrogateescape")


def read_document(path: Path) -> Document:
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if path.suffix and path.suffix.lower() not in (*_MARKDOWN, *_PLAIN):
        raise InputError(f"{path} is not a Markdown or text file. For CUDA sources, use `cuinspect report`.")
    if (size := path.stat().st_size) > LARGEST_DOCUMENT:
        raise InputError(
            f"{path} has {size:,} bytes. The limit for a document is {LARGEST_DOCUMENT >> 20} MB: split it."
        )
    for number, line in enumerate(read_source(path).split("\n"), start=1):  # which refuses what is not text
        if len(line) > LONGEST_LINE and "data:image/" not in line:
            raise InputError(f"{path}:{number}: this line is longer than the limit of {LONGEST_LINE:,} characters.")
    return Document(path, path.read_bytes().decode(errors="surrogateescape"))


def find_documents(paths: Sequence[Path]) -> list[Path]:
    """Each file once, however many links lead to it."""
    found: dict[Path, Path] = {}
    for path in paths:
        files = sorted(_iter_chapters(path), key=_reading_order) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no Markdown or text file.")
        for file in files:
            found.setdefault(Path(os.path.realpath(file)), file)
    return list(found.values())


def _iter_chapters(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _NOT_CHAPTERS.fullmatch(name)]
        for name in names:
            if name.lower().endswith((*_MARKDOWN, *_PLAIN)) and not _NOT_CHAPTERS.fullmatch(name):
                yield Path(parent, name)


def _reading_order(path: Path) -> str:
    """Chapter 2 before chapter 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), str(path).lower())
