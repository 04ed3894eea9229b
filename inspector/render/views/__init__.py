"""Every view by name. A view turns an Inspection into blocks, which any output can paint."""

from collections.abc import Callable

from inspector.model.program import Inspection
from inspector.render.blocks import Block
from inspector.render.views import (
    code,
    diagnostics,
    glossary,
    host_code,
    images,
    launch,
    loops,
    memory,
    occupancy,
    params,
    resources,
    split,
    steps,
    stub,
    summary,
    timeline,
    types,
)

View = Callable[[Inspection], list[Block]]


def _followed_by(view: View, addition: View) -> View:
    return lambda inspection: [*view(inspection), *addition(inspection)]


VIEWS: dict[str, View] = {
    "summary": summary.summary_view,
    "split": split.split_view,
    "launch": launch.launch_view,
    "stub": stub.stub_view,
    "params": params.params_view,
    "ptx": code.ptx_view,
    "sass": code.sass_view,
    "fatbin": _followed_by(images.fatbin_view, glossary.field_glossary),
    "elf": _followed_by(images.elf_view, glossary.section_glossary),
    "resources": resources.resources_view,
    "occupancy": occupancy.occupancy_view,
    "loops": loops.loops_view,
    "memory": memory.memory_view,
    "types": types.types_view,
    "timeline": timeline.timeline_view,
    "host": host_code.host_view,
    "steps": steps.steps_view,
    "diagnostics": diagnostics.diagnostics_view,
}
