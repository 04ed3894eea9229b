"""Writes the pictures of a view as one SVG file."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from inspector.render.blocks import Block, Group, Picture
from inspector.render.html.markup import environment, stylesheet
from inspector.render.printable import printable
from inspector.render.shapes import text_width

_MARGIN, _TITLE_HEIGHT = 16, 24


def to_svg(blocks: Iterable[Block]) -> str | None:
    """Stacks the pictures vertically, each under its title. None if there are none."""
    if not (pictures := list(iter_pictures(blocks))):
        return None
    *tops, height = accumulate((_TITLE_HEIGHT + picture.height + _MARGIN for picture in pictures), initial=_MARGIN)
    width = max(max(picture.width, text_width(picture.title)) for picture in pictures) + 2 * _MARGIN
    svg = (
        environment()
        .get_template("picture-file.html")
        .render(
            placed=list(zip(pictures, tops, strict=True)),
            width=width,
            height=height,
            margin=_MARGIN,
            title_height=_TITLE_HEIGHT,
            style=stylesheet("palette.css", "picture.css"),
        )
    )
    return printable(svg) + "\n"  # XML does not allow control characters


def iter_pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Group):
            yield from iter_pictures(block.blocks)
