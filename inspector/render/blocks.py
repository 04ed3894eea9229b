"""What a view is made of. Views choose words and rows; each output only paints them.

In sentences, titles and cells, `backticks` mark code.
"""

from posixpath import basename
from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.capture import Step
from inspector.model.record import Record
from inspector.model.source import Location, SourceFile
from inspector.render.shapes import Shape
from inspector.render.shapes import Tone as Tone

Language = Literal["cuda", "python", "ptx", "sass", "asm", "text"]


class Text(Record):
    text: str
    tone: Tone = "plain"
    at: Location | None = None


class Table(Record):
    headers: tuple[str, ...]
    rows: tuple[tuple["Cell", ...], ...]

    @property
    def numeric_columns(self) -> set[int]:
        return {column for row in self.rows for column, cell in enumerate(row) if isinstance(cell, int)}


class Code(Record):
    text: str
    language: Language = "text"


class ListingRow(Record):
    text: str
    origin: tuple[Location, ...] = ()  # in the user's files, innermost first
    note: str = ""
    params: tuple[int, ...] = ()  # the kernel's parameters that it reads
    is_instruction: bool = False
    flow: str = ""  # its slice of the branch arrows
    sets: tuple[str, ...] = ()  # the registers that it writes
    uses: tuple[str, ...] = ()  # and those that it reads
    address: int | None = None  # of SASS, from the start of its function
    live: int | None = None  # the general registers that are live at it
    inlined: str = ""  # the function that it was inlined from, such as "lerp() inlined"
    control: tuple[str, str, str] = ("", "", "")  # its stall count, and the scoreboards that it waits for and sets
    awaits: tuple[int, ...] = ()  # the addresses of the instructions that it may wait for

    @property
    def comment(self) -> str:
        return "; ".join(filter(None, (self.note, self.inlined)))


class Listing(Record):
    """PTX or SASS of one function, or of the declarations outside all functions."""

    language: Language
    title: str
    symbol: str | None
    rows: tuple[ListingRow, ...]
    mix: tuple[tuple[str, int], ...] = ()  # its instructions by kind, the commonest first
    peak: int | None = None  # the most registers that are live at once
    remark: str = ""  # a sentence on them: where the peak is, or why there is none

    def places(self) -> list[str]:
        """Each row's source line, with the file's name if that is not the function's own file."""
        own = next((row.origin[-1].file for row in self.rows if row.origin), None)
        lines = (row.origin[0] if row.origin else None for row in self.rows)
        return [(str(at.line) if at.file == own else f"{basename(at.file)}:{at.line}") if at else "" for at in lines]


class Source(Record):
    file: SourceFile
    launch_lines: frozenset[int] = frozenset()


class Segment(Record):
    label: str
    size: int
    tone: Tone = "device"


class Bar(Record):
    """Bytes to scale. A table beside it holds the same facts, so text outputs leave it out."""

    segments: tuple[Segment, ...]


class Chart(Bar):
    """A column chart with one column per segment. Segments in the host's tone are highlighted."""

    caption: str
    details: tuple[str, ...]  # a sentence for each column


class Lane(Record):
    title: str
    tone: Tone
    steps: tuple[Step, ...]


class Diagram(Record):
    lanes: tuple[Lane, ...]


class Picture(Record):
    """Drawn as SVG. Text outputs print its `alternative`, which is empty where the blocks beside it say the same."""

    title: str  # plain text
    width: int
    height: int
    shapes: tuple[Shape, ...]
    alternative: tuple["Block", ...] = ()
    at: Location | None = None  # the one line that it is about


class Group(Record):
    title: str
    blocks: tuple["Block", ...]
    arch: Arch | None = None  # a page shows it only while this architecture is chosen
    folded: bool = False
    symbol: str | None = None  # and only while this kernel is


class Mark(Record):
    """A marker in a page's margin, beside a line of the source."""

    at: Location
    text: str  # a few characters
    title: str  # a sentence that says what they mean
    tone: Tone = "muted"
    blocks: tuple["Block", ...] = ()  # drawn under the title while the line is selected
    symbol: str | None = None  # the kernel that it holds for, unless it holds for all
    arch: Arch | None = None


class Figure(Record):
    """One kernel's cell in a page's table of kernels."""

    text: str
    rank: float  # what it sorts by
    tone: Tone = "plain"
    at: Location | None = None  # the line that it links to


Cell = str | int | Location | Text | None  # a Text has a tone, and None is "unknown"
Block = Text | Table | Code | Listing | Source | Bar | Diagram | Picture | Group


def cell_text(cell: Cell) -> str:
    if cell is None:
        return "unknown"
    if isinstance(cell, Text):
        return cell.text
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
