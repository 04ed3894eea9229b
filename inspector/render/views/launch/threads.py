"""The threads of a launch: how many there are, which are idle, where warps diverge, and what they print."""

from collections.abc import Iterator
from itertools import groupby

from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.session import Session
from inspector.analysis.threads.divergence import Split
from inspector.analysis.threads.launches import MOST_PRINTING_THREADS, LaunchThreads, launch_threads
from inspector.analysis.threads.places import extents
from inspector.model.architecture import WARP_SIZE
from inspector.model.assumptions import sizes_text
from inspector.model.device_findings import Race
from inspector.model.program import Inspection, Target
from inspector.render.blocks import Block, Code, Group, Text
from inspector.render.coverage import gap_text
from inspector.render.findings import describe
from inspector.render.views.launch.geometry import threads_equation
from inspector.render.views.launch.grid_picture import grid_picture, touches_text
from inspector.render.views.launch.iterations import iter_iterations
from inspector.render.views.names import short_names
from inspector.render.views.race_picture import race_picture
from inspector.render.views.targets import for_each_target
from inspector.render.words import (
    assumptions_line,
    count,
    index_text,
    join,
    line_text,
    sentence,
    sentences,
    thread_text,
)

MOST_KERNELS = 24
_MOST_SPLITS = 6
_MOST_PRINTED_LINES = 256
_MACHINE_CODE: dict[str | None, str] = {
    "branch": "The machine code really branches there.",
    "predicated": "The machine code is predicated there, and does not branch.",
}


def threads_view(inspection: Inspection) -> list[Block]:
    return for_each_target(inspection, "Threads", lambda target: _iter_target(inspection, target))


def _iter_target(inspection: Inspection, target: Target) -> Iterator[Block]:
    if target.ptx is None:
        yield Text("Not simulated: there is no PTX for this architecture.", "muted")
    elif len(target.kernels) > MOST_KERNELS:
        yield Text(f"Choose at most {MOST_KERNELS} of the {len(target.kernels):,} kernels with `-k`.", "muted")
    else:
        names = short_names(inspection.kernels)
        for symbol, launches in groupby(
            launch_threads(Session.of(inspection), target), lambda each: each.kernel.symbol
        ):
            parts = [(each.launch, tuple(_iter_launch(each, inspection, names[symbol]))) for each in launches]
            groups = tuple(Group(_launch_title(launch, inspection.name), blocks) for launch, blocks in parts)
            yield Group(f"`{names[symbol]}`", groups if len(parts) > 1 else parts[0][1], symbol=symbol)


def _launch_title(launch: ConcreteLaunch, main_file: str) -> str:
    called = f", called from {line_text(launch.calls[-1], main_file)}" if launch.calls else ""
    return f"The launch on {line_text(launch.at, main_file)}{called}" if launch.at else "A launch"


def _iter_launch(threads: LaunchThreads, inspection: Inspection, name: str) -> Iterator[Block]:
    launch, main_file = threads.launch, inspection.name
    yield Text(" ".join([_size(threads), *_iter_bounds_checks(threads, main_file)]), at=launch.at)
    if launch.assumed:
        yield Text(assumptions_line(launch.assumed), "muted")
    yield grid_picture(threads, name)
    if chosen := _chosen(threads):
        yield Text(chosen)
    yield from _iter_splits(threads, main_file)
    for loop in threads.loops:
        yield from iter_iterations(loop, launch.threads, main_file)
    races = (each for each in inspection.findings if isinstance(each, Race) and threads.kernel.symbol in each.symbols)
    for race in (race for race in races if race.launch_at == launch.at):
        yield from (Text(describe(race).headline, "warning", race.at), race_picture(race))
    yield from _iter_printed(threads)


def _size(threads: LaunchThreads) -> str:
    launch = threads.launch
    shape = sizes_text(extents(launch))
    layout = "" if shape == f"{threads.total:,}" else f", laid out as {shape}"
    return f"{threads_equation(launch.grid, launch.block)}{layout}."


