"""A picture of a launch: its blocks, the data that they cover, and one of its warps."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.threads.guards import Span
from inspector.analysis.threads.launches import LaunchThreads
from inspector.analysis.threads.places import Thread, used_axes
from inspector.analysis.threads.touches import Touch
from inspector.model.architecture import WARP_SIZE
from inspector.render.blocks import Picture
from inspector.render.shapes import LINE_HEIGHT, Box, Label, Line, Shape, text_width
from inspector.render.words import ACCESS_VERBS, index_text, join, sentence, thread_text

_WIDTH, _LEFT, _TOP = 432, 48, 42
_ROOM = 300  # for the blocks of one row; what is left takes data that lies past the grid
_GAP = 22  # where blocks are left out
_MOST_COLUMNS, _MOST_ROWS = 6, 5
_ROW_HEIGHT = 36
_LANE = 11


class _Axis(NamedTuple):
    """Where the blocks that are drawn lie along one axis."""

    starts: dict[int, float]
    length: float  # of one block
    threads: int  # in one block
    blocks: int
    span: Span

    @property
    def end(self) -> float:
        return max(self.starts.values()) + self.length

    @property
    def last(self) -> int:
        """The last global index that passes the bounds check. It may lie past the grid."""
        return self.blocks * self.threads - 1 if self.span.last is None else self.span.last

    def passing(self, block: int) -> tuple[float, float]:
        """The position and length, in pixels, of the part of a block that passes the bounds check."""
        first, after = (
            min(max(place - block * self.threads, 0), self.threads) for place in (self.span.first, self.last + 1)
        )
        per_thread = self.length / self.threads
        return self.starts[block] + first * per_thread, max(0, after - first) * per_thread

    def gaps(self) -> list[float]:
        return [start - _GAP / 2 for block, start in self.starts.items() if block and block - 1 not in self.starts]


def grid_picture(threads: LaunchThreads, name: str) -> Picture:
    launch = threads.launch
    is_flat = launch.grid[1] * launch.block[1] == 1
    across = _axis(threads, 0, _LEFT, _MOST_COLUMNS, _ROOM)
    down = _axis(threads, 1, _TOP, _MOST_ROWS, None)
    layer = f", at z = {threads.chosen.block[2]}" if launch.grid[2] > 1 else ""
    is_tested = bool(threads.guards.passing and threads.guards.spans)
    legend = (
        ": shaded threads work, dashed are idle" if is_tested and threads.guards.passing[-1][1] < threads.total else ""
    )
    shapes: list[Shape] = [Label(_LEFT, 10, f"Blocks{layer}{legend}", is_bold=True)]
    shapes += _iter_blocks(threads, across, down, is_flat)
    bottom = down.end + 8
    if is_tested:
        shapes += _iter_data(across, down, is_flat)
        bottom += 30
    if is_flat and threads.array:
        array, length = threads.array
        label = f"{array}[0] to {array}[{length - 1}]"
        shapes += _iter_bar(across._replace(span=Span(0, length - 1)), bottom, label, f"Its allocation holds {label}.")
        bottom += 30
    shapes += _iter_warp(threads, bottom + 20)
    return Picture(f"The grid of {name}", _WIDTH, int(bottom + 20 + 3 * LINE_HEIGHT + 10), tuple(shapes))


def touches_text(touches: Sequence[Touch]) -> str:
    def place(touch: Touch) -> str:
        return (
            f"`{touch.name}[{touch.offset // touch.element}]`"
            if touch.element
            else f"byte {touch.offset:,} of `{touch.name}`"
        )

    by_kind = [
        f"{ACCESS_VERBS[kind]} {join(map(place, each), limit=len(touches))}"
        for kind, each in groupby(touches, lambda touch: touch.kind)
    ]
    return ", and ".join(by_kind)


def _axis(threads: LaunchThreads, axis: int, start: float, most: int, room: float | None) -> _Axis:
    blocks, chosen = threads.launch.grid[axis], threads.chosen.block[axis]
    near = {0, 1, chosen - 1, chosen, chosen + 1, blocks - 1} if most > _MOST_ROWS else {0, 1, chosen, blocks - 1}
    shown = list(range(blocks)) if blocks <= most else sorted(block for block in near if 0 <= block < blocks)
    gaps = [sum(b - a > 1 for a, b in pairwise(shown[: index + 1])) for index in range(len(shown))]
    length = (room - _GAP * gaps[-1]) / len(shown) if room else _ROW_HEIGHT
    starts = {block: start + index * length + gaps[index] * _GAP for index, block in enumerate(shown)}
    spans = threads.guards.spans
    return _Axis(starts, length, threads.launch.block[axis], blocks, spans[axis] if spans else Span())


def _iter_blocks(threads: LaunchThreads, across: _Axis, down: _Axis, is_flat: bool) -> Iterator[Shape]:
    launch, chosen = threads.launch, threads.chosen.block
    for row, y in down.starts.items():
        for column, x in across.starts.items():
            (left, width), (top, height) = across.passing(column), down.passing(row)
            block = index_text(used_axes((column, row, chosen[2]), launch.grid))
            hint = f"Block {block} starts at x = {column * across.threads:,}"
            hint += "." if is_flat else f", y = {row * down.threads:,}."
            if width < across.length or height < down.length:
                yield Box(x, y, across.length, down.length, "muted", "empty", hint=hint)
            if width and height:
                yield Box(left, top, width, height, "device", "wash" if threads.guards.spans else "none", hint=hint)
        if not is_flat:
            yield Label(_LEFT - 8, y + down.length / 2, f"{row:,}", "muted", "end")
    yield from (Label(x + across.length / 2, _TOP - 10, f"{n:,}", "muted", "middle") for n, x in across.starts.items())
    yield from (Label(x, _TOP + down.length / 2, "…", "muted", "middle") for x in across.gaps())
    yield from (Label(_LEFT + across.length / 2, y, "⋮", "muted", "middle") for y in down.gaps())


def _iter_bar(axis: _Axis, top: float, label: str, hint: str) -> Iterator[Shape]:
    start, end = _reach(axis)
    if end > start:
        yield Box(start, top, end - start, 22, "host", "wash", label, hint)


def _iter_data(across: _Axis, down: _Axis, is_flat: bool) -> Iterator[Shape]:
    """The indices that pass the bounds checks, as a bar under the grid and a line beside it."""
    label = f"x = {across.span.first:,} to {across.last:,}"
    yield from _iter_bar(across, down.end + 8, f"in bounds: {label}", f"The bounds check passes for {label}.")
    start, end = _reach(down)
    if not is_flat and end > start:
        x = across.end + 10
        yield Line(((x, start), (x + 5, start), (x + 5, min(end, down.end + 6)), (x, min(end, down.end + 6))), "host")
        yield Label(x + 10, start + 10, f"y = {down.span.first:,}", "host")
        yield Label(x + 10, start + 10 + LINE_HEIGHT, f"to {down.last:,}", "host")


def _reach(axis: _Axis) -> tuple[float, float]:
    parts = [(start, start + length) for start, length in map(axis.passing, axis.starts) if length]
    past = (axis.last + 1) / axis.threads - axis.blocks
    return (
        (parts[0][0], parts[-1][1] + min(max(past, 0) * axis.length, _WIDTH - _LEFT - _ROOM - 4)) if parts else (0, 0)
    )


def _iter_warp(threads: LaunchThreads, top: float) -> Iterator[Shape]:
    launch, (block, chosen) = threads.launch, threads.chosen
    first = chosen - chosen % WARP_SIZE
    yield Label(
        _LEFT, top, f"Warp {first // WARP_SIZE} of block {index_text(used_axes(block, launch.grid))}", is_bold=True
    )
    for number in range(first, min(first + WARP_SIZE, launch.threads)):
        thread = Thread(block, number)
        place = [b * size + i for b, size, i in zip(block, launch.block, thread.thread_index(launch), strict=True)]
        spans = zip(place, threads.guards.spans or (), strict=False)
        passes = all(span.first <= at <= (at if span.last is None else span.last) for at, span in spans)
        does = touches_text(threads.touches.get(number, [])).replace("`", "") if passes else "is idle"
        x, hint = _LEFT + (number - first) * _LANE, sentence(f"{thread_text(thread.indices(launch))} {does}".strip())
        box = Box(x, top + 12, _LANE - 2, LINE_HEIGHT, "device", "solid" if number == chosen else "wash", hint=hint)
        yield box if passes else replace(box, tone="muted", fill="empty")
        if number == chosen:
            text = f"thread {index_text(thread.indices(launch).thread)}"
            yield Label(min(x + _LANE / 2, _WIDTH - text_width(text) / 2), top + 40, text, "device", "middle")
