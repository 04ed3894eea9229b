"""Blocks as the Markdown that GitHub, MkDocs, MyST and mdBook all read with no plug-in.

Whatever a block holds stays text: it can neither close its fence nor open a tag or a comment.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import assert_never

from inspector.render.blocks import Bar, Block, Code, Diagram, Group, Listing, Picture, Source, Table, Text, cell_text
from inspector.render.views.excerpt import source_as_code

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_ENTITIES = {"&": "&amp;", "<": "&lt;", "$": "&#36;", "~": "&#126;"}  # Python-Markdown has no `\<`
_PUNCTUATION = re.compile(r"[&<$~\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]")
_WIDEST_COMMENTED_ROW = 52


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_iter_paragraphs(blocks))


def _fenced(text: str, tag: str = "text") -> str:
    text = _CONTROL.sub("\ufffd", _COLOUR_CODE.sub("", re.sub(r"\r\n?", "\n", text)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    lines = (line.rstrip() for line in text.strip("\n").split("\n"))  # an editor would trim them, and make it stale
    return "\n".join([fence + tag, *lines, fence])


def inline(text: str) -> str:
    text = _CONTROL.sub("\ufffd", " ".join(text.split()))
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]  # a stray backtick is the user's own
    return "".join(f"`{part}`" if index % 2 else _escaped(part) for index, part in enumerate(parts) if part)


def _escaped(text: str) -> str:
    text = _PUNCTUATION.sub(lambda mark: _ENTITIES.get(mark[0], f"\\{mark[0]}"), text)
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", text)  # or it would start a list


def _iter_paragraphs(blocks: Iterable[Block]) -> Iterator[str]:
    for are_listings, run in groupby(blocks, key=lambda block: isinstance(block, Listing)):
        paragraphs = (paragraph for block in run for paragraph in _paint(block))
        if are_listings:
            # `ptx` and `sass` are no use as tags: highlighters reject guards in one, and take the other for CSS.
            yield _fenced("\n\n".join(paragraphs))
        else:
            yield from paragraphs


def _paint(block: Block) -> Iterator[str]:
    match block:
        case Text():
            text = inline(f"{block.at}: {block.text}" if block.at else block.text)
            yield f"**{text}**" if block.tone in ("host", "device") else text
        case Table():
            yield _table(block)
        case Code():
            is_cpp = block.language == "cuda" and "…" not in block.text  # Sphinx warns of what it cannot colour
            yield _fenced(block.text, "cpp" if is_cpp else "text")
        case Listing():
            yield _listing(block)
        case Source():
            yield from _paint(source_as_code(block))
        case Diagram():
            yield _fenced("\n".join(step.command for lane in block.lanes for step in lane.steps))
        case Group():
            yield f"**{inline(block.title)}**"
            yield from _iter_paragraphs(block.blocks)
        case Picture():
            yield from _iter_paragraphs(block.alternative)
        case Bar():
            pass
        case _:
            assert_never(block)


def _listing(listing: Listing) -> str:
    widths = (len(row.text) for row in listing.rows if row.comment)
    column = max((width for width in widths if width <= _WIDEST_COMMENTED_ROW), default=0)
    rows = [f"{row.text:<{column}}  // {row.comment}" if row.comment else row.text for row in listing.rows]
    return "\n".join([f"// {listing.title}", *rows] if listing.symbol else rows)


def _table(table: Table) -> str:
    numeric = table.numeric_columns
    rule = ["---:" if column in numeric else "---" for column in range(len(table.headers))]
    header, *body = ([inline(cell_text(c)).replace("|", "\\|") for c in row] for row in (table.headers, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
