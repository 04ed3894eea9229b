"""The data of a chapter's page. The templates only loop over it and print."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from inspector.model.source import SourceLine
from inspector.render.blocks import Block, Code, Text
from inspector.render.html.markup import coloured_lines, render_page
from inspector.render.views.excerpt import source_as_code
from inspector.render.views.glossary import Terms

_MARK_TITLES = {"H": "Host code", "D": "Device code", "H+D": "Host and device code", "H→D": "Kernel launch"}


@dataclass
class Heading:
    level: int
    title: str
    anchor: str


@dataclass
class Message:
    tone: str
    label: str
    text: str
    advice: str = ""


@dataclass
class CodeRow:
    code: Markup
    line: SourceLine
    mark: str = ""
    is_highlighted: bool = False  # by the author
    note: str = ""  # shown at the right end of the line
    messages: list[Message] = field(default_factory=list)

    @property
    def mark_title(self) -> str:
        return _MARK_TITLES.get(self.mark, "Declaration")


@dataclass
class Fold:
    title: str
    blocks: Sequence[Block]
    terms: Terms = field(default_factory=dict)
    is_basic: bool = False  # a picture for beginners, which may start open
    is_new: bool = False  # no earlier listing has the same picture


@dataclass
class ListingCard:
    number: int
    anchor: str
    name: str | None
    status: str
    verdict: str
    rows: list[CodeRow]
    file: str = ""  # the name that its line information uses
    remarks: list[Block] = field(default_factory=list)
    summary: list[Text] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)


@dataclass
class PastedCard:
    anchor: str
    title: str
    code: Code
    verdict: Text
    differences: Sequence[str]
    folds: list[Fold]


@dataclass
class PlainBlocks:
    """Blocks shown without a card: a marker's content, or a code block that is not CUDA."""

    blocks: Sequence[Block]


Part = Markup | ListingCard | PastedCard | PlainBlocks


@dataclass
class Neighbours:
    """Navigation links, each as an address and a title."""

    index: tuple[str, str] | None = None
    previous: tuple[str, str] | None = None
    next: tuple[str, str] | None = None


@dataclass
class ChapterPage:
    title: str
    has_own_title: bool
    language: str
    tally: str
    headings: list[Heading]
    parts: list[Part]
    neighbours: Neighbours

    @property
    def contents(self) -> list[tuple[Heading, int]]:
        """The two top levels below the title, each with its depth."""
        sections = [heading for heading in self.headings if heading.title != self.title]
        levels = sorted({heading.level for heading in sections})[:2]
        return [(heading, levels.index(heading.level)) for heading in sections if heading.level in levels]

    @property
    def has_marks(self) -> bool:
        return any(row.mark for part in self.parts if isinstance(part, ListingCard) for row in part.rows)

    def to_html(self) -> str:
        styles = ["blocks.css", "chapter.css", "chapter-cards.css"]
        return render_page(
            "chapter.html", styles=styles, scripts=["chapter.js"], page=self, source_as_code=source_as_code
        )


def plain_rows(text: str) -> list[CodeRow]:
    return [CodeRow(code, SourceLine("")) for code in coloured_lines(text, "cuda")]
