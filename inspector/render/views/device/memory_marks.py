"""Accesses on a page: a mark beside each line, the worst of each kernel, and a section.

A page has all kernels at once, so it follows fewer warps than `--view memory`, within an allowance of steps.
"""

from collections.abc import Iterator
from itertools import groupby

from inspector.analysis.accesses.finder import Access, AccessFinder, LaunchAccesses
from inspector.analysis.accesses.sampling import QUICK
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Figure, Group, Mark, Text, Tone
from inspector.render.views.device.lanes import request_picture
from inspector.render.views.device.memory import LEGEND, iter_launch
from inspector.render.views.device.memory_words import access_sentences, cost_clause, subject, units
from inspector.render.views.names import short_names
from inspector.render.words import assumptions_line

# Compiling takes longer for more code, and following threads may take a tenth of that.
_STEPS_FOR_FILE = 5000
_STEPS_FOR_INSTRUCTION = 3
_MOST_PICTURES = 2  # of one line

_Found = dict[str, list[LaunchAccesses]]  # by symbol
_latest: list[tuple[Target, _Found]] = []  # a page asks three times, and a Target is too large to hash


def _found(inspection: Inspection, target: Target) -> _Found:
    kept = [(known, found) for known, found in _latest if any(known is own for own in inspection.targets)]
    found = next((found for known, found in kept if known is target), None)
    if found is None:
        found = dict(_iter_followed(inspection, target))
        _latest[:] = [*kept, (target, found)]
    return found


def _iter_followed(inspection: Inspection, target: Target) -> Iterator[tuple[str, list[LaunchAccesses]]]:
    finder = AccessFinder(inspection, target)
    routines = target.sass or (target.ptx.functions if target.ptx else ())
    allowance = _STEPS_FOR_FILE + _STEPS_FOR_INSTRUCTION * sum(len(routine.body) for routine in routines)
    for kernel in sorted(target.kernels, key=lambda kernel: kernel.code_bytes or 0):
        if allowance > 0 and (launches := finder.of(kernel, QUICK)):
            allowance -= sum(followed.steps for followed in launches)
            yield kernel.symbol, launches


def _tone(access: Access) -> Tone:
    return "warning" if access.excess >= 2 else "muted"


def _ratio(access: Access) -> str:
    return f"{access.excess:.2g}\N{MULTIPLICATION SIGN}"


def access_marks(inspection: Inspection) -> Iterator[Mark]:
    """A library's line is marked only where it is costly, since a mark puts the line on the page."""
    files = {file.name for file in inspection.files}
    for target in inspection.targets:
        for symbol, launches in _found(inspection, target).items():
            kernel_file = next((k.at.file for k in target.kernels if k.symbol == symbol and k.at), None)
            for at, accesses in groupby(launches[0].accesses, key=lambda access: access.site.at):
                if at and at.file in files:
                    mark = _mark(at, list(accesses), symbol, target)
                    yield from [mark] if at.file in (inspection.name, kernel_file) or mark.tone == "warning" else []


def _mark(at: Location, accesses: list[Access], symbol: str, target: Target) -> Mark:
    ranked = sorted(accesses, key=lambda access: -(access.excess or 1.001))  # an unknown outranks the least
    worst = ranked[0]
    text = "cost ?" if not worst.cost else f"{_ratio(worst)} cost"
    blocks: list[Block] = []
    distinct = {tuple(access_sentences(access)): access for access in ranked}  # `a[i] += 1` loads and stores alike
    for rank, (said, access) in enumerate(distinct.items()):
        if sentences := said[0 if rank else 1 :]:
            blocks.append(Text(" ".join(sentences)))
        if access.cost and rank < (_MOST_PICTURES if access.excess > 1 else 1):
            blocks.append(request_picture(access.request))
    if assumed := assumptions_line(sentence for access in accesses for sentence in access.assumed):
        blocks.append(Text(assumed, "muted"))
    title = f"{subject(worst)}: {cost_clause(worst)}.".replace("`", "")
    return Mark(at, text, title, _tone(worst), tuple(blocks), symbol, target.arch)


def worst_access_figures(inspection: Inspection, target: Target) -> dict[str, Figure]:
    found = _found(inspection, target)
    figures = {k.symbol: Figure("not followed", -1, "muted") for k in target.kernels if found and k.symbol not in found}
    for symbol, launches in found.items():
        if accesses := launches[0].accesses:
            worst = max(accesses, key=lambda access: access.excess or 1.001)
            if not worst.cost:
                figures[symbol] = Figure("unknown", 0, "muted", worst.site.at)
            elif worst.excess == 1:
                figures[symbol] = Figure("no waste", 1)
            else:
                text = f"{units(worst.site, worst.cost.actual)}, {_ratio(worst)}"
                figures[symbol] = Figure(text, worst.excess, "warning" if worst.excess >= 2 else "plain", worst.site.at)
    return figures


def memory_section(inspection: Inspection) -> list[Block]:
    names = short_names(inspection.kernels)
    left_out = Text("A page follows only so many kernels. `show --view memory` follows this one too.", "muted")
    groups: list[Block] = []
    for target in inspection.targets:
        found = _found(inspection, target)
        for kernel in target.kernels if found else ():
            launches = found.get(kernel.symbol, [])
            blocks = [block for followed in launches for block in iter_launch(followed, inspection.name, draws=False)]
            groups.append(
                Group(f"`{names[kernel.symbol]}`", tuple(blocks or [left_out]), target.arch, symbol=kernel.symbol)
            )
    return [*groups, Text(LEGEND, "muted")] if groups else []
