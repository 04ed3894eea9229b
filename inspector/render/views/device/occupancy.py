"""Each kernel's theoretical occupancy, its limiter, and what would make room for one more block per SM."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import ceil
from typing import NamedTuple

from inspector.analysis.device.occupancy import (
    BLOCK_SIZES,
    MAX_THREADS,
    WARP,
    Occupancy,
    Residency,
    limits_of,
    occupancy_of,
)
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Invocation, Location
from inspector.render.blocks import Block, Cell, Chart, Figure, Group, Segment, Table, Text
from inspector.render.views.device.resources import UNKNOWN_UNTIL_LINKED
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target
from inspector.render.words import assumptions_line, count, join

# With more kernels than this, one table replaces the charts. A page allows more, because it shows one at a time.
_MAX_CHARTS = 24
_MAX_CHARTS_ON_PAGE = 150
_DEFAULT_BLOCK = 256
_LIMITER_NAMES = {"warps": "warps per SM", "blocks": "blocks per SM"}
_OVERVIEW_HEADERS = (
    "Kernel",
    "Max block size",
    "Block size",
    "From",
    "Dynamic shared",
    "Blocks per SM",
    "Occupancy",
    "Limited by",
)

_Configuration = tuple[int, int | None]  # threads per block, and bytes of dynamic shared memory if known


class _Launch(NamedTuple):
    invocation: Invocation
    at: Location | None

    @property
    def assumed(self) -> list[str]:
        sizes = (*self.invocation.block, self.invocation.shared)
        return list(dict.fromkeys(premise.sentence for size in sizes for premise in size.premises))


def occupancy_view(inspection: Inspection, *, on_page: bool = False) -> list[Block]:
    """On a page, each kernel's table of block sizes starts collapsed."""
    launches, names = _launches_by_symbol(inspection), short_names(inspection.kernels)
    return for_each_target(inspection, "Occupancy", lambda target: _target_blocks(target, launches, names, on_page))


def occupancy_figures(inspection: Inspection, target: Target) -> dict[str, Figure]:
    """Occupancy at the first block size that the kernel is launched with, or at an assumed size."""
    launches, figures = _launches_by_symbol(inspection), {}
    for kernel in target.kernels:
        if occupancy := occupancy_of(kernel, target.arch):
            threads, dynamic, use = _first_configuration(occupancy, launches[kernel.symbol])
            resident = occupancy.resident(threads, dynamic or 0)
            warps, share = _warps(occupancy, threads, resident.blocks)
            # Unknown dynamic shared memory can only lower the occupancy.
            bound = "≤ " if dynamic is None else ""
            text = f"{bound}{share} {'with' if use and not use.assumed else 'assuming'} {count(threads, 'thread')}"
            if warps < occupancy.limits.warps:
                text += f", limited by {_limiters(resident)}"
            figures[kernel.symbol] = Figure(text, warps)
    return figures


def _launches_by_symbol(inspection: Inspection) -> dict[str, list[_Launch]]:
    """Each kernel's valid launches. A kernel with none gets the block size from `--block`, if that was given."""
    uses: defaultdict[str, list[_Launch]] = defaultdict(list)
    for launch in inspection.launches:
        if not launch.is_resolved:
            continue
        for invocation in launch.invocations:
            if not invocation.is_refused:
                for symbol in invocation.symbols:
                    uses[symbol].append(_Launch(invocation, launch.at))
    if inspection.assumptions.block:
        for symbol, launch_from_options in _assumed_launches(inspection).items():
            uses.setdefault(symbol, [launch_from_options])
    return uses


def _assumed_launches(inspection: Inspection) -> dict[str, _Launch]:
    # Imported here because they load the C++ parser, which is slow.
    from inspector.analysis.launch.invocations import absent_invocation, with_assumptions
    from inspector.analysis.launch.limits import runnable

    assumptions = runnable(inspection.assumptions)
    if not assumptions.block:
        return {}
    return {
        kernel.symbol: _Launch(with_assumptions(absent_invocation(kernel.symbol), assumptions, None), None)
        for kernel in inspection.kernels
    }


