"""A kernel's parameters, byte by byte, and whether stub, PTX and cubin agree on them."""

from collections.abc import Iterator

from inspector.formats.ptx.module import parameter_offsets
from inspector.model.code import PtxFunction
from inspector.model.findings import LayoutDiffers
from inspector.model.program import Inspection, Kernel, Stub, Target
from inspector.model.record import Record
from inspector.model.run import RunLaunch
from inspector.render.blocks import Bar, Block, Cell, Group, Picture, Segment, Table, Text
from inspector.render.findings import describe
from inspector.render.views.absence import no_kernels
from inspector.render.views.launch.values import short_argument_text
from inspector.render.views.names import short_names
from inspector.render.views.ruler import Bytes, Strip, byte_ruler
from inspector.render.words import count, join


class ParamRow(Record):
    index: int | None  # None for padding
    name: str
    type: str
    offset: int
    size: int
    ptx: str = ""
    bank: str = ""
    value: str = ""  # in the kernel's first launch, if the program was run


class Layout(Record):
    kernel: Kernel
    rows: tuple[ParamRow, ...]
    verdict: Text

    @property
    def bar(self) -> Bar:
        return Bar(tuple(Segment(r.name, r.size, "muted" if r.index is None else "device") for r in self.rows))


def layouts(inspection: Inspection, target: Target) -> list[Layout]:
    stubs = {stub.symbol: stub for stub in inspection.host.stubs} if inspection.host else {}
    entries = {entry.symbol: entry for entry in target.ptx.entries} if target.ptx else {}
    mismatches = (finding for finding in reversed(inspection.findings) if isinstance(finding, LayoutDiffers))
    differing = {symbol: describe(finding).headline for finding in mismatches for symbol in finding.symbols}

    def layout(kernel: Kernel) -> Layout:
        stub, entry = stubs.get(kernel.symbol), entries.get(kernel.symbol)
        verdict = _verdict(kernel, target, stub, entry)
        if message := differing.get(kernel.symbol):
            verdict = Text(f"This is the device compiler's layout, and the host compiler's differs. {message}", "error")
        real = inspection.run.first_launch([kernel.symbol]) if inspection.run else None
        return Layout(kernel, tuple(_iter_rows(kernel, entry, real)), verdict)

    return list(map(layout, target.kernels))


def _iter_rows(kernel: Kernel, entry: PtxFunction | None, real: RunLaunch | None) -> Iterator[ParamRow]:
    end = 0
    for index, param in enumerate(kernel.params):
        if param.offset > end:
            yield ParamRow(None, "padding", "", end, param.offset - end)
        ptx = (
            entry.parameters[index].name.removeprefix(f"{entry.symbol}_")
            if entry and index < len(entry.parameters)
            else ""
        )
        bank = "" if kernel.param_base is None else f"c[0x0][{kernel.param_base + param.offset:#x}]"
        value = short_argument_text(real.arguments[index]) if real else ""
        yield ParamRow(index, param.name or f"#{index}", param.type or "", param.offset, param.size, ptx, bank, value)
        end = param.offset + param.size


def _verdict(kernel: Kernel, target: Target, stub: Stub | None, entry: PtxFunction | None) -> Text:
    offsets, base = {}, kernel.param_base or 0
    if stub:
        offsets["stub"] = [slot.offset for slot in stub.slots]
    if entry:
        offsets["PTX"] = parameter_offsets(entry.parameters)
    in_bank = [param.offset for param in kernel.params]
    # A cubin aligns a parameter's address in the constant bank, where parameters do not start at address 0.
    is_shifted = entry is not None and offsets["PTX"] != in_bank == parameter_offsets(entry.parameters, base)
    if target.has_cubin:
        offsets["cubin"] = offsets["PTX"] if is_shifted else in_bank
    if len({tuple(found) for found in offsets.values()}) > 1:
        return Text(
            "The offsets differ: " + "; ".join(f"{who} has {found}" for who, found in offsets.items()) + ".",
            "error",
        )
    if entry and [p.size for p in entry.parameters] != [p.size for p in kernel.params]:
        return Text("The parameters have different sizes in the PTX and the cubin.", "error")
    total = kernel.parameter_bytes
    padding = total - sum(param.size for param in kernel.params)
    if not total:
        return Text("The kernel has no parameters.")
    size = f"The parameters take {count(total, 'byte')}" + (f", including {padding:,} of padding" if padding else "")
    if len(offsets) < 2:
        return Text(f"{size}, according to the {join(offsets)}.")
    if is_shifted:
        return Text(
            f"{size} in the cubin, which aligns their addresses in the constant bank, starting at {base:#x}. "
            f"Counted from 0, as in PTX, the offsets are {offsets['PTX']}."
        )
    return Text(f"{size}. The {join(offsets)} agree on every offset.")


def layout_blocks(layout: Layout) -> tuple[Block, ...]:
    def code(text: str) -> Cell:
        return text and f"`{text}`"

    rows = tuple((r.name, code(r.type), r.offset, r.size, code(r.ptx), code(r.bank)) for r in layout.rows)
    table = Table(("Parameter", "Type", "Offset", "Bytes", "PTX", "Constant bank"), rows)
    return (_ruler(layout), table, layout.verdict) if rows else (layout.verdict,)


def _ruler(layout: Layout) -> Picture:
    parts = tuple(Bytes(None if row.index is None else row.name, row.offset, row.size) for row in layout.rows)
    return byte_ruler(f"The parameters of {layout.kernel.title}, by byte", [Strip("", "device", parts)])


def params_view(inspection: Inspection) -> list[Block]:
    names = short_names(inspection.kernels)
    groups: list[Block] = [
        Group(f"`{names[layout.kernel.symbol]}` on {target.arch}", layout_blocks(layout), target.arch)
        for target in inspection.targets
        for layout in layouts(inspection, target)
    ]
    return groups or [no_kernels(inspection)]
