"""What each access to global and shared memory costs, and why."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.accesses.records import Access, LaunchAccesses
from inspector.analysis.session import Session
from inspector.model.assumptions import sizes_text
from inspector.model.program import Inspection, Target
from inspector.render.blocks import Block, Cell, Group, Picture, Table, Text
from inspector.render.coverage import coverage_sentence
from inspector.render.views.device.lanes import request_picture
from inspector.render.views.device.memory_words import (
    access_assumptions,
    access_sentences,
    cost_text,
    expression_text,
    pattern_name,
)
from inspector.render.views.device.phrases import NO_CODE
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target
from inspector.render.words import assumptions_line, join, line_text

_HEADERS = ("Line", "Access", "Kind", "Bytes", "Cost", "Ideal", "Pattern")
NOT_SIMULATED = Text("Not simulated: there is no PTX, and the simulator cannot use this SASS.", "muted")
LEGEND = (
    "Bytes are per thread, and costs are per warp request: 32-byte sectors for global memory, and wavefronts (passes "
    "over the 32 banks) for shared memory. Costs come from simulating whole blocks, with rules measured on an "
    "H100. Caches are not modelled, so a cost is not a running time."
)


def memory_view(inspection: Inspection) -> list[Block]:
    return for_each_target(inspection, "Memory accesses", lambda target: _iter_target(inspection, target))


def _iter_target(inspection: Inspection, target: Target) -> Iterator[Block]:
    if not (target.ptx or target.sass):
        yield NO_CODE
        return
    session, names = Session.of(inspection), short_names(inspection.kernels)
    for kernel in target.kernels:
        blocks: list[Block] = []
        for simulated in kernel_accesses(session, target, kernel):
            blocks += iter_launch(simulated, inspection.name, with_pictures=True)
        if not blocks:
            blocks.append(NOT_SIMULATED)
        yield Group(f"`{names[kernel.symbol]}`", tuple(blocks))
    yield Text(LEGEND, "muted")


def iter_launch(simulated: LaunchAccesses, main_file: str, *, with_pictures: bool) -> Iterator[Block]:
    """The table and the explanations for one launch of a kernel."""
    accesses = simulated.accesses
    if accesses:
        yield Text(" ".join(_iter_premises(simulated, main_file)), "muted")
        yield Table(_HEADERS, tuple(dict.fromkeys(_row(access) for access in accesses)))
        yield from _iter_explanations(accesses, with_pictures)
    elif not simulated.is_partial:
        yield Text("The kernel does not access global or shared memory.")
    notes = [] if simulated.coverage.is_whole else [coverage_sentence(simulated.coverage, main_file)]
    if simulated.unreached:
        lines = join((line_text(at, main_file) for at in simulated.unreached), limit=8)
        notes.append(f"No simulated thread reaches the accesses on {lines}.")
    if notes:
        yield Text(" ".join(notes), "muted")


def _iter_premises(simulated: LaunchAccesses, main_file: str) -> Iterator[str]:
    launch = simulated.launch
    if launch.site:
        block = f", with block = {sizes_text(launch.block)}" if launch.block_origin == "source" else ""
        yield f"Launched on {line_text(launch.site.at, main_file)}{block}."
    if assumed := assumptions_line(access_assumptions(simulated, simulated.accesses)):
        yield assumed


def _row(access: Access) -> tuple[Cell, ...]:
    site, cost = access.site, access.cost
    return (
        site.at,
        expression_text(access),
        f"{site.space} {site.kind}",
        access.bytes_per_thread,
        cost and cost_text(site, cost.actual),
        cost and cost.ideal,
        pattern_name(access),
    )


def _iter_explanations(accesses: Sequence[Access], with_pictures: bool) -> Iterator[Block]:
    """Explains the accesses that are costly, unknown or not vectorized. The table says enough about the others."""
    worst_at = {access.site: access for access in sorted(accesses, key=lambda access: access.excess)}
    seen = set()
    for access in accesses:
        is_costly = access.excess > 1
        if access.cost and not access.unmerged and not (is_costly and access is worst_at[access.site]):
            continue
        text = Text(" ".join(access_sentences(access)), "warning" if is_costly else "plain", access.site.at)
        if text in seen:
            continue
        seen.add(text)
        yield text
        if with_pictures and is_costly:
            yield _picture_of(access)
    # A kernel with only ideal accesses still gets one picture, so that `-o FILE.svg` has something to write.
    known = [access for access in accesses if access.cost]
    if with_pictures and known and all(access.excess <= 1 for access in known):
        yield _picture_of(known[0])


def _picture_of(access: Access) -> Picture:
    site = access.site
    line = f"line {site.at.line}, " if site.at else ""
    title = f"{line}{site.space} {site.kind} {access.expression or ''}".strip()
    return replace(request_picture(access), title=title, at=site.at)
