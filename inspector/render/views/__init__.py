"""Every view by name. A view turns an Inspection into blocks, which any output can paint."""

from collections.abc import Callable
from pkgutil import resolve_name

from inspector.model.program import Inspection
from inspector.render.blocks import Block

View = Callable[[Inspection], list[Block]]


def _view(*parts: str) -> View:
    """Each part is `module:function`, imported when it is first shown. Loading them all is slow."""

    def view(inspection: Inspection) -> list[Block]:
        functions: list[View] = [resolve_name(f"{__name__}.{part}") for part in parts]
        return [block for function in functions for block in function(inspection)]

    return view


VIEWS: dict[str, View] = {
    "summary": _view("summary:summary_view"),
    "split": _view("source.split:split_view"),
    "launch": _view("launch.chain:launch_view"),
    "stub": _view("launch.stub:stub_view"),
    "params": _view("launch.params:params_view"),
    "ptx": _view("device.code:ptx_view"),
    "sass": _view("device.code:sass_view"),
    "fatbin": _view("binary.images:fatbin_view", "glossary:field_glossary"),
    "elf": _view("binary.images:elf_view", "glossary:section_glossary"),
    "resources": _view("device.resources:resources_view"),
    "occupancy": _view("device.occupancy:occupancy_view"),
    "loops": _view("device.loops:loops_view"),
    "pipeline": _view("device.pipeline:pipeline_view"),
    "memory": _view("device.memory:memory_view"),
    "profile": _view("device.profile:profile_view"),
    "threads": _view("launch.threads:threads_view"),
    "types": _view("host.types:types_view"),
    "timeline": _view("host.timeline:timeline_view"),
    "host": _view("host.assembly:host_view"),
    "steps": _view("source.steps:steps_view"),
    "diagnostics": _view("source.diagnostics:diagnostics_view"),
}
