"""Memory accesses in a report: a mark beside each source line, each kernel's worst access, and the Memory section.

A report covers every kernel, so it simulates fewer warps than `--view memory` and has a step budget.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.analysis.accesses.finder import Access, AccessFinder, LaunchAccesses
from inspector.analysis.accesses.sampling import QUICK
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Figure, Group, Mark, Text
from inspector.render.views.device.lanes import request_picture
from inspector.render.views.device.memory import LEGEND, iter_launch
from inspector.render.views.device.memory_words import access_sentences, cost_sentence, pattern_name
from inspector.render.views.names import short_names
from inspector.render.words import assumptions_line

# The budget grows with the code, which keeps simulation at about a tenth of the compile time.
_STEPS_PER_FILE = 5000
_STEPS_PER_INSTRUCTION = 3
_MAX_PICTURES_PER_LINE = 2
_WARNING_EXCESS = 2

_LaunchesBySymbol = dict[str, list[LaunchAccesses]]
# Results for the latest Inspection. A report needs them three times, and a Target is too large to hash.
_cache: list[tuple[Target, _LaunchesBySymbol]] = []


def _simulated(inspection: Inspection, target: Target) -> _LaunchesBySymbol:
    _cache[:] = [entry for entry in _cache if any(entry[0] is own for own in inspection.targets)]
    for cached_target, launches in _cache:
        if cached_target is target:
            return launches
    launches = _simulate_within_budget(inspection, target)
    _cache.append((target, launches))
    return launches


def _simulate_within_budget(inspection: Inspection, target: Target) -> _LaunchesBySymbol:
    """Small kernels go first, so that one huge kernel cannot use up the budget of the others."""
    finder = AccessFinder(inspection, target)
    routines = target.sass or (target.ptx.functions if target.ptx else ())
    budget = _STEPS_PER_FILE + _STEPS_PER_INSTRUCTION * sum(len(routine.body) for routine in routines)
    results = {}
    for kernel in sorted(target.kernels, key=lambda kernel: kernel.code_bytes or 0):
        if budget > 0 and (launches := finder.of(kernel, QUICK)):
            budget -= sum(launch.steps for launch in launches)
            results[kernel.symbol] = launches
    return results


def _severity(access: Access) -> tuple[float, bool]:
    """A sort key. An unknown cost ranks above an ideal one and below any known excess."""
    return (access.excess, False) if access.cost else (1, True)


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
                mark = _mark(at, list(accesses), symbol, target)
                if at.file in (inspection.name, kernel_files.get(symbol)) or mark.tone == "warning":
                    yield mark


def _mark(at: Location, accesses: list[Access], symbol: str, target: Target) -> Mark:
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
            blocks.append(request_picture(access.request))
    if assumed := assumptions_line(sentence for access in accesses for sentence in access.assumed):
        blocks.append(Text(assumed, "muted"))
    title = cost_sentence(worst).replace("`", "")
    is_warning = worst.excess >= _WARNING_EXCESS
    return Mark(at, _label(worst), title, "warning" if is_warning else "muted", tuple(blocks), symbol, target.arch)


def worst_access_figures(inspection: Inspection, target: Target) -> dict[str, Figure]:
    simulated = _simulated(inspection, target)
    if not simulated:
        return {}
    figures = {}
    for kernel in target.kernels:
        if kernel.symbol not in simulated:
            figures[kernel.symbol] = Figure("not simulated", -1, "muted")
        elif accesses := simulated[kernel.symbol][0].accesses:
            figures[kernel.symbol] = _worst_access_figure(accesses)
    return figures


def _worst_access_figure(accesses: Sequence[Access]) -> Figure:
    worst = max(accesses, key=_severity)
    if not worst.cost:
        return Figure("unknown", 0, "muted", worst.site.at)
    if worst.excess == 1:
        return Figure(", ".join(sorted({_label(access) for access in accesses})), 1)
    is_warning = worst.excess >= _WARNING_EXCESS
    return Figure(_label(worst), worst.excess, "warning" if is_warning else "plain", worst.site.at)


def memory_section(inspection: Inspection) -> list[Block]:
    names = short_names(inspection.kernels)
    skipped = Text("Not simulated: the report's step budget ran out. `show --view memory` has no such limit.", "muted")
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
            groups.append(Group(title, tuple(blocks or [skipped]), target.arch, symbol=kernel.symbol))
    return [*groups, Text(LEGEND, "muted")] if groups else []
