"""How many blocks of each kernel a multiprocessor holds, and what stops it from holding more."""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from inspector.analysis.device.occupancy import BLOCK_SIZES, MAX_THREADS, WARP, Occupancy, limits_of, occupancy_of
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Invocation, Location
from inspector.render.blocks import Block, Cell, Chart, Figure, Group, Segment, Table, Text
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target
from inspector.render.words import count, join

_MOST_CHARTS = 24  # kernels; with more, one table compares them all
_MOST_CHARTS_ON_PAGE = 150  # which shows one at a time
_USUAL_BLOCK = 256

_Configuration = tuple[int, int | None]  # threads in a block, and bytes of dynamic shared memory


class _Use(NamedTuple):
    invocation: Invocation
    at: Location | None

    @property
    def assumed(self) -> list[str]:
        sizes = (*self.invocation.block, self.invocation.shared)
        return list(dict.fromkeys(premise.sentence for size in sizes for premise in size.assumed))


def occupancy_view(inspection: Inspection, *, on_page: bool = False) -> list[Block]:
    """A page has each kernel's table folded behind its chart."""
    launches, names = _uses(inspection), short_names(inspection.kernels)
    return for_each_target(inspection, "Occupancy", lambda target: _target_blocks(target, launches, names, on_page))


def occupancy_figures(inspection: Inspection, target: Target) -> dict[str, Figure]:
    """At the block size of the kernel's first launch that has one, and else at an assumed size."""
    launches, figures = _uses(inspection), {}
    for kernel in target.kernels:
        if occupancy := occupancy_of(kernel, target.arch):
            threads, dynamic, use = _first_configuration(occupancy, launches[kernel.symbol])
            warps, share = _warps(occupancy, threads, occupancy.resident(threads, dynamic or 0).blocks)
            # A launch may add shared memory, unless it is known not to.
            bound = "≤ " if dynamic is None else ""
            text = f"{bound}{share} {'with' if use and not use.assumed else 'assuming'} {count(threads, 'thread')}"
            figures[kernel.symbol] = Figure(text, warps)
    return figures


def _uses(inspection: Inspection) -> dict[str, list[_Use]]:
    """Each kernel's launches. One that has none has the sizes that the user assumed."""
    uses = defaultdict(list)
    for launch in inspection.launches:
        for invocation in launch.invocations if launch.is_resolved else ():
            for symbol in () if invocation.is_refused else invocation.symbols:
                uses[symbol].append(_Use(invocation, launch.at))
    for kernel in inspection.kernels if inspection.assumptions.block else ():
        from inspector.analysis.launch.invocations import absent_invocation, with_assumptions  # it loads the C++ parser
        from inspector.analysis.launch.limits import runnable

        if (assumptions := runnable(inspection.assumptions)).block:
            absent = with_assumptions(absent_invocation(kernel.symbol), assumptions, None)
            uses.setdefault(kernel.symbol, [_Use(absent, None)])
    return uses


def _configurations(occupancy: Occupancy, uses: list[_Use]) -> dict[_Configuration, _Use]:
    own: dict[_Configuration, _Use] = {}
    for use in uses:
        geometry = use.invocation.geometry
        if geometry.threads and geometry.threads <= occupancy.max_threads:
            own.setdefault((geometry.threads, geometry.shared_bytes), use)
    return own


def _first_configuration(occupancy: Occupancy, uses: list[_Use]) -> tuple[int, int | None, _Use | None]:
    """With no launch to go by, a usual block, and the dynamic shared memory if all launches agree on it."""
    for (threads, dynamic), use in _configurations(occupancy, uses).items():
        return threads, dynamic, use
    amounts = {use.invocation.shared.integer for use in uses}
    return min(_USUAL_BLOCK, occupancy.max_threads), amounts.pop() if len(amounts) == 1 else None, None


def _target_blocks(
    target: Target, launches: dict[str, list[_Use]], names: dict[str, str], on_page: bool
) -> tuple[Block, ...]:
    limits = limits_of(target.arch)
    if limits is None:
        return (Text(f"No occupancy: the limits of {target.arch} are not known to cuinspect.", "muted"),)
    known = [(kernel, found) for kernel in target.kernels if (found := occupancy_of(kernel, target.arch))]
    if not known:
        return (Text("No occupancy: registers and shared memory are settled only when a cubin is made.", "muted"),)
    capacity = Text(
        f"One multiprocessor holds {limits.warps} warps, {limits.blocks} blocks, 65,536 registers and "
        f"{limits.shared_kb} KB of shared memory. More resident warps do not always make a kernel faster.",
        "muted",
    )
    if len(known) > (_MOST_CHARTS_ON_PAGE if on_page else _MOST_CHARTS):
        return (
            capacity,
            _overview(known, names, launches),
            Text("Choose kernels with `-k` to see every block size.", "muted"),
        )
    return capacity, *(
        Group(f"`{names[k.symbol]}`", _kernel_blocks(found, launches[k.symbol], on_page), symbol=k.symbol)
        for k, found in known
    )


