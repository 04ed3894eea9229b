"""What each access to global and shared memory costs, and why."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.accesses.finder import Access, AccessFinder, LaunchAccesses
from inspector.model.assumptions import sizes_text
from inspector.model.program import Inspection, Target
from inspector.model.source import Location
from inspector.render.blocks import Block, Cell, Group, Picture, Table, Text
from inspector.render.views.device.lanes import request_picture
from inspector.render.views.device.memory_words import access_sentences, subject, units
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target
from inspector.render.words import assumptions_line, join

_HEADERS = ("Line", "Access", "Kind", "Bytes", "Cost", "Least")
LEGEND = (
    "Bytes are what one thread moves. The cost is that of one request of a warp: sectors of 32 bytes in global memory, "
    "and in shared memory wavefronts, which are passes over its 32 banks. It comes from following a few warps, by "
    "rules that were measured on an H100. Caches are left out, so it is no running time."
)


def memory_view(inspection: Inspection) -> list[Block]:
    return for_each_target(inspection, "Memory accesses", lambda target: _iter_target(inspection, target))


def _iter_target(inspection: Inspection, target: Target) -> Iterator[Block]:
    if not (target.ptx or target.sass):
        yield Text("No code was read. In a large file, `-k NAME` selects the kernels to read.", "muted")
        return
    finder, names = AccessFinder(inspection, target), short_names(inspection.kernels)
    for kernel in target.kernels:
        launches = finder.of(kernel)
        blocks = [block for followed in launches for block in iter_launch(followed, inspection.name, draws=True)]
        nothing = Text("Not followed: there is no PTX, and no SASS of a kind that cuinspect can follow.", "muted")
        yield Group(f"`{names[kernel.symbol]}`", tuple(blocks or [nothing]))
    yield Text(LEGEND, "muted")


def iter_launch(followed: LaunchAccesses, main_file: str, draws: bool) -> Iterator[Block]:
    launch, accesses = followed.launch, followed.accesses
    if accesses:
        assumed = dict.fromkeys(sentence for access in accesses for sentence in access.assumed)
        blocks = f", in blocks of {sizes_text(launch.block)}" if launch.block_origin == "source" else ""
        launched = [f"As launched on {_line(launch.site.at, main_file)}{blocks}."] if launch.site else []
        yield Text(" ".join((*launched, assumptions_line(assumed))).strip(), "muted")
        yield Table(_HEADERS, tuple(dict.fromkeys(_row(access) for access in accesses)))
        yield from _iter_remarks(accesses, draws)
    elif not (followed.stopped or followed.unreached):
        yield Text("No access to global or shared memory.")
    if followed.stopped:
        yield Text(f"{'The rest was not' if accesses else 'Not'} followed: {followed.stopped}.", "muted")
    elif followed.unreached:
        lines = join((_line(at, main_file) for at in followed.unreached), limit=8)
        yield Text(f"No thread that was followed reaches the accesses on {lines}.", "muted")


def _line(at: Location, main_file: str) -> str:
    return f"line {at.line}" if at.file == main_file else str(at)


def _row(access: Access) -> tuple[Cell, ...]:
    site, cost = access.site, access.cost
    what = subject(access) if access.expression else ""
    return (
        site.at,
        what,
        f"{site.space} {site.kind}",
        site.bytes,
        cost and units(site, cost.actual),
        cost and cost.ideal,
    )


def _iter_remarks(accesses: Sequence[Access], draws: bool) -> Iterator[Block]:
    """Of those that cost the least, the table says enough. One is drawn all the same if nothing else is."""
    worst = {access.site: access for access in sorted(accesses, key=lambda access: access.excess)}
    notable = [a for a in accesses if not a.cost or a.unmerged or (a.excess > 1 and a is worst[a.site])]
    said = set()
    for access in notable:
        text = Text(" ".join(access_sentences(access)), "warning" if access.excess > 1 else "plain", access.site.at)
        if text not in said:
            said.add(text)
            yield text
            yield from [_picture_of(access)] if draws and access.excess > 1 else []
    if draws and all(access.excess <= 1 for access in accesses):
        yield from [_picture_of(access) for access in accesses if access.cost][:1]


def _picture_of(access: Access) -> Picture:
    site = access.site
    line = f"line {site.at.line}, " if site.at else ""
    title = f"{line}{site.space} {site.kind} {access.expression or ''}".strip()
    return replace(request_picture(access.request), title=title, at=site.at)
