"""A short loop, iteration by iteration: a table, and a picture of the active threads."""

from collections.abc import Iterator
from itertools import groupby

from inspector.analysis.threads.iterations import Iteration, LoopIterations
from inspector.model.architecture import WARP_SIZE
from inspector.render.blocks import Block, Picture, Table, Text
from inspector.render.shapes import Box, Label, Shape, Tone, text_width
from inspector.render.words import count, line_text

_WIDTH, _TOP, _ROW, _WARP_GAP = 432, 42, 20, 3
_MOST_WARPS = 8


def iter_iterations(loop: LoopIterations, threads: int, main_file: str) -> Iterator[Block]:
    yield Text(f"The loop on {line_text(loop.at, main_file)}, in the first block:")
    has_shared = any(each.bank_conflict for each in loop.iterations)
    headers = (
        loop.variable or "Iteration",
        "Active threads",
        "Active warps",
        "Divergent warps",
    )
    rows = [
        (
            number if each.value is None else each.value,
            len(each.active),
            len({thread // WARP_SIZE for thread in each.active}),
            each.divergent_warps,
            _conflict(each),
        )
        for number, each in enumerate(loop.iterations, start=1)
    ]
    columns = len(headers) + has_shared
    yield Table((*headers, "Bank conflict")[:columns], tuple(row[:columns] for row in rows))
    yield _picture(loop, threads)


def _conflict(iteration: Iteration) -> str:
    ways = iteration.bank_conflict
    return "" if ways is None else "none" if ways == 1 else f"{ways}-way"


def _picture(loop: LoopIterations, threads: int) -> Picture:
    labels = [
        f"{loop.variable} = {each.value}" if loop.variable else str(number)
        for number, each in enumerate(loop.iterations, start=1)
    ]
    left, warps = max(map(text_width, labels)) + 8, min(-(-threads // WARP_SIZE), _MOST_WARPS)
    pitch = (_WIDTH - left) / warps
    shapes: list[Shape] = [Label(0, 10, "Active threads of each warp. Red warps are partly active", is_bold=True)]
    shapes += (Label(left + (warp + 0.5) * pitch, _TOP - 10, str(warp), "muted", "middle") for warp in range(warps))
    for row, (label, iteration) in enumerate(zip(labels, loop.iterations, strict=True)):
        top = _TOP + row * _ROW
        shapes.append(Label(left - 8, top + (_ROW - 4) / 2, label, anchor="end"))
        for warp in range(warps):
            lanes = [thread % WARP_SIZE for thread in iteration.active if thread // WARP_SIZE == warp]
            is_partial = 0 < len(lanes) < min(WARP_SIZE, threads - warp * WARP_SIZE)
            hint = f"Warp {warp}: {count(len(lanes), 'active thread')}."
            shapes += _iter_warp(left + warp * pitch, top, pitch - _WARP_GAP, lanes, is_partial, hint)
    height = _TOP + len(labels) * _ROW
    return Picture(f"The iterations of the loop on line {loop.at.line}", _WIDTH, height, tuple(shapes), at=loop.at)


def _iter_warp(x: float, y: float, width: float, lanes: list[int], is_partial: bool, hint: str) -> Iterator[Box]:
    tone: Tone = "error" if is_partial else "device"
    yield Box(x, y, width, _ROW - 4, "muted", "empty", hint=hint)
    lane_width = width / WARP_SIZE
    for _, run in groupby(enumerate(lanes), lambda pair: pair[1] - pair[0]):
        adjacent = [lane for _, lane in run]
        yield Box(x + adjacent[0] * lane_width, y, len(adjacent) * lane_width, _ROW - 4, tone, "solid", hint=hint)
