"""What a launch means: how many threads there are, which of them work, where warps split, and what they print."""

from collections.abc import Iterator
from itertools import groupby
from math import prod

from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.threads.launches import MOST_PRINTING_THREADS, LaunchThreads, Split, iter_launch_threads
from inspector.analysis.threads.places import extents, index_text
from inspector.model.assumptions import sizes_text
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Code, Group, Text
from inspector.render.views.launch.grid_picture import grid_picture, touches_text
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target
from inspector.render.words import assumptions_line, count, join, sentence

MOST_KERNELS = 24
_MOST_SPLITS = 6
_MOST_PRINTED_LINES = 256


def threads_view(inspection: Inspection) -> list[Block]:
    return for_each_target(inspection, "Threads", lambda target: _iter_target(inspection, target))


def _iter_target(inspection: Inspection, target: Target) -> Iterator[Block]:
    if target.ptx is None:
        yield Text("Threads are followed through PTX, and none was read for this architecture.", "muted")
    elif len(target.kernels) > MOST_KERNELS:
        yield Text(f"Choose at most {MOST_KERNELS} of the {len(target.kernels):,} kernels with `-k`.", "muted")
    else:
        names = short_names(inspection.kernels)
        for symbol, launches in groupby(iter_launch_threads(inspection, target), lambda each: each.kernel.symbol):
            parts = [(each.launch, tuple(_iter_launch(each, inspection.name, names[symbol]))) for each in launches]
            groups = tuple(Group(_launch_title(launch, inspection.name), blocks) for launch, blocks in parts)
            yield Group(f"`{names[symbol]}`", groups if len(parts) > 1 else parts[0][1], symbol=symbol)


def _launch_title(launch: ConcreteLaunch, main_file: str) -> str:
    called = f", called from {_line(launch.calls[-1], main_file)}" if launch.calls else ""
    return f"The launch on {_line(launch.at, main_file)}{called}" if launch.at else "A launch"


def _iter_launch(threads: LaunchThreads, main_file: str, name: str) -> Iterator[Block]:
    launch = threads.launch
    yield Text(" ".join([_size(threads), *_iter_tests(threads, main_file)]), at=launch.at)
    if launch.assumed:
        yield Text(assumptions_line(launch.assumed), "muted")
    yield grid_picture(threads, name)
    yield Text(_chosen(threads))
    yield from _iter_splits(threads, main_file)
    yield from _iter_printed(threads)


def _size(threads: LaunchThreads) -> str:
    launch = threads.launch
    blocks = f"{sizes_text(launch.grid)} {'block' if prod(launch.grid) == 1 else 'blocks'}"
    shape = sizes_text(extents(launch))
    total = count(threads.total, "thread") + ("" if shape == f"{threads.total:,}" else f", {shape}")
    return f"{blocks} of {sizes_text(launch.block)} {'is' if prod(launch.grid) == 1 else 'are'} {total}."


def _iter_tests(threads: LaunchThreads, main_file: str) -> Iterator[str]:
    before = threads.total
    for at, left in threads.passing:
        test, gone = f"the test on {_line(at, main_file)}" if at else "a test", before - left
        who = "All" if before == threads.total else "All of those"
        verbs = ("passes" if left == 1 else "pass", "leaves" if gone == 1 else "leave")
        yield f"{left:,} {verbs[0]} {test}, and {gone:,} {verbs[1]}." if gone else f"{who} pass {test}."
        before = left
    # In a loop, a thread may go on to the rest.
    spans = zip("xyz", extents(threads.launch), () if threads.has_loops else threads.guards.spans or (), strict=False)
    for axis, extent, span in spans:
        if span.last is not None and span.last >= extent and threads.launch.grid_origin != "picked":
            yield f"Along {axis} the test would let {span.last + 1 - extent:,} more pass, but the grid ends first."


def _chosen(threads: LaunchThreads) -> str:
    launch, thread = threads.launch, threads.chosen
    axes = zip("xyz", thread.block, launch.block, thread.thread_index(launch), extents(launch), strict=True)
    sums = [
        f"{axis} = {block:,} \N{MULTIPLICATION SIGN} {size:,} + {index:,} = {block * size + index:,}"
        for axis, block, size, index, extent in axes
        if extent > 1 or axis == "x"
    ]
    touches = touches_text(threads.touches.get(thread.number, []))
    start = "Among its accesses, it" if threads.touches_more else "It"
    return sentence(f"{thread.text(launch)} stands at {join(sums)}") + (f" {start} {touches}." if touches else "")


def _iter_splits(threads: LaunchThreads, main_file: str) -> Iterator[Text]:
    followed, splits = threads.followed_warps, threads.splits
    for split in splits[:_MOST_SPLITS]:
        yield Text(_split(split, threads, main_file))
    is_all = followed == threads.warps
    which = count(followed, "warp") if is_all else f"{followed} of the {threads.warps:,} warps"
    basis = [f"{len(splits) - _MOST_SPLITS} more branches split a warp."] if len(splits) > _MOST_SPLITS else []
    basis.append(
        f"cuinspect followed {'all ' * (is_all and followed > 2)}{which}" + ("." if splits else ", and saw no split.")
    )
    if threads.stopped:
        basis.append(f"Not followed to the end: {threads.stopped}.")
    yield Text(" ".join(basis), "muted")


def _split(split: Split, threads: LaunchThreads, main_file: str) -> str:
    where = f"on {_line(split.at, main_file)}" if split.at else "at a branch"
    if split.ways is None:
        return f"Whether a warp splits {where} depends on values that only a run has."
    warp = f"warp {split.thread.number // 32} of block {index_text(split.thread.block, threads.launch.grid)}"
    others = f" {count(split.warps - 1, 'more warp splits', 'more warps split')} there too." if split.warps > 1 else ""
    ways = f"{count(split.ways[0], 'lane goes', 'lanes go')} one way and {split.ways[1]} the other"
    return sentence(f"{where}, {warp} splits: {ways}") + others


def _iter_printed(threads: LaunchThreads) -> Iterator[Block]:
    if not threads.prints:
        return
    if threads.printed is None:
        is_large = threads.total > MOST_PRINTING_THREADS
        why = f"more than {MOST_PRINTING_THREADS} threads" if is_large else "only a run settles which threads print"
        yield Text(f"Its output is not shown{' for' if is_large else ':'} {why}.", "muted")
        return
    rows = [(each.thread.text(threads.launch), line) for each in threads.printed for line in each.text.splitlines()]
    width = max((len(who) for who, _ in rows), default=0)
    lines = [f"{who:<{width}} | {line}" for who, line in rows[:_MOST_PRINTED_LINES]]
    lines += [f"… and {count(len(rows) - len(lines), 'more line')}"] * (len(rows) > len(lines))
    unknown = " A `?` stands for a value that is not worked out." if any("?" in line for _, line in rows) else ""
    yield Text(f"What each thread would print. The order among threads is not fixed.{unknown}")
    yield Code("\n".join(lines))


def _line(at: Location, main_file: str) -> str:
    return f"line {at.line}" if at.file == main_file else str(at)
