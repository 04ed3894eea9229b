"""A launch's shape and its verdict, in words and as a small picture."""

from inspector.analysis.device.occupancy import MAX_THREADS, WARP
from inspector.model.assumptions import sizes_text
from inspector.model.record import Record
from inspector.model.source import Geometry, Launch
from inspector.render.blocks import Text, Tone
from inspector.render.words import assumptions_line, count, join

_MOST_COLUMNS, _MOST_ROWS = 8, 3
_MOST_WARPS = 64
_MOST_FIGURES = 4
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
    grid = f"{sizes_text(geometry.grid)} {'block' if blocks == 1 else 'blocks'}" if blocks is not None else "Blocks"
    shared = f", {count(geometry.shared_bytes, 'byte')} of dynamic shared memory" if geometry.shared_bytes else ""
    if threads is None:
        return f"{grid}{shared}." if blocks is not None else ""
    total = f"{count(blocks * threads, 'thread')}, " if blocks is not None else ""
    return f"{grid} of {sizes_text(geometry.block)}: {total}{count(-(-threads // WARP), 'warp')} a block{shared}."


def launch_text(launch: Launch) -> str:
    """Its shape and its occupancy, with what they rest on."""
    return " ".join(filter(None, (shape_text(launch.geometry), _residency(launch), assumptions_line(launch.assumed))))


def verdict_text(launch: Launch) -> Text:
    parts = (f"Verdict: {launch.verdict}.", launch_text(launch), launch.reason)
    return Text(" ".join(filter(None, parts)), _TONES[launch.verdict])


def _residency(launch: Launch) -> str:
    """Each figure with the block size that it is for, and with its architecture where they differ."""
    figures: dict[tuple[int, int], list[str]] = {}
    for ruling in launch.rulings:
        if ruling.blocks_per_sm is not None and ruling.geometry and ruling.geometry.threads:
            figures.setdefault((ruling.geometry.threads, ruling.blocks_per_sm), []).append(str(ruling.arch))
    is_alike = len({frozenset(archs) for archs in figures.values()}) == 1
    texts = [
        f"{count(blocks, 'block')} of {threads:,}" + ("" if is_alike else f" on {join(dict.fromkeys(archs))}")
        for (threads, blocks), archs in figures.items()
    ]
    return f"A multiprocessor holds {', or '.join(texts)}." if 0 < len(texts) <= _MOST_FIGURES else ""


def picture(geometry: Geometry | None) -> Picture | None:
    if geometry is None or not geometry.threads or not geometry.blocks:
        return None
    threads, (x, y, z) = geometry.threads, (size or 1 for size in geometry.grid)
    starts = range(0, threads, WARP)[:_MOST_WARPS]
    warps = tuple((min(WARP, threads - start), start >= MAX_THREADS) for start in starts)
    return Picture(min(x, _MOST_COLUMNS), min(y, _MOST_ROWS), x > _MOST_COLUMNS or y > _MOST_ROWS or z > 1, warps)
