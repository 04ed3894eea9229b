"""The view of a given name, for whatever was inspected: a source, a kept build or a built file."""

from collections.abc import Callable

from msgspec.structs import replace

from inspector.model.capture import Depth
from inspector.model.program import Binary, Inspection, Target
from inspector.render.blocks import Block, Text
from inspector.render.views import VIEWS
from inspector.render.views.binary import built

_BUILT: dict[str, Callable[[Inspection, Binary], list[Block]]] = {
    "summary": built.built_summary,
    "fatbin": built.built_fatbins,
    "resources": built.built_resources,
    "split": built.built_host,
    "stub": built.built_host,
    "launch": built.built_host,
}
_FROM_SOURCE = ("timeline", "types", "host")
_CODE = {"ptx": "PTX", "sass": "SASS", "elf": "cubin"}
_DEPTHS = {
    "fatbin": Depth.HEADERS,
    "summary": Depth.FIGURES,
    "resources": Depth.FIGURES,
    "ptx": Depth.PTX,
    "elf": Depth.PTX,
    "params": Depth.PTX,
    "threads": Depth.PTX,
    "sass": Depth.SASS,
    "loops": Depth.SASS,
    "pipeline": Depth.SASS,
    "memory": Depth.SASS,
    "profile": Depth.SASS,
}


def depth_for(name: str) -> Depth:
    """How much of a built file the view needs."""
    return _DEPTHS.get(name, Depth.KERNELS)


def needs_cubin(name: str) -> bool:
    """Whether a file of PTX is assembled for the view."""
    return name in ("resources", "occupancy") or depth_for(name) == Depth.SASS


def view_blocks(name: str, inspection: Inspection) -> list[Block]:
    binary = inspection.binary
    if name in ("steps", "diagnostics") and not inspection.steps:
        return [Text(f"No {name}: this file was already built, so cuinspect compiled nothing.", "muted")]
    if binary is None:
        return VIEWS[name](inspection)
    if name in _FROM_SOURCE:
        return [Text(f"The {name} view needs the source, and this is a built {binary.format}.", "muted")]
    return [*_built_blocks(name, inspection, binary), *(built.assembly_remark(binary) if needs_cubin(name) else ())]


def _built_blocks(name: str, inspection: Inspection, binary: Binary) -> list[Block]:
    if name in _BUILT and not (name == "resources" and binary.assembler):
        return _BUILT[name](inspection, binary)
    if name in _CODE and inspection.images:
        return _code(name, inspection, binary)
    if name == "params" and not all(kernel.has_params for kernel in inspection.kernels):
        return [Text("No parameters: a SASS listing does not record them. `cuobjdump -ptx` prints them.", "muted")]
    is_listing = binary.format == "cuobjdump listing"
    if (
        name == "occupancy"
        and is_listing
        and any(t.has_cubin and k.registers is None for t in inspection.targets for k in t.kernels)
    ):
        return [
            Text(
                "No occupancy: this listing has no register counts. `cuobjdump -sass -res-usage` prints them.", "muted"
            )
        ]
    if inspection.kernels:
        return VIEWS[name](inspection)
    return [Text(built.built_headline(inspection, binary), "muted")]


def _code(name: str, inspection: Inspection, binary: Binary) -> list[Block]:
    if not binary.has_code:
        return [Text(f"There is too much {_CODE[name]} to show. Select kernels with `-k NAME`.", "muted")]
    targets = tuple(target for target in inspection.targets if (target.ptx if name == "ptx" else target.sass))
    targets = tuple(map(_with_kernels_of_its_ptx, targets)) if name == "ptx" else targets
    images = tuple(image for image in inspection.images if image.sections)
    if images if name == "elf" else targets:
        return VIEWS[name](replace(inspection, targets=targets, images=images))
    if name == "sass" and any(target.has_cubin and target.kernels for target in inspection.targets):
        return [Text("No SASS: it could not be disassembled, as the note says.", "muted")]
    holder = "the selected kernels have" if inspection.selection else f"this {binary.format} has"
    return [Text(f"No {_CODE[name]}: {holder} none.", "muted")]


def _with_kernels_of_its_ptx(target: Target) -> Target:
    """A fatbin may pair a cubin with unrelated PTX. Kernels whose parameter counts differ between them are dropped."""
    entries = target.ptx.entries if target.ptx else []
    counts = {(entry.symbol, len(entry.parameters)) for entry in entries}
    differing = {k.symbol for k in target.kernels if (k.symbol, len(k.params)) not in counts}
    return replace(target, kernels=tuple(kernel for kernel in target.kernels if kernel.symbol not in differing))
