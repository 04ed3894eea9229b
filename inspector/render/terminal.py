"""Blocks as terminal text. Styles are always written; click drops them where the output is no terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from typing import assert_never

import pygments
from click import style
from pygments.formatters import TerminalFormatter

from inspector.model.capture import Step
from inspector.render.blocks import (
    Bar,
    Block,
    Code,
    Diagram,
    Group,
    Language,
    Listing,
    ListingRow,
    Picture,
    Source,
    Table,
    Text,
    Tone,
    cell_text,
)
from inspector.render.lexers import lexer_for
from inspector.render.printable import printable
from inspector.render.views.device.control import CONTROL_LEGEND
from inspector.render.views.glossary import listing_glossary
from inspector.render.views.source.split import gutter_mark
from inspector.render.words import count

_COLOURS: dict[Tone | str, str] = {
    "host": "blue",
    "device": "yellow",
    "both": "magenta",
    "error": "red",
    "warning": "yellow",
}
_WIDEST_COLUMN = 48  # a longer cell pushes only its own row
_NARROWEST_TEXT = 30
_NOTE_COLUMN = 56
_LINE_WIDTH = 5


def to_terminal(blocks: Iterable[Block], *, colour: bool = False) -> str:
    """`colour` says whether syntax colouring is worth its time. Listings are followed by a glossary of their terms."""
    blocks = list(blocks)
    blocks += listing_glossary(_iter_listings(blocks))
    return "\n".join(_Painter(colour).iter_lines(blocks)).strip("\n")


def _iter_listings(blocks: Iterable[Block]) -> Iterator[Listing]:
    for block in blocks:
        if isinstance(block, Listing):
            yield block
        elif isinstance(block, Group):
            yield from _iter_listings(block.blocks)


def _plain(text: str) -> str:
    return printable(re.sub(r"`([^`]*)`", r"\1", text))


class _Painter:
    def __init__(self, colour: bool) -> None:
        self.colour = colour

    def iter_lines(self, blocks: Iterable[Block]) -> Iterator[str]:
        previous = None
        for block in blocks:
            if isinstance(block, Bar) or (isinstance(block, Picture) and not block.alternative):
                continue
            if previous and not (isinstance(previous, Text) and isinstance(block, Text | Code)):
                yield ""
            yield from self._block(block)
            previous = block

    def _block(self, block: Block) -> Iterator[str]:
        match block:
            case Text():
                text = _plain(f"{block.at}: {block.text}" if block.at else block.text)
                if self.colour:  # a pipe gets whole sentences, for grep
                    indent, width = text.removesuffix(text.lstrip(" ")), shutil.get_terminal_size().columns
                    text = textwrap.fill(text, width, subsequent_indent=indent, break_long_words=False)
                yield style(text, fg=_COLOURS.get(block.tone), dim=block.tone == "muted" or None)
            case Table():
                yield from _table(block, shutil.get_terminal_size().columns if self.colour else None)
            case Code():
                yield from (f"    {line}".rstrip() for line in self._code(block.text.strip("\n"), block.language))
            case Listing():
                yield from self._listing(block)
            case Source():
                yield from self._source(block)
            case Diagram():
                for lane in block.lanes:
                    for step in lane.steps:
                        yield from _step(step)
            case Group():
                yield style(_plain(block.title), bold=True, underline=True)
                yield from self.iter_lines(block.blocks)
            case Picture():
                yield from self.iter_lines(block.alternative)
            case Bar():
                pass
            case _:
                assert_never(block)

    def _code(self, text: str, language: Language) -> list[str]:
        text = printable(text)
        if self.colour and language != "text":
            text = pygments.highlight(text, lexer_for(language), TerminalFormatter())
        return text.split("\n")

    def _listing(self, listing: Listing) -> Iterator[str]:
        if listing.symbol:
            yield style(printable(f"// {listing.title}"), bold=True)
        places = listing.places()
        width = max([_LINE_WIDTH, *map(len, places)])
        has_control = any(row.control[0] for row in listing.rows)
        if listing.language == "sass":
            columns = "  address" + "  live" * bool(listing.peak) + " stall wait set" * has_control
            yield style("line".rjust(width) + columns, dim=True)
        lines = self._code("\n".join(row.text for row in listing.rows), listing.language)
        for row, place, line in zip(listing.rows, places, lines, strict=False):
            gap = " " * max(1, _NOTE_COLUMN - len(row.text))
            note = style(printable(f"{gap}// {row.comment}"), dim=True) if row.comment else ""
            control = "{:>4} {:>4} {:<4} ".format(*row.control) if has_control else ""
            margin = f"{printable(place):>{width}}  {_machine_margin(row, listing)}{control}"
            yield style(margin, dim=True) + row.flow + line + note
        if has_control:
            yield style(f"// {CONTROL_LEGEND}", dim=True)
        if listing.remark:
            yield style(printable(f"// {listing.remark}"), dim=True)
        if listing.mix:
            total = sum(uses for _, uses in listing.mix)
            mix = ", ".join(f"{uses:,} {kind}" for kind, uses in listing.mix)
            yield style(f"// {count(total, 'instruction')} in the function: {mix}", dim=True)

    def _source(self, source: Source) -> Iterator[str]:
        lines = self._code("\n".join(line.text for line in source.file.lines), "cuda")
        for number, (line, text) in enumerate(zip(source.file.lines, lines, strict=False), start=1):
            mark = gutter_mark(line, number in source.launch_lines)
            yield (
                style(f"{mark:>3}", fg=_COLOURS.get(line.side))
                + style(f" {number:>4} ", dim=True)
                + f" {text}".rstrip()
            )


def _step(step: Step) -> Iterator[str]:
    flow = f"{', '.join(step.inputs)} -> {', '.join(step.outputs) or 'text'}" if step.inputs else ""
    if step.status:
        flow += " (failed)"
    elif step.purpose:
        flow += f" (added: {step.purpose})"
    yield style(printable(step.program), bold=True) + printable(f" {flow}").rstrip()
    yield style(f"    {printable(step.command)}", dim=True)


def _machine_margin(row: ListingRow, listing: Listing) -> str:
    """A SASS instruction's address and live registers."""
    margin = ""
    if listing.language == "sass":
        margin += f"{'' if row.address is None else f'{row.address:04x}':>7} "
    if listing.peak:
        margin += f"{row.live or '':>4}{'▲' if row.live == listing.peak else ' '} "
    return margin


def _table(table: Table, width: int | None) -> Iterator[str]:
    """With a `width`, a long last column is wrapped under itself."""
    rows = [[_plain(cell_text(cell)) for cell in row] for row in (table.headers, *table.rows)]
    columns = range(len(table.headers))
    widths = [min(_WIDEST_COLUMN, max(len(row[column]) for row in rows)) for column in columns]
    numeric = table.numeric_columns
    for index, row in enumerate(rows):
        cells = (row[i].rjust(widths[i]) if i in numeric else row[i].ljust(widths[i]) for i in columns)
        line = "  ".join(cells).rstrip()
        indent = sum(widths[:-1]) + 2 * len(widths[:-1])
        if width and len(line) > width >= indent + _NARROWEST_TEXT:
            line = textwrap.fill(
                line, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
            )
        yield line if index else style(line, bold=True)
