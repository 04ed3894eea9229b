"""Memory accesses in a report: a mark beside each source line, each kernel's worst access, and the Memory section."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.accesses.records import Access, LaunchAccesses
from inspector.analysis.session import Session
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Figure, Group, Mark, Text
from inspector.render.views.device.lanes import request_picture
from inspector.render.views.device.memory import LEGEND, NOT_SIMULATED, iter_launch
from inspector.render.views.device.memory_words import access_assumptions, access_sentences, cost_sentence, pattern_name
from inspector.render.views.names import short_names
from inspector.render.words import assumptions_line

_MAX_PICTURES_PER_LINE = 2
_WARNING_EXCESS = 2


def _simulated(inspection: Inspection, target: Target) -> dict[str, list[LaunchAccesses]]:
    session = Session.of(inspection)
    return {kernel.symbol: found for kernel in target.kernels if (found := kernel_accesses(session, target, kernel))}


def _severity(access: Access) -> tuple[int, float, bool]:
    """A sort key. An unknown cost ranks above an ideal one and below any known excess."""
    return (access.total_excess if access.excess > 1 else 0, access.excess, False) if access.cost else (0, 1, True)


def _label(access: Access) -> str:
    pattern = pattern_name(access) or "cost unknown"
    if access.site.space == "global" and access.excess > 1:
        return f"{pattern}, {access.excess:.2g}\N{MULTIPLICATION SIGN}"
    return pattern


def access_marks(inspection: Inspection) -> Iterator[Mark]:
    """A library's line is marked only if it is costly, because a mark makes the report include the line."""
    files = {file.name for file in inspection.files}
    for target in inspection.targets:
        kernel_files = {kernel.symbol: kernel.at.file for kernel in target.kernels if kernel.at}
        for symbol, launches in _simulated(inspection, target).items():
            for at, accesses in groupby(launches[0].accesses, key=lambda access: access.site.at):
                if at is None or at.file not in files:
                    continue
                mark = _mark(at, list(accesses), launches[0], target)
                if at.file in (inspection.name, kernel_files.get(symbol)) or mark.tone == "warning":
                    yield mark


def _mark(at: Location, accesses: list[Access], simulated: LaunchAccesses, target: Target) -> Mark:
    ranked = sorted(accesses, key=_severity, reverse=True)
    worst = ranked[0]
    blocks: list[Block] = []
    # The load and the store of `a[i] += 1` have the same explanation, which is shown once.
    distinct = {tuple(access_sentences(access)): access for access in ranked}
    for rank, (sentences, access) in enumerate(distinct.items()):
        details = sentences[1:] if rank == 0 else sentences  # the first sentence of all is the mark's title
        if details:
            blocks.append(Text(" ".join(details)))
        if access.cost and (rank == 0 or (rank < _MAX_PICTURES_PER_LINE and access.excess > 1)):
            blocks.append(request_picture(access))
    if assumed := assumptions_line(access_assumptions(simulated, accesses)):
        blocks.append(Text(assumed, "muted"))
    title = cost_sentence(worst)
    is_warning = worst.excess >= _WARNING_EXCESS
    return Mark(
        at,
        _label(worst),
        title,
        "warning" if is_warning else "muted",
        tuple(blocks),
        simulated.launch.symbol,
        target.arch,
    )


def worst_access_figures(inspection: Inspection, target: Target) -> dict[str, Figure]:
    simulated = _simulated(inspection, target)
    if not simulated:
        return {}
    figures = {}
    for kernel in target.kernels:
        if kernel.symbol not in simulated:
            figures[kernel.symbol] = Figure("not simulated", -1, "muted")
        elif figure := _worst_access_figure(simulated[kernel.symbol]):
            figures[kernel.symbol] = figure
    return figures


def _worst_access_figure(launches: Sequence[LaunchAccesses]) -> Figure | None:
    accesses = [access for launch in launches for access in launch.accesses]
    worst = max(accesses, key=_severity, default=None)
    if any(launch.is_partial for launch in launches) and not (worst and worst.excess > 1):
        return Figure("partly simulated", 0, "muted")
    if worst is None:
        return None
    if not worst.cost:
        return Figure("unknown", 0, "muted", worst.site.at)
    if worst.excess == 1:
        sample = "" if all(launch.coverage.is_whole or launch.profile.is_exact for launch in launches) else " (sampled)"
        return Figure(", ".join(sorted({_label(access) for access in accesses})) + sample, 1)
    is_warning = worst.excess >= _WARNING_EXCESS
    return Figure(_label(worst), worst.excess, "warning" if is_warning else "plain", worst.site.at)


def memory_section(inspection: Inspection) -> list[Block]:
    names = short_names(inspection.kernels)
    groups: list[Block] = []
    for target in inspection.targets:
        simulated = _simulated(inspection, target)
        if not simulated:
            continue
        for kernel in target.kernels:
            blocks: list[Block] = []
            for launch in simulated.get(kernel.symbol, []):
                blocks += iter_launch(launch, inspection.name, with_pictures=False)
            title = f"`{names[kernel.symbol]}`"
            groups.append(Group(title, tuple(blocks or [NOT_SIMULATED]), target.arch, symbol=kernel.symbol))
    return [*groups, Text(LEGEND, "muted")] if groups else []
