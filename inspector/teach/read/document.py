"""A chapter: its text, its tokens, and the verbatim blocks and markers among them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from markdown_it.token import Token
from msgspec.structs import replace

from inspector.errors import InputError
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.teach.read.cells import with_cuda_cells
from inspector.teach.read.classify import FILE_NAME, Kind, kind_of, name_in_first_line
from inspector.teach.read.course import Course
from inspector.teach.read.dialects import dialect_of
from inspector.teach.read.formats import parse_document
from inspector.teach.read.includes import Includer, Origin
from inspector.teach.read.markdown import fence_language
from inspector.teach.read.markers import Marker, Setup, find_markers
from inspector.teach.read.tokens import first_line

MAX_LISTINGS = 500  # and as many markers

_TITLE = re.compile(rf"""(?:\b(?:title|filename|file|name|caption)\s*=\s*["']?|^[\w+]+:)({FILE_NAME})""")
_HL_LINES = re.compile(r"""\bhl_lines\s*=\s*["'\[]([\d\s,"-]*)""")
_FROM_WEB_PAGES = str.maketrans("\N{NO-BREAK SPACE}", " ", "\N{ZERO WIDTH SPACE}")
_MARKER = re.compile(r"<!--\s*cuinspect:?\s+(?:show|diff|setup)\b")
_CAPTION = re.compile(rf"[*_`]*(?i:(?:file(?:name)?|listing[ \d.]*)[*_]*:[*_]*\s*)?[*_`]*({FILE_NAME})[*_`:]*")


class Snippet(Record):
    """A fenced, indented or otherwise verbatim block."""

    line: int  # of its first line of text
    text: str
    kind: Kind
    name: str | None
    token_index: int
    tag: str  # the language that its fence names
    setup: Setup | None = None
    origin: Origin | None = None
    is_flat: bool = False  # all its lines map to one line of the document, as with an include
    dialect: str | None = None  # HIP, SYCL or another model that nvcc does not compile
    flags: str | None = None  # for nvcc, from a notebook cell's magic
    highlighted: tuple[range, ...] = ()  # the line numbers that the author emphasised

    @property
    def file_text(self) -> str:
        """The whole file, including any lines that the include leaves out."""
        return self.origin.text if self.origin else self.text

    def line_at(self, offset: int) -> int:
        """The document's line number for an offset in `text`."""
        return self.line if self.is_flat else self.line + self.text.count("\n", 0, offset)

    def line_of(self, at: Location | None, compiled_as: str) -> int | None:
        """The document's line number for a compiler location, if that is in this listing."""
        return self.line + at.line - 1 if at and at.file == compiled_as and not self.is_flat else None


class Document:
    def __init__(self, path: Path, text: str, course: Course | None = None, tokens: list[Token] | None = None) -> None:
        """`tokens` are given if a site generator has already parsed the text."""
        self.path = path
        self.text = text
        self.course = course or Course(self.folder)
        includer = Includer(self.course, (path,), parse_document)
        self.tokens = with_cuda_cells(parse_document(text, includer) if tokens is None else tokens)
        self.log = includer.log
        own_tokens = [token for token in self.tokens if not token.meta.get("is_quoted")]
        self.markers, setups = find_markers(own_tokens, self.path)
        if path.suffix.lower() == ".rst":
            self._refuse_markers()
        self.snippets = list(self._iter_snippets(setups))
        self._sources = [snippet for snippet in self.snippets if snippet.kind == "listing"]
        self.listings = [source for source in self._sources if not source.dialect]
        for things, noun in ((self.listings, "listings"), (self.markers, "markers")):
            if len(things) > MAX_LISTINGS:
                raise InputError(f"{self.path} has {len(things):,} {noun}. The limit is {MAX_LISTINGS}: split it.")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def folder(self) -> Path:
        return self.path.resolve().parent

    @cached_property
    def heading_lines(self) -> list[int]:
        return [first_line(token) for token in self.tokens if token.type == "heading_open"]

    def note(self, message: str) -> None:
        self.log.notes.setdefault(message, str(self.path))

    def marker_around(self, token: Token) -> Marker | None:
        line = first_line(token)
        return next((marker for marker in self.markers if marker.first_inside <= line < marker.closing_line), None)

    def listing_above(self, line: int) -> Snippet | None:
        return next((listing for listing in reversed(self._sources) if listing.line < line), None)

    def paragraphs_around(self, snippet: Snippet) -> tuple[str, str]:
        """The paragraphs directly above and below a code block. Each is empty if there is none."""

        def nearest(tokens: Iterable[Token]) -> str:
            blocks = (token for token in tokens if token.type in ("inline", "fence", "code_block", "heading_open"))
            token = next(blocks, None)
            return token.content.strip() if token and token.type == "inline" else ""

        return nearest(reversed(self.tokens[: snippet.token_index])), nearest(self.tokens[snippet.token_index + 1 :])

    def listing_named(self, name: str, line: int) -> Snippet | None:
        """Finds a listing by file name. Chapters revise a file as they go, so the nearest one above wins."""
        name = name.removeprefix("./")
        named = [
            listing for listing in self._sources if listing.name and name in (listing.name, Path(listing.name).name)
        ]
        above = [listing for listing in named if listing.line < line]
        return above[-1] if above else next(iter(named), None)

    def _iter_snippets(self, setups: list[Setup]) -> Iterator[Snippet]:
        tabs: list[str] = []
        for index, token in enumerate(self.tokens):
            if token.type in ("tab_open", "tab_close"):
                tabs = [*tabs, str(token.attrs["title"])] if token.nesting > 0 else tabs[:-1]
            if token.type not in ("fence", "code_block") or self.marker_around(token):
                continue
            waiting = [setup for setup in setups[:2] if setup.line < first_line(token)]
            snippet = self._read_snippet(index, " ".join(tabs), has_setup=bool(waiting))
            if waiting and snippet.kind == "listing":
                if len(waiting) > 1:
                    raise InputError(
                        f"{self.path}:{waiting[1].line}: the next listing already has a setup comment. Merge the two."
                    )
                snippet = replace(snippet, setup=setups.pop(0))
            yield snippet
        if setups:
            raise InputError(f"{self.path}:{setups[0].line}: no listing follows this setup comment.")

    def _read_snippet(self, index: int, tab: str, has_setup: bool) -> Snippet:
        token = self.tokens[index]
        tag, text = fence_language(token), token.content.removesuffix("\n").translate(_FROM_WEB_PAGES)
        origin, is_flat = token.meta.get("origin"), bool(token.meta.get("is_flat"))
        line = first_line(token) + (token.type == "fence" and not is_flat)
        title = _TITLE.search(token.info)
        name = title[1] if title else token.meta.get("name") or name_in_first_line(text) or self._caption_of(index)
        if not tag and (name or has_setup):
            tag = "cuda"
        kind = kind_of(text, tag)
        dialect = dialect_of(origin.text if origin else text, tab) if kind == "listing" and not has_setup else None
        flags = token.meta.get("flags")
        return Snippet(line, text, kind, name, index, tag, None, origin, is_flat, dialect, flags, _highlighted(token))

    def _refuse_markers(self) -> None:
        for token in self.tokens:
            if token.type == "inline" and _MARKER.match(token.content):
                raise InputError(
                    f"{self.path}:{first_line(token)}: a marker is filled with Markdown, which reStructuredText "
                    "cannot show. Put it in a Markdown file."
                )

    def _caption_of(self, index: int) -> str | None:
        """The file name in a caption such as "File: hello.cu" directly above the block."""
        above = self.tokens[index - 2] if index >= 2 else None
        caption = _CAPTION.fullmatch(above.content) if above and above.type == "inline" else None
        return caption[1] if caption else None


def _highlighted(block: Token) -> tuple[range, ...]:
    """Reads MkDocs' `hl_lines="1 3-4"` and Sphinx's `:emphasize-lines: 1,3-4`."""
    in_fence = _HL_LINES.search(block.info)
    spec = in_fence[1] if in_fence else block.meta.get("options", {}).get("emphasize-lines", "")
    spans = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", spec)
    return tuple(range(int(first), int(last or first) + 1) for first, last in spans)