def _configurations(occupancy: Occupancy, uses: list[_Launch]) -> dict[_Configuration, _Launch]:
    own: dict[_Configuration, _Launch] = {}
    for use in uses:
        geometry = use.invocation.geometry
        if geometry.threads and geometry.threads <= occupancy.max_threads:
            own.setdefault((geometry.threads, geometry.shared_bytes), use)
    return own


def _first_configuration(occupancy: Occupancy, uses: list[_Launch]) -> tuple[int, int | None, _Launch | None]:
    """If no launch has a known block size: the default, with the dynamic shared memory that all launches agree on."""
    for (threads, dynamic), use in _configurations(occupancy, uses).items():
        return threads, dynamic, use
    amounts = {use.invocation.shared.value for use in uses}
    return min(_DEFAULT_BLOCK, occupancy.max_threads), amounts.pop() if len(amounts) == 1 else None, None


def _target_blocks(
    target: Target, launches: dict[str, list[_Launch]], names: dict[str, str], on_page: bool
) -> tuple[Block, ...]:
    limits = limits_of(target.arch)
    if limits is None:
        return (Text(f"No occupancy: cuinspect does not know the limits of {target.arch}.", "muted"),)
    known = [(kernel, found) for kernel in target.kernels if (found := occupancy_of(kernel, target.arch))]
    if not target.has_cubin:
        return (Text("No occupancy: register use is unknown until the PTX is compiled to a cubin.", "muted"),)
    unlinked = (
        [Text(UNKNOWN_UNTIL_LINKED, "muted")] if target.is_relocatable and len(known) < len(target.kernels) else []
    )
    if not known:
        return tuple(unlinked) or (Text("No occupancy: the kernels' register use is unknown.", "muted"),)
    capacity = Text(
        f"Limits per SM: {limits.warps} warps, {limits.blocks} blocks, 65,536 registers and "
        f"{limits.shared_kb} KB of shared memory. Higher occupancy does not always make a kernel faster.",
        "muted",
    )
    if len(known) > (_MAX_CHARTS_ON_PAGE if on_page else _MAX_CHARTS):
        return (
            capacity,
            *unlinked,
            _overview(known, names, launches),
            Text("Select kernels with `-k` to see every block size.", "muted"),
        )
    return (
        capacity,
        *unlinked,
        *(
            Group(f"`{names[k.symbol]}`", _kernel_blocks(found, launches[k.symbol], on_page), symbol=k.symbol)
            for k, found in known
        ),
    )


def _overview(
    known: list[tuple[Kernel, Occupancy]], names: dict[str, str], launches: dict[str, list[_Launch]]
) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for kernel, occupancy in known:
        threads, dynamic, use = _first_configuration(occupancy, launches[kernel.symbol])
        resident = occupancy.resident(threads, dynamic or 0)
        basis = "launch" if use and not use.assumed else "assumed"
        _, share = _warps(occupancy, threads, resident.blocks)
        name = f"`{names[kernel.symbol]}`"
        rows.append((name, occupancy.max_threads, threads, basis, dynamic, resident.blocks, share, _limiters(resident)))
    return Table(_OVERVIEW_HEADERS, tuple(rows))


def _kernel_blocks(occupancy: Occupancy, launches: list[_Launch], folded: bool) -> tuple[Block, ...]:
    configurations = _configurations(occupancy, launches)
    summaries = [
        Text(" ".join([*_iter_summary(occupancy, *configuration), assumptions_line(use.assumed)]).rstrip(), at=use.at)
        for configuration, use in configurations.items()
    ]
    amounts = {dynamic or 0 for _, dynamic in configurations}
    if not configurations:
        threads, agreed_dynamic, _ = _first_configuration(occupancy, launches)
        summary = " ".join(_iter_summary(occupancy, threads, agreed_dynamic))
        summaries = [Text(f"{summary} Assumed: block = {threads}.")]
        amounts = {agreed_dynamic or 0}
    dynamic = amounts.pop() if len(amounts) == 1 else 0
    basis = f"with {_shared_amount(dynamic, 'dynamic')}"
    launched_sizes = {ceil(threads / WARP) * WARP for threads, _ in configurations}
    return (
        *summaries,
        Text(_resources_sentence(occupancy)),
        _chart(occupancy, dynamic, launched_sizes, basis),
        Group(f"Occupancy by block size, {basis}", (_table(occupancy, dynamic),), folded=folded),
    )


