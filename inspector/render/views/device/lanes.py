"""Draws one warp request: its 32 lanes, and the global memory sectors or shared memory banks that they access."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from inspector.analysis.accesses.costs import BANK_WIDTH, BANKS, SECTOR
from inspector.analysis.accesses.records import Access
from inspector.render.blocks import Picture
from inspector.render.shapes import LINE_HEIGHT, Box, Label, Line, Shape, Tone
from inspector.render.words import count, join

_CELL = 19  # pixels
_WIDTH = BANKS * _CELL
_CONNECTOR_HEIGHT = 52  # between the lanes and the sectors or banks
_MAX_SECTOR_WIDTH = 8 * _CELL
_GAP = 0.3  # between sectors that are not adjacent, as a fraction of a sector's width
_MAX_WAVEFRONTS = 8

_LANES_BOTTOM = LINE_HEIGHT + _CELL
_TARGETS_TOP = _LANES_BOTTOM + _CONNECTOR_HEIGHT


class _Pattern(NamedTuple):
    """The fields of a request that its picture depends on."""

    is_global: bool
    is_atomic: bool
    lane_groups: tuple[range, ...]
    bytes: int
    places: tuple[int | None, ...]


def request_picture(access: Access) -> Picture:
    """The picture names no source line, so that lines with the same access pattern can share it."""
    site, request = access.site, access.request
    assert request, "only an access with known addresses can be drawn"
    return _picture(
        _Pattern(site.space == "global", site.kind == "atomic", request.lane_groups, site.bytes, request.offsets)
    )


@lru_cache(maxsize=256)
def _picture(request: _Pattern) -> Picture:
    targets = _iter_sectors(request) if request.is_global else _iter_banks(request)
    shapes = [*_iter_lanes(request), *targets]
    bottom = max(shape.y for shape in shapes if isinstance(shape, Label)) + LINE_HEIGHT / 2
    title = f"The lanes of one warp, and the {'sectors' if request.is_global else 'banks'} that they access"
    return Picture(title, _WIDTH + 1, round(bottom), tuple(shapes))


def _units_of(offsets: Iterable[int | None], size: int, unit: int) -> set[int]:
    """The sectors or the words that hold accesses of `size` bytes."""
    starts = (offset // unit for offset in offsets if offset is not None)
    return {start + index for start in starts for index in range(max(1, size // unit))}


def _iter_lanes(request: _Pattern) -> Iterator[Shape]:
    yield Label(0, LINE_HEIGHT / 2 - 1, "the 32 lanes of one warp", "muted")
    for lane, place in enumerate(request.places):
        if place is None:
            yield Box(lane * _CELL + 1, LINE_HEIGHT, _CELL - 1, _CELL, "muted", "empty", str(lane), "inactive")
        else:
            yield Box(lane * _CELL + 1, LINE_HEIGHT, _CELL - 1, _CELL, "device", "wash", str(lane), f"byte {place:,}")


def _connector(lane: int, x: float) -> Line:
    return Line((((lane + 0.5) * _CELL, _LANES_BOTTOM), (round(x, 1), _TARGETS_TOP)))


def _iter_sectors(request: _Pattern) -> Iterator[Shape]:
    size = request.bytes
    sectors = sorted(_units_of(request.places, size, SECTOR))
    lefts = [0.0]
    for before, sector in pairwise(sectors):
        gap = 0 if sector == before + 1 else _GAP
        lefts.append(lefts[-1] + 1 + gap)
    width = min(_MAX_SECTOR_WIDTH, (_WIDTH - 1) / (lefts[-1] + 1))
    starts = {sector: 1 + left * width for sector, left in zip(sectors, lefts, strict=True)}
    for sector, x in starts.items():
        hint = f"bytes {sector * SECTOR:,} to {(sector + 1) * SECTOR - 1:,}"
        yield Box(round(x, 1), _TARGETS_TOP, round(width, 1), _CELL, "muted", "none", hint=hint)
    byte_width = width / SECTOR
    active = [place for place in request.places if place is not None]
    used = {place: starts[place // SECTOR] + (place % SECTOR) * byte_width for place in active}
    span = size * byte_width
    yield from (Box(round(x, 1), _TARGETS_TOP + 3, round(span, 1), _CELL - 6, "device", "solid") for x in used.values())
    yield from (
        _connector(lane, used[place] + span / 2) for lane, place in enumerate(request.places) if place is not None
    )
    caption = (
        f"{count(len(sectors), 'sector')} of 32 bytes: {len(used) * size:,} of {len(sectors) * SECTOR:,} bytes are used"
    )
    yield Label(0, _TARGETS_TOP + _CELL + LINE_HEIGHT * 0.75, caption, "muted")


def _iter_wavefronts(request: _Pattern) -> Iterator[tuple[dict[int, list[int]], bool]]:
    """For each wavefront, the lanes that each bank serves, and whether a bank conflict caused the wavefront."""
    size = request.bytes
    for group in request.lane_groups:
        queues: defaultdict[int, dict[object, list[int]]] = defaultdict(dict)
        for lane in group:
            for word in _units_of([request.places[lane]], size, BANK_WIDTH):
                # Lanes that access the same word are served together, except by an atomic.
                queues[word % BANKS].setdefault(lane if request.is_atomic else word, []).append(lane)
        for depth in range(max(map(len, queues.values()), default=0)):
            served = {bank: list(queue.values())[depth] for bank, queue in queues.items() if depth < len(queue)}
            yield served, depth > 0


def _iter_banks(request: _Pattern) -> Iterator[Shape]:
    for lane, place in enumerate(request.places):
        if place is not None:
            first_bank = (place // BANK_WIDTH) % BANKS
            banks = max(1, request.bytes / BANK_WIDTH)
            yield _connector(lane, (first_bank + banks / 2) * _CELL)
    for bank in range(BANKS):
        yield Box(bank * _CELL + 1, _TARGETS_TOP, _CELL - 1, _CELL, "muted", "none", str(bank), f"bank {bank}")
    wavefronts = list(_iter_wavefronts(request))
    for row, (served, is_conflict) in enumerate(wavefronts[:_MAX_WAVEFRONTS], start=1):
        tone: Tone = "error" if is_conflict else "device"
        for bank, lanes in served.items():
            label = str(lanes[0]) if len(lanes) == 1 else "*"
            hint = f"wavefront {row}: {'lanes' if len(lanes) > 1 else 'lane'} {join(map(str, lanes))}"
            yield Box(
                bank * _CELL + 1, _TARGETS_TOP + row * (_CELL + 1) + 2, _CELL - 1, _CELL, tone, "wash", label, hint
            )
    y = _TARGETS_TOP + (len(wavefronts[:_MAX_WAVEFRONTS]) + 1) * (_CELL + 1) + LINE_HEIGHT * 0.75
    if hidden := len(wavefronts[_MAX_WAVEFRONTS:]):
        yield Label(0, y, f"… and {count(hidden, 'more wavefront')}", "error")
        y += LINE_HEIGHT
    yield Label(0, y, "32 banks; each row below them is a wavefront, with the lane served (* for several)", "muted")
