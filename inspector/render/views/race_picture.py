"""A picture of a race: the accesses of two threads, between the barriers that fail to separate them."""

from collections.abc import Iterator
from itertools import pairwise

from inspector.model.device_findings import Race, RaceAccess
from inspector.model.source import Location
from inspector.render.blocks import Picture
from inspector.render.device_findings import actor_text, place_text
from inspector.render.shapes import Box, Label, Line, Shape, Tone, text_width
from inspector.render.words import ACCESS_VERBS

_LEAST_COLUMN, _GAP, _BOX = 190, 12, 22
_BEFORE, _FIRST, _FIX, _SECOND, _AFTER = 26, 62, 98, 134, 170  # the top of each row


def race_picture(race: Race) -> Picture:
    pairs = ((race.first, race.second), (race.second, race.first))
    names, labels = [actor_text(*pair) for pair in pairs], [_label(race, access) for access, _ in pairs]
    column = max(_LEAST_COLUMN, *(text_width(text) + _GAP for text in (*names, *labels)))
    width = 2 * column + _GAP
    shapes: list[Shape] = []
    for index, (top, (access, _)) in enumerate(zip((_FIRST, _SECOND), pairs, strict=True)):
        left = index * (column + _GAP)
        middle = left + column / 2
        shapes += [
            Label(middle, 10, names[index], anchor="middle", is_bold=True),
            Box(left, top, column, _BOX, "error", label=labels[index], at=access.at),
            *(Line(((middle, a + _BOX), (middle, b))) for a, b in pairwise(sorted((_BEFORE, top, _FIX, _AFTER)))),
        ]
    shapes += _iter_barriers(race, width)
    return Picture(f"The race in {race.kernel}", width + 1, _AFTER + _BOX + 2, tuple(shapes))


def _label(race: Race, access: RaceAccess) -> str:
    action = f"{ACCESS_VERBS[access.kind]} {place_text(race.place).replace('`', '')}"
    return f"line {access.at.line}: {action}" if access.at else action


def _iter_barriers(race: Race, width: int) -> Iterator[Box]:
    """A barrier orders only the threads of one block."""
    same_block = race.first.thread.block == race.second.thread.block
    rows: list[tuple[int, Location | None, str]] = [
        (_BEFORE, race.barrier_before, "the kernel starts"),
        (_AFTER, race.barrier_after, "the kernel ends"),
    ]
    for top, at, otherwise in rows:
        tone: Tone = "device" if at and same_block else "muted"
        label = f"line {at.line}: __syncthreads()" if at and same_block else otherwise
        yield Box(0, top, width, _BOX, tone, label=label, at=at if same_block else None)
    missing = "no wait" if race.first.is_in_flight else "no barrier"
    yield Box(0, _FIX, width, _BOX, "muted", "empty", f"{missing}: either access may come first")
