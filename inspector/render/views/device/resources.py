"""Each kernel's registers, shared memory, stack, spills and code size."""

from inspector.model.program import Inspection, Kernel, Target
from inspector.render.blocks import Block, Cell, Figure, Table, Text
from inspector.render.views.names import short_names
from inspector.render.views.targets import for_each_target

UNKNOWN_UNTIL_LINKED = (
    "A kernel that may call into another file gets its registers, shared memory and occupancy at the device link. "
    "To link it, give `show` or `report` the folder that has all the sources."
)
_HEADERS = (
    "Kernel",
    "Registers",
    "Shared",
    "Stack",
    "Spill stores",
    "Spill loads",
    "Barriers",
    "Code",
    "Launch bound",
)


def resources_view(inspection: Inspection) -> list[Block]:
    names = short_names(inspection.kernels)
    tables = for_each_target(inspection, "Resources", lambda target: _resources(target, names))
    if not any(target.has_cubin and target.kernels for target in inspection.targets):
        return tables
    footer = (
        "Registers are per thread, and sizes are in bytes. Shared is static shared memory; a launch may add dynamic "
        "shared memory. Spills include those in called functions."
    )
    if any(t.is_relocatable and kernel.registers is None for t in inspection.targets for kernel in t.kernels):
        footer += f" {UNKNOWN_UNTIL_LINKED}"
    return [*tables, Text(footer, "muted")]


def _resources(target: Target, names: dict[str, str]) -> tuple[Block, ...]:
    table = Table(_HEADERS, tuple(_row(kernel, names[kernel.symbol]) for kernel in target.kernels))
    if target.has_cubin:
        return (table,)
    remark = "This architecture has only PTX. These figures are unknown until the PTX is compiled to a cubin."
    return table, Text(remark, "muted")


def _row(kernel: Kernel, name: str) -> tuple[Cell, ...]:
    return (
        f"`{name}`",
        kernel.registers,
        kernel.shared_bytes,
        kernel.stack_bytes,
        kernel.spill_stores,
        kernel.spill_loads,
        kernel.barriers,
        kernel.code_bytes,
        kernel.launch_bound or "none",
    )


def register_figures(_: Inspection, target: Target) -> dict[str, Figure]:
    return {k.symbol: Figure(str(k.registers), k.registers) for k in target.kernels if k.registers is not None}


def shared_figures(_: Inspection, target: Target) -> dict[str, Figure]:
    return {k.symbol: Figure(f"{k.shared_bytes:,} B", k.shared_bytes) for k in target.kernels if k.shared_bytes}


def spill_figures(_: Inspection, target: Target) -> dict[str, Figure]:
    """The size of each kernel's spill stores, in bytes per thread."""
    return {
        k.symbol: Figure(f"{k.spill_stores:,} B", k.spill_stores, "warning") if k.spill_stores else Figure("none", 0)
        for k in target.kernels
        if k.spill_stores is not None
    }