def _iter_bounds_checks(threads: LaunchThreads, main_file: str) -> Iterator[str]:
    before = threads.total
    for at, passing in threads.passing:
        check = f"the bounds check on {line_text(at, main_file)}" if at else "a bounds check"
        if idle := before - passing:
            yield f"{count(passing, 'thread passes', 'threads pass')} {check}, and {count(idle, 'is', 'are')} idle."
        else:
            yield f"{'All threads' if before == threads.total else 'All of those'} pass {check}."
        before = passing
    # A grid-stride loop may cover the elements that the grid does not.
    if threads.has_loops or threads.launch.grid_origin == "picked":
        return
    for axis, extent, span in zip("xyz", extents(threads.launch), threads.guards.spans or (), strict=False):
        if span.last is not None and span.last >= extent:
            missing = count(span.last + 1 - extent, "more index", "more indices")
            yield f"The grid is too small along {axis} to cover the check's range: {missing} would pass."


def _chosen(threads: LaunchThreads) -> str:
    launch, thread = threads.launch, threads.chosen
    axes = zip("xyz", thread.block, launch.block, thread.thread_index(launch), strict=True)
    sums = [
        f"{axis} = {block:,} \N{MULTIPLICATION SIGN} {size:,} + {index:,} = {block * size + index:,}"
        for axis, block, size, index in axes
        if axis in threads.indexed_axes
    ]
    who, touches = thread_text(thread.indices(launch)), touches_text(threads.touches.get(thread.number, []))
    subject = "it" if sums else who
    does = f"among its accesses, {subject} {touches}" if threads.touches_more else f"{subject} {touches}"
    return sentences(sentence(f"{who} has global index {join(sums)}") if sums else "", touches and sentence(does))


def _iter_splits(threads: LaunchThreads, main_file: str) -> Iterator[Text]:
    simulated, splits = threads.simulated_warps, threads.splits
    for split in splits[:_MOST_SPLITS]:
        yield Text(_split(split, threads, main_file))
    basis = []
    if len(splits) > _MOST_SPLITS:
        basis.append(f"Warps diverge at {count(len(splits) - _MOST_SPLITS, 'more branch', 'more branches')}.")
    remark = "; the counts are extrapolated" * threads.is_extrapolated if splits else ", with no divergence"
    basis.append(f"Simulated: {simulated:,} of {count(threads.warps, 'warp')}{remark}.")
    if gap := threads.coverage.first_gap("budget", "fault", "unsupported", "loop"):
        basis.append(sentence(gap_text(gap, main_file)))
    yield Text(" ".join(basis), "muted")


def _split(split: Split, threads: LaunchThreads, main_file: str) -> str:
    where = f"on {line_text(split.at, main_file)}" if split.at else "at a branch"
    if split.ways is None:
        return f"Whether warps diverge {where} depends on run-time data."
    block = index_text(split.thread.indices(threads.launch).block)
    if split.warps == threads.warps > 1:
        warps = f"All {threads.warps:,} warps diverge"
    else:
        warps = f"{split.warps:,} of {count(threads.warps, 'warp')} diverge{'s' * (split.warps == 1)}"
    lanes = f"{split.ways[0]} of {sum(split.ways)} threads take{'s' if split.ways[0] == 1 else ''} one path"
    return sentences(
        f"{warps} {where}.",
        f"In warp {split.thread.number // WARP_SIZE} of block {block}, {lanes}, and {split.ways[1]} the other.",
        _MACHINE_CODE.get(split.machine_code, ""),
    )


def _iter_printed(threads: LaunchThreads) -> Iterator[Block]:
    if not threads.prints:
        return
    if threads.printed is None:
        why = "it depends on run-time data, on the order of threads, or on a bug"
        if threads.total > MOST_PRINTING_THREADS:
            why = f"the launch has more than {MOST_PRINTING_THREADS} threads"
        yield Text(f"The `printf` output is not shown, because {why}.", "muted")
        return
    rows = [
        (thread_text(each.thread.indices(threads.launch)), line)
        for each in threads.printed
        for line in each.text.splitlines()
    ]
    width = max((len(who) for who, _ in rows), default=0)
    lines = [f"{who:<{width}} | {line}" for who, line in rows[:_MOST_PRINTED_LINES]]
    if len(rows) > len(lines):
        lines.append(f"… and {count(len(rows) - len(lines), 'more line')}")
    yield Text("The `printf` output of each thread follows. On a GPU, the order of threads is unspecified.")
    yield Code("\n".join(lines))
