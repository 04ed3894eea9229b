"""Each type that crosses between host and device, as both compilers lay it out."""

from collections.abc import Iterator

from inspector.analysis.host.types.difference import paired_members
from inspector.model.layouts import UNNAMED, VTABLE_POINTER, CrossingType, Deduction, Layout, Member
from inspector.model.program import Inspection
from inspector.render.blocks import Block, Cell, Group, Table, Text, Tone
from inspector.render.layout_words import first_difference_sentence
from inspector.render.views.absence import not_probed
from inspector.render.views.ruler import Bytes, Strip, byte_ruler
from inspector.render.words import count, join, shorten

_LONGEST_NAME = 100
_METHOD = Text("Each layout comes from that side's compiler: its debug information and its `alignof`.", "muted")


def types_view(inspection: Inspection) -> list[Block]:
    if (types := inspection.types) is None:
        return [not_probed(inspection, "types")]
    blocks: list[Block] = [Text(f"Some layouts are unknown. {types.failure}", "warning")] if types.failure else []
    passes = len({arch for found in types.crossing for arch in found.archs})
    selected = {kernel.symbol for kernel in inspection.kernels}
    shown = [found for found in types.crossing if not found.kernels or not selected.isdisjoint(found.kernels)]
    for found in sorted(shown, key=lambda each: (each.difference is None, each.is_device_only)):
        title = f"`{shorten(found.name, _LONGEST_NAME)}`" + (f" at {found.at}" if found.at else "")
        blocks.append(Group(title, tuple(_iter_blocks(found, passes))))
    if not shown and not types.failure:
        blocks.append(Text("Host and device share no user-defined types, only built-in and library types."))
    if types.deductions:
        headers = ("Where", "Function", "Variable", "Type", "Bytes")
        blocks.append(
            Group("Types deduced for `auto`", (Table(headers, tuple(map(_deduction_row, types.deductions))),))
        )
    return [*blocks, _METHOD]


def _iter_blocks(found: CrossingType, passes: int) -> Iterator[Block]:
    yield Text(
        f"It is used only on the device, as {join(found.uses)}."
        if found.is_device_only
        else f"Host and device share it as {join(found.uses)}."
    )
    sides: list[tuple[Tone, Layout | None]] = [("host", found.host), ("device", found.device)]
    if strips := [Strip(side, side, tuple(_iter_bytes(found, layout))) for side, layout in sides if layout]:
        yield byte_ruler(f"{shorten(found.name, _LONGEST_NAME)}, by byte", strips)
    if pairs := paired_members(found.host, found.device):
        headers = ("Capture" if found.kind == "lambda" else "Member", "Type", "On the host", "On the device")
        rows = [
            (_name(m), m.type and f"`{shorten(m.type, 48)}`", _place(host, found.host), _place(device, found.device))
            for m, host, device in pairs
        ]
        paddings = (_padding(found.host), _padding(found.device))
        rows += [("padding", "", *paddings)] if any(paddings) else []
        columns = (0, 1, 3) if found.is_device_only else range(4)
        yield Table(tuple(headers[n] for n in columns), tuple(tuple(row[n] for n in columns) for row in rows))
    yield _verdict(found, names_archs=len(found.archs) < passes)
    if any(member.name == VTABLE_POINTER for member, _, _ in pairs):
        yield Text("A vtable pointer is valid only on the side that constructed the object.")
    if any(layout and layout.has_virtual_base for _, layout in sides):
        yield Text("The members of its virtual bases are not listed.", "muted")


def _verdict(found: CrossingType, *, names_archs: bool) -> Text:
    host, device = found.host, found.device
    archs = f" ({join(map(str, found.archs))})" if names_archs else ""
    empty = " It captures nothing." if found.kind == "lambda" and device and not device.members else ""
    if found.is_device_only:
        return Text(f"It has {_whole(device)}{archs}.{empty}")
    if host and device and not found.difference and host.align in (device.align, None):
        aligned = " on the device" if device.align and not host.align else ""
        return Text(f"Host and device agree: {_whole(device)}{aligned}{archs}.{empty}")
    both = f"On the host: {_whole(host)}. On the device{archs}: {_whole(device)}."
    if found.difference:
        return Text(f"The layouts differ. {both} {first_difference_sentence(found.difference)}".rstrip(), "error")
    return Text(both)


def _whole(layout: Layout | None) -> str:
    if layout is None:
        return "unknown, because that compiler emitted no definition"
    return count(layout.size, "byte") + (f", aligned to {layout.align}" if layout.align else "")


def _name(member: Member) -> str:
    return member.name if member.name in (VTABLE_POINTER, UNNAMED) else f"`{member.name}`"


def _place(member: Member | None, layout: Layout | None) -> str:
    if member is None:
        return "absent" if layout else "unknown"
    if member.bits:
        return f"{count(member.bits[1], 'bit')} at bit {member.bits[0]}"
    return f"{'' if member.size is None else count(member.size, 'byte')} at {member.offset:,}".lstrip()


def _padding(layout: Layout | None) -> str:
    total = sum(size for _, size in _iter_gaps(layout)) if layout and not layout.has_virtual_base else 0
    return count(total, "byte") if total else ""


def _iter_gaps(layout: Layout) -> Iterator[tuple[int, int]]:
    """The offset and size of each run of padding."""
    end = 0
    for member in sorted(layout.members, key=lambda each: each.offset):
        if member.offset > end:
            yield end, member.offset - end
        end = max(end, member.offset + (member.size or 0))
    if end < layout.size:
        yield end, layout.size - end


def _iter_bytes(found: CrossingType, layout: Layout) -> Iterator[Bytes]:
    """Members that share bytes, as in a union, share a box."""
    differing = found.difference.path.partition(".")[0] if found.difference else None
    runs: list[tuple[list[str], int, int]] = []
    for member in sorted(layout.members, key=lambda each: each.offset):
        names, start, end = runs.pop() if runs and member.offset < runs[-1][2] else ([], member.offset, 0)
        runs.append(([*names, member.name], start, max(end, member.offset + (member.size or 0))))
    for names, start, end in runs:
        yield Bytes("|".join(names), start, end - start, "error" if differing in names else None)
    filler = "virtual bases" if layout.has_virtual_base else None
    if found.kind in ("enum", "number"):
        filler = "value"
    yield from (Bytes(filler, offset, size) for offset, size in _iter_gaps(layout))


def _deduction_row(deduction: Deduction) -> tuple[Cell, ...]:
    function, deduced = (f"`{shorten(text, 60)}`" for text in (deduction.function, deduction.type))
    return (deduction.at, function, f"`{deduction.name}`", deduced, deduction.size or "")
