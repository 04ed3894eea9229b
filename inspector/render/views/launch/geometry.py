"""A launch's configuration and its verdict, in words and as a small picture."""

from math import ceil, prod

from inspector.analysis.device.occupancy import MAX_THREADS, WARP
from inspector.model.assumptions import sizes_text
from inspector.model.record import Record
from inspector.model.source import Geometry, Launch, Verdict
from inspector.render.blocks import Text, Tone
from inspector.render.launch_errors import explain_error
from inspector.render.words import assumptions_line, count, join, sentences

VERDICT_WORDS: dict[Verdict, str] = {"ok": "accepted", "fails": "fails", "unknown": "unknown"}
WHAT_ACCEPTED_MEANS = (
    '"Accepted" means that the grid, block, registers and shared memory are within the GPU\'s limits, '
    "not that the kernel is correct."
)

_MOST_COLUMNS, _MOST_ROWS = 8, 3
_MOST_WARPS = 64
_MOST_FIGURES = 4
_VERDICTS: dict[Verdict, tuple[str, Tone]] = {
    "ok": ("The runtime accepts this launch.", "plain"),
    "fails": ("This launch fails.", "error"),
    "unknown": ("This launch could not be fully checked.", "muted"),
}


class Picture(Record):
    """A corner of the grid, and the warps of one block."""

    columns: int
    rows: int
    is_cut: bool
    warps: tuple[tuple[int, bool], ...]  # for each warp: its threads, and whether it is past the block size limit


def threads_equation(grid: tuple[int, ...], block: tuple[int, ...]) -> str:
    """As in `4 blocks × 256 threads = 1,024 threads`."""
    return f"{_counted(grid, 'block')} × {_counted(block, 'thread')} = {count(prod(grid) * prod(block), 'thread')}"


def _counted(sizes: tuple[int, ...], noun: str) -> str:
    return f"({sizes_text(sizes)}) {noun}s" if prod(sizes[1:]) != 1 else count(sizes[0], noun)


def shape_text(geometry: Geometry | None) -> str:
    """As much of the configuration as is known."""
    if geometry is None:
        return ""
    grid, block = (tuple(size or 0 for size in sizes) for sizes in (geometry.grid, geometry.block))
    if geometry.threads is None and geometry.blocks is None:
        return ""
    if geometry.threads is None:
        parts = [_counted(grid, "block")]
    else:
        size = f"{_counted(block, 'thread')} per block" if geometry.blocks is None else threads_equation(grid, block)
        parts = [size, f"{count(ceil(geometry.threads / WARP), 'warp')} per block"]
    if geometry.shared_bytes:
        parts.append(f"{count(geometry.shared_bytes, 'byte')} of dynamic shared memory")
    return f"{', '.join(parts)}."


def launch_text(launch: Launch) -> str:
    """Its configuration and its occupancy, with the assumptions behind them."""
    return sentences(shape_text(launch.geometry), _residency(launch), assumptions_line(launch.assumed))


def launch_reason(launch: Launch) -> str:
    """The reason for its verdict, with the cause of its first failure."""
    for each in sorted(launch.rulings, key=lambda each: each.verdict != "fails"):
        if each.error:
            called = f"This happens when it is called from {each.called_from}." if each.called_from else ""
            return sentences(launch.reason, explain_error(each.error).cause, called)
    return launch.reason


def verdict_text(launch: Launch) -> Text:
    conclusion, tone = _VERDICTS[launch.verdict]
    return Text(sentences(conclusion, launch_reason(launch), launch_text(launch)), tone)


def _residency(launch: Launch) -> str:
    """Resident blocks per SM. The block size and the architecture are named only where they vary."""
    figures: dict[tuple[int, int], list[str]] = {}
    for ruling in launch.rulings:
        if ruling.blocks_per_sm is not None and ruling.geometry and ruling.geometry.threads:
            figures.setdefault((ruling.geometry.threads, ruling.blocks_per_sm), []).append(str(ruling.arch))
    if not 0 < len(figures) <= _MOST_FIGURES:
        return ""
    sizes_vary = len({threads for threads, _ in figures}) > 1
    archs_vary = len({frozenset(archs) for archs in figures.values()}) > 1
    texts = []
    for (threads, blocks), archs in figures.items():
        size = f" with {count(threads, 'thread')}" if sizes_vary else ""
        texts.append(f"{blocks}{size} on {join(archs)}" if archs_vary else f"{blocks}{size}")
    return f"Resident blocks per SM: {', '.join(texts)}."


def picture(geometry: Geometry | None) -> Picture | None:
    if geometry is None or not geometry.threads or not geometry.blocks:
        return None
    threads, (x, y, z) = geometry.threads, (size or 1 for size in geometry.grid)
    starts = range(0, threads, WARP)[:_MOST_WARPS]
    warps = tuple((min(WARP, threads - start), start >= MAX_THREADS) for start in starts)
    return Picture(min(x, _MOST_COLUMNS), min(y, _MOST_ROWS), x > _MOST_COLUMNS or y > _MOST_ROWS or z > 1, warps)
