"""Sizes as areas: rows of tiles, each laid along the shorter side so that tiles come out near square."""

from collections.abc import Iterator, Sequence

from inspector.model.record import Record


class Box(Record):
    left: float
    top: float
    width: float
    height: float


def lay_out(sizes: Sequence[int], width: float, height: float) -> list[Box]:
    """Sizes are positive, and best given with the largest first."""
    scale = width * height / sum(sizes) if sizes else 0
    return list(_iter_boxes([size * scale for size in sizes], Box(0, 0, width, height)))


def _iter_boxes(areas: list[float], free: Box) -> Iterator[Box]:
    while areas:
        side = max(min(free.width, free.height), 1e-9)
        taken = 1
        while taken < len(areas) and _worst_ratio(areas[: taken + 1], side) <= _worst_ratio(areas[:taken], side):
            taken += 1
        row, areas = areas[:taken], areas[taken:]
        thickness, along = sum(row) / side, 0.0
        is_column = free.width >= free.height
        for length in (area / thickness for area in row):
            if is_column:
                yield Box(free.left, free.top + along, thickness, length)
            else:
                yield Box(free.left + along, free.top, length, thickness)
            along += length
        if is_column:
            free = Box(free.left + thickness, free.top, free.width - thickness, free.height)
        else:
            free = Box(free.left, free.top + thickness, free.width, free.height - thickness)


def _worst_ratio(row: list[float], side: float) -> float:
    square = (sum(row) / side) ** 2
    return max(square / min(row), max(row) / square)
