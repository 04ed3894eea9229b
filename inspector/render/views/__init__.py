"""Every view by name. A view turns an Inspection into blocks, which any output can paint."""

from collections.abc import Callable

from inspector.model.program import Inspection
from inspector.render.blocks import Block
from inspector.render.views import (
    code,
    diagnostics,
    images,
    launch,
    params,
    resources,
    split,
    steps,
    stub,
    summary,
)

VIEWS: dict[str, Callable[[Inspection], list[Block]]] = {
    "summary": summary.summary_view,
    "split": split.split_view,
    "launch": launch.launch_view,
    "stub": stub.stub_view,
    "params": params.params_view,
    "ptx": code.ptx_view,
    "sass": code.sass_view,
    "fatbin": images.fatbin_view,
    "elf": images.elf_view,
    "resources": resources.resources_view,
    "steps": steps.steps_view,
    "diagnostics": diagnostics.diagnostics_view,
}
