"""A byte ruler: strips of named bytes, one under the other, against one scale of offsets."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from inspector.model.record import Record
from inspector.render.blocks import Picture
from inspector.render.shapes import LINE_HEIGHT, PADDING, Box, Label, Line, Shape, Tone, text_width
from inspector.render.words import count

_BYTE, _STRIP = 18, 28  # pixels
_LONGEST_TO_SCALE = 16  # bytes. A longer stretch is drawn as that long, and says its size
_WIDTH, _WIDEST_NAME = 36 * _BYTE, 4 * _BYTE
_MOST_ROWS = 12


class Bytes(Record):
    name: str | None  # None for padding
    offset: int
    size: int
    tone: Tone | None = None  # where it is not the strip's


class Strip(Record):
    title: str
    tone: Tone
    parts: tuple[Bytes, ...]


def byte_ruler(title: str, strips: Sequence[Strip]) -> Picture:
    edges = sorted({0, *(edge for s in strips for p in s.parts for edge in (p.offset, p.offset + p.size))})
    left = max(text_width(strip.title) for strip in strips) + PADDING
    names = {(p.offset, p.offset + p.size): text_width(p.name) for s in strips for p in s.parts if p.name}
    rows = list(_iter_rows(edges, names, left))
    height = LINE_HEIGHT + PADDING + len(strips) * (_STRIP + 4) + PADDING
    shapes = [shape for n, row in enumerate(rows[:_MOST_ROWS]) for shape in _iter_shapes(row, strips, n * height)]
    bottom = len(rows[:_MOST_ROWS]) * height
    if rows[_MOST_ROWS:]:
        shapes.append(Label(left, bottom + PADDING, f"… continues to byte {edges[-1]:,}", "muted"))
        bottom += LINE_HEIGHT
    right = max(x for row in rows for x in row.values()) + text_width(str(edges[-1])) + PADDING
    return Picture(title, right, bottom, tuple(shapes))


def _iter_rows(edges: list[int], names: dict[tuple[int, int], int], left: int) -> Iterator[dict[int, int]]:
    """For each row of the ruler, the x position of each offset. Short spans are widened to fit their names."""
    row = {0: left}
    for start, end in pairwise(edges):
        width = max(min(end - start, _LONGEST_TO_SCALE) * _BYTE, text_width(str(start)) + 3)
        width = max(width, min(names.get((start, end), 0) + PADDING, _WIDEST_NAME))
        if row[start] + width > left + _WIDTH:
            yield row
            row = {start: left}
        row[end] = row[start] + width
    yield row


def _iter_shapes(row: dict[int, int], strips: Sequence[Strip], top: int) -> Iterator[Shape]:
    for offset, x in row.items():
        yield Line(((x, top + 2), (x, top + LINE_HEIGHT + 2)))
        yield Label(x + 2, top + LINE_HEIGHT / 2, str(offset), "muted")
    first, last = min(row), max(row)
    for index, strip in enumerate(strips):
        y = top + LINE_HEIGHT + PADDING + index * (_STRIP + 4)
        if strip.title:
            yield Label(0, y + _STRIP / 2, strip.title, strip.tone, is_bold=True)
        for part in strip.parts:
            start, end = max(part.offset, first), min(part.offset + part.size, last)
            if start < end:
                yield _box(part, strip.tone, row[start] + 1, y, row[end] - row[start] - 2)


def _box(part: Bytes, tone: Tone, x: int, y: int, width: int) -> Box:
    name, size = part.name or "padding", count(part.size, "byte")
    label = f"{name}: {size}" if part.size > _LONGEST_TO_SCALE else name
    hint = f"{name}: {size} at offset {part.offset:,}"
    if part.name is None:
        return Box(x, y, width, _STRIP, "muted", "empty", label if text_width(label) < width else "", hint)
    return Box(x, y, width, _STRIP, part.tone or tone, "wash", label, hint)