def _overview(known: list[tuple[Kernel, Occupancy]], names: dict[str, str], launches: dict[str, list[_Use]]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for kernel, occupancy in known:
        threads, dynamic, use = _first_configuration(occupancy, launches[kernel.symbol])
        resident = occupancy.resident(threads, dynamic or 0)
        basis = "picked" if use is None else "assumed" if use.assumed else "its launch"
        name = f"`{names[kernel.symbol]}`"
        rows.append((name, occupancy.max_threads, threads, basis, dynamic, resident.blocks, join(resident.limited_by)))
    headers = ("Kernel", "Largest block", "With blocks of", "From", "Dynamic shared", "Resident blocks", "Limited by")
    return Table(headers, tuple(rows))


def _kernel_blocks(occupancy: Occupancy, launches: list[_Use], folded: bool) -> tuple[Block, ...]:
    own = _configurations(occupancy, launches)
    sentences = [Text(" ".join([_at_launch(occupancy, *each), *use.assumed]), at=use.at) for each, use in own.items()]
    threads, first_dynamic, _ = _first_configuration(occupancy, launches)
    picked = Text(f"{_at_launch(occupancy, threads, first_dynamic)} cuinspect picked this block size.")
    amounts = {dynamic or 0 for _, dynamic in own} or {first_dynamic or 0}
    dynamic = amounts.pop() if len(amounts) == 1 else 0
    basis = f"with {count(dynamic, 'byte') + ' of' if dynamic else 'no'} dynamic shared memory"
    marked = {threads + -threads % WARP for threads, _ in own}
    return (
        Text(_needs(occupancy)),
        *(sentences or [picked]),
        _chart(occupancy, dynamic, marked, basis),
        Group(f"For each block size, {basis}", (_table(occupancy, dynamic),), folded=folded),
    )


def _needs(occupancy: Occupancy) -> str:
    largest = occupancy.max_threads
    cause = "its registers" if largest == occupancy.register_threads else "its launch bounds"
    because = f", because of {cause}" if largest < MAX_THREADS else ""
    shared = f"{count(occupancy.shared_bytes, 'byte')} of" if occupancy.shared_bytes else "no"
    return (
        f"It uses {count(occupancy.registers, 'register')} a thread and {shared} static shared memory. "
        f"The largest block has {count(largest, 'thread')}{because}."
    )


def _warps(occupancy: Occupancy, threads: int, blocks: int) -> tuple[int, str]:
    warps = blocks * -(-threads // WARP)
    return warps, f"{warps / occupancy.limits.warps:.0%}"


def _at_launch(occupancy: Occupancy, threads: int, dynamic: int | None) -> str:
    resident = occupancy.resident(threads, dynamic or 0)
    warps, share = _warps(occupancy, threads, resident.blocks)
    shared = f" and {count(dynamic, 'byte')} of dynamic shared memory" if dynamic else ""
    holds = "holds at most" if dynamic is None else "holds"
    return (
        f"With {count(threads, 'thread')}{shared}, a multiprocessor {holds} "
        f"{count(resident.blocks, 'block')}: {warps} of {occupancy.limits.warps} warps ({share}), "
        f"limited by {join(resident.limited_by)}."
    )


def _chart(occupancy: Occupancy, dynamic: int, marked: set[int], basis: str) -> Chart:
    columns, details = [], []
    for threads in BLOCK_SIZES:
        fits = threads < occupancy.max_threads + WARP
        blocks = occupancy.resident(threads, dynamic).blocks if fits else 0
        columns.append(Segment(str(threads), blocks, "host" if threads in marked else "device"))
        details.append(_at_launch(occupancy, threads, dynamic) if fits else f"A block of {threads} cannot be launched.")
    caption = f"Resident blocks by threads in a block, {basis}" + ("; ▲ marks this file's launches" if marked else "")
    return Chart(tuple(columns), caption=caption, details=tuple(details))


def _table(occupancy: Occupancy, dynamic: int) -> Table:
    """Neighbouring sizes with the same answer share a row."""
    rows: list[tuple[Cell, ...]] = []
    sizes = [threads for threads in BLOCK_SIZES if threads <= occupancy.max_threads] or [occupancy.max_threads]
    for resident, run in groupby(sizes, key=lambda threads: occupancy.resident(threads, dynamic)):
        first, *rest = run
        ends = [first, *rest[-1:]]
        shares = (_warps(occupancy, threads, resident.blocks)[1] for threads in ends)
        rows.append((" to ".join(map(str, ends)), resident.blocks, " to ".join(shares), join(resident.limited_by)))
    return Table(("Threads in a block", "Resident blocks", "Of all warps", "Limited by"), tuple(rows))
