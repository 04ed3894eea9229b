"""A launch's shape and its verdict, in words and as a small picture."""

from inspector.analysis.device.occupancy import MAX_THREADS, WARP
from inspector.model.record import Record
from inspector.model.source import Geometry, Launch
from inspector.render.blocks import Text, Tone
from inspector.render.words import count

_MOST_COLUMNS, _MOST_ROWS = 8, 3
_MOST_WARPS = 64
_TONES: dict[str, Tone] = {"ok": "plain", "fails": "error", "unknown": "muted"}


class Picture(Record):
    """A corner of the grid, and the warps of one block."""

    columns: int
    rows: int
    is_cut: bool
    warps: tuple[tuple[int, bool], ...]  # each one's threads, and whether it is past the limit


def shape_text(geometry: Geometry | None) -> str:
    """As in `3,907 blocks of 256: 1,000,192 threads, 8 warps a block`."""
    if geometry is None:
        return ""
    blocks, threads = geometry.blocks, geometry.threads
    grid = f"{_sizes(geometry.grid)} {'block' if blocks == 1 else 'blocks'}" if blocks is not None else "Blocks"
    shared = f", {count(geometry.shared_bytes, 'byte')} of dynamic shared memory" if geometry.shared_bytes else ""
    if threads is None:
        return f"{grid}{shared}." if blocks is not None else ""
    total = f"{count(blocks * threads, 'thread')}, " if blocks is not None else ""
    return f"{grid} of {_sizes(geometry.block)}: {total}{count(-(-threads // WARP), 'warp')} a block{shared}."


def verdict_text(launch: Launch) -> Text:
    parts = (f"Verdict: {launch.verdict}.", shape_text(launch.geometry), launch.reason)
    return Text(" ".join(filter(None, parts)), _TONES[launch.verdict])


def picture(geometry: Geometry | None) -> Picture | None:
    if geometry is None or not geometry.threads or not geometry.blocks:
        return None
    threads, (x, y, z) = geometry.threads, (size or 1 for size in geometry.grid)
    starts = range(0, threads, WARP)[:_MOST_WARPS]
    warps = tuple((min(WARP, threads - start), start >= MAX_THREADS) for start in starts)
    return Picture(min(x, _MOST_COLUMNS), min(y, _MOST_ROWS), x > _MOST_COLUMNS or y > _MOST_ROWS or z > 1, warps)


def _sizes(sizes: tuple[int | None, ...]) -> str:
    shown = list(sizes)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in shown)
