"""Steps as boxes, one under the other, with an arrow from each to the next."""

from collections.abc import Sequence

from inspector.model.record import Record
from inspector.render.blocks import Picture
from inspector.render.shapes import LINE_HEIGHT, PADDING, Box, Label, Line, Shape, Tone, fit, text_width

_WIDEST, _GAP = 600, 20
_MOST_LINES = 6


class Stage(Record):
    title: str
    tone: Tone
    text: str


def flowchart(title: str, stages: Sequence[Stage]) -> Picture:
    texts = [[stage.title, *_abridged(stage.text.splitlines())] for stage in stages]
    width = min(_WIDEST, max(text_width(line) for lines in texts for line in lines) + 4 * PADDING)
    shapes: list[Shape] = []
    top = 1
    for stage, lines in zip(stages, texts, strict=True):
        if shapes:
            shapes.append(Line(((width / 2, top - _GAP), (width / 2, top - 2)), is_arrow=True))
        height = len(lines) * LINE_HEIGHT + 2 * PADDING
        shapes.append(Box(1, top, width, height, stage.tone))
        for n, line in enumerate(lines):
            y, text = top + PADDING + (n + 0.5) * LINE_HEIGHT, fit(line, width - 3 * PADDING)
            shapes.append(Label(2 * PADDING, y, text, "plain" if n else stage.tone, is_bold=not n))
        top += height + _GAP
    return Picture(title, width + 2, top - _GAP + 1, tuple(shapes))


def _abridged(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 2], "…", lines[-1]]
