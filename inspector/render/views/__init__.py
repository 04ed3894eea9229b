"""Every view by name. A view turns an Inspection into blocks, which any output can paint."""

from collections.abc import Callable
from pkgutil import resolve_name

from inspector.model.program import Inspection
from inspector.render.blocks import Block

View = Callable[[Inspection], list[Block]]


def _view(*parts: str) -> View:
    """Each part is `module.function`, imported when it is first shown. Loading them all is slow."""

    def view(inspection: Inspection) -> list[Block]:
        functions: list[View] = [resolve_name(f"{__name__}.{part.replace('.', ':')}") for part in parts]
        return [block for function in functions for block in function(inspection)]

    return view


VIEWS: dict[str, View] = {
    "summary": _view("summary.summary_view"),
    "split": _view("split.split_view"),
    "launch": _view("launch.launch_view"),
    "stub": _view("stub.stub_view"),
    "params": _view("params.params_view"),
    "ptx": _view("code.ptx_view"),
    "sass": _view("code.sass_view"),
    "fatbin": _view("images.fatbin_view", "glossary.field_glossary"),
    "elf": _view("images.elf_view", "glossary.section_glossary"),
    "resources": _view("resources.resources_view"),
    "occupancy": _view("occupancy.occupancy_view"),
    "loops": _view("loops.loops_view"),
    "memory": _view("memory.memory_view"),
    "threads": _view("threads.threads_view"),
    "types": _view("types.types_view"),
    "timeline": _view("timeline.timeline_view"),
    "host": _view("host_code.host_view"),
    "steps": _view("steps.steps_view"),
    "diagnostics": _view("diagnostics.diagnostics_view"),
}