def _shared_amount(size: int, kind: str) -> str:
    return f"{count(size, 'byte')} of {kind} shared memory" if size else f"no {kind} shared memory"


def _resources_sentence(occupancy: Occupancy) -> str:
    largest = occupancy.max_threads
    cause = "its register use" if largest == occupancy.register_threads else "its launch bounds"
    because = f", because of {cause}" if largest < MAX_THREADS else ""
    return (
        f"The kernel uses {count(occupancy.registers, 'register')} per thread and "
        f"{_shared_amount(occupancy.shared_bytes, 'static')}. "
        f"Its maximum block size is {count(largest, 'thread')}{because}."
    )


def _warps(occupancy: Occupancy, threads: int, blocks: int) -> tuple[int, str]:
    """The resident warps per SM, and their share of the maximum as a percentage."""
    warps = blocks * ceil(threads / WARP)
    return warps, f"{round(100 * warps / occupancy.limits.warps, 1):g}%"


def _limiters(resident: Residency) -> str:
    return join(_LIMITER_NAMES.get(name, name) for name in resident.limited_by)


def _iter_summary(occupancy: Occupancy, threads: int, dynamic: int | None) -> Iterator[str]:
    yield _occupancy_sentence(occupancy, threads, dynamic)
    if reduction := occupancy.reduction_for_next_block(threads, dynamic or 0):
        changes = []
        if reduction.registers:
            target = occupancy.registers - reduction.registers
            changes.append(f"{count(reduction.registers, 'fewer register')} per thread (at most {target})")
        if reduction.shared_bytes:
            target = occupancy.shared_bytes + (dynamic or 0) - reduction.shared_bytes
            changes.append(f"{count(reduction.shared_bytes, 'byte')} less shared memory per block (at most {target:,})")
        yield f"One more block would fit with {join(changes)}."


def _occupancy_sentence(occupancy: Occupancy, threads: int, dynamic: int | None) -> str:
    resident = occupancy.resident(threads, dynamic or 0)
    warps, share = _warps(occupancy, threads, resident.blocks)
    shared = f" and {_shared_amount(dynamic, 'dynamic')}" if dynamic else ""
    bound = "at most " if dynamic is None else ""
    return (
        f"Theoretical occupancy is {bound}{share} with {count(threads, 'thread')} per block{shared}: "
        f"{count(resident.blocks, 'resident block')} per SM ({warps} of {occupancy.limits.warps} warps), "
        f"limited by {_limiters(resident)}."
    )


def _chart(occupancy: Occupancy, dynamic: int, launched_sizes: set[int], basis: str) -> Chart:
    columns, details = [], []
    for threads in BLOCK_SIZES:
        if threads < occupancy.max_threads + WARP:
            blocks = occupancy.resident(threads, dynamic).blocks
            details.append(_occupancy_sentence(occupancy, threads, dynamic))
        else:
            blocks = 0
            details.append(f"A block of {threads} threads cannot be launched.")
        columns.append(Segment(str(threads), blocks, "host" if threads in launched_sizes else "device"))
    caption = f"Resident blocks per SM by block size, {basis}"
    if launched_sizes:
        caption += "; ▲ marks this file's launches"
    return Chart(tuple(columns), caption=caption, details=tuple(details))


def _table(occupancy: Occupancy, dynamic: int) -> Table:
    """Consecutive block sizes with the same resident blocks and limiters share a row."""
    rows: list[tuple[Cell, ...]] = []
    sizes = [threads for threads in BLOCK_SIZES if threads <= occupancy.max_threads] or [occupancy.max_threads]
    for resident, run in groupby(sizes, key=lambda threads: occupancy.resident(threads, dynamic)):
        first, *rest = run
        ends = [first, *rest[-1:]]
        shares = (_warps(occupancy, threads, resident.blocks)[1] for threads in ends)
        rows.append((" to ".join(map(str, ends)), resident.blocks, " to ".join(shares), _limiters(resident)))
    return Table(("Threads per block", "Resident blocks per SM", "Theoretical occupancy", "Limited by"), tuple(rows))
