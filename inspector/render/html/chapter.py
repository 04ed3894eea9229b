"""What goes on a chapter's page. The template only loops and prints."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from inspector.model.source import SourceLine
from inspector.render.blocks import Block, Code, Text
from inspector.render.html.markup import coloured_lines, environment, render_page
from inspector.render.views.excerpt import source_as_code
from inspector.render.views.glossary import Terms


@dataclass
class Heading:
    level: int
    title: str
    anchor: str


@dataclass
class Said:
    tone: str
    label: str
    text: str
    advice: str = ""


@dataclass
class CodeRow:
    code: Markup
    line: SourceLine
    mark: str = ""
    note: str = ""  # at its right end
    said: list[Said] = field(default_factory=list)


@dataclass
class Fold:
    title: str
    blocks: Sequence[Block]
    terms: Terms = field(default_factory=dict)
    is_basic: bool = False  # a beginner wants it
    is_new: bool = False  # and no listing above has the same


@dataclass
class ListingCard:
    number: int
    line: int
    name: str | None
    status: str
    verdict: str
    rows: list[CodeRow]
    file: str = ""  # as its instructions name it
    remarks: list[Block] = field(default_factory=list)
    lesson: list[Text] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)


@dataclass
class PastedCard:
    line: int
    title: str
    code: Code
    verdict: Text
    differences: Sequence[str]
    folds: list[Fold]


@dataclass
class Filled:
    """Blocks in the chapter's own flow: a marker's, or a verbatim block that is left alone."""

    blocks: Sequence[Block]


Part = Markup | ListingCard | PastedCard | Filled


@dataclass
class Neighbours:
    """Each is a link and its title."""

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


def cell_html(blocks: Sequence[Block]) -> str:
    """For a notebook's output."""
    return environment().get_template("chapter-cell.html").render(blocks=blocks, source_as_code=source_as_code)


def plain_rows(text: str) -> list[CodeRow]:
    return [CodeRow(code, SourceLine("")) for code in coloured_lines(text, "cuda")]
