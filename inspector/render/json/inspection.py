"""The JSON output. Scripts rely on its keys, so each is spelled out here instead of being taken from the model."""

from collections.abc import Callable, Collection, Iterable

import msgspec

from inspector.analysis.device.occupancy import blocks_per_sm, occupancy_of
from inspector.model.architecture import Arch
from inspector.model.capture import Depth
from inspector.model.program import Image, Inspection, Kernel
from inspector.model.source import Diagnostic, Function, Launch, Location, SourceFile
from inspector.render.json.accesses import accesses_json
from inspector.render.json.built import built_keys
from inspector.render.json.loops import loops_json
from inspector.render.json.pipeline import pipeline_json
from inspector.render.json.profile import profile_json
from inspector.render.json.threads import checks_json, threads_json
from inspector.render.json.timeline import timeline_json
from inspector.render.json.types import types_json
from inspector.render.views.choice import depth_for
from inspector.render.views.findings import ShownFinding, shown_findings
from inspector.render.views.launch.geometry import launch_reason
from inspector.render.views.source.fates import device_fate, host_fate

SCHEMA = 1

Json = dict[str, object]

# The key that a view adds, and the function that computes its value when that view is requested.
VIEW_KEYS: dict[str, tuple[str, Callable[[Inspection], object]]] = {
    "loops": ("loops", loops_json),
    "pipeline": ("pipeline", pipeline_json),
    "memory": ("accesses", accesses_json),
    "profile": ("profile", profile_json),
    "threads": ("threads", threads_json),
    "timeline": ("timeline", timeline_json),
    "types": ("types", types_json),
}


def dump(document: Json) -> str:
    return msgspec.json.format(msgspec.json.encode({"schema": SCHEMA, **document}), indent=2).decode()


def json_depth(views: Collection[str]) -> Depth:
    """How much of a built file must be read for its JSON."""
    return max([Depth.KERNELS, *(depth_for(view) for view in views if view in VIEW_KEYS)])


def inspection_json(inspection: Inspection, views: Collection[str] = ()) -> str:
    return dump(inspection_keys(inspection, views))


def inspection_keys(inspection: Inspection, views: Collection[str]) -> Json:
    return {
        "name": inspection.name,
        "nvcc": inspection.compiler,
        "flags": inspection.flags,
        "failed": inspection.failed,
        "functions": [_function(function) for function in inspection.functions],
        "variables": [
            {
                "name": variable.name,
                **place_json(variable.at),
                "memory": variable.memory,
                "sizes": variable.sizes,
            }
            for variable in inspection.variables
        ],
        "launches": [_launch(launch) for launch in inspection.launches if launch.kind != "api"],
        "api_launches": [_launch(launch) for launch in inspection.launches if launch.kind == "api"],
        "lines": [_lines(file) for file in inspection.files if file.is_read],
        "fatbin_bytes": inspection.fatbin.size if inspection.fatbin else None,
        "images": [_image(image) for image in inspection.images],
        "diagnostics": diagnostics_json(inspection.diagnostics),
        "findings": findings_json(inspection),
        "checks": checks_json(inspection),
        "notes": [str(note) for note in inspection.notes],
        **built_keys(inspection),
        **{key: value(inspection) for view, (key, value) in VIEW_KEYS.items() if view in views},
    }


def diagnostics_json(diagnostics: Iterable[Diagnostic]) -> list[Json]:
    return [
        {"severity": d.severity, **place_json(d.at), "message": d.message, "tool": d.tool, "hint": d.hint}
        for d in diagnostics
    ]


def findings_json(inspection: Inspection) -> list[Json]:
    return shown_findings_json(shown_findings(inspection))


def shown_findings_json(findings: Iterable[ShownFinding]) -> list[Json]:
    return [
        {
            "kind": shown.kind,
            **place_json(shown.at),
            "message": shown.message,
            "evidence": shown.evidence,
            "advice": shown.advice,
            "related": [place_json(at) for at in shown.finding.locations if at != shown.at],
        }
        for shown in findings
    ]


def place_json(at: Location | None) -> Json:
    return {"file": at.file if at else None, "line": at.line if at else None}


def _lines(file: SourceFile) -> Json:
    return {"file": file.name, "sides": [None if line.role == "unread" else line.side for line in file.lines]}


def _function(function: Function) -> Json:
    return {
        "name": function.name,
        "title": function.title,
        **place_json(function.at),
        "space": function.space,
        "host_fate": host_fate(function),
        "device_fate": device_fate(function),
    }


def _launch(launch: Launch) -> Json:
    geometry = launch.geometry
    return {
        **place_json(launch.at),
        "kernel": launch.kernel,
        "verdict": launch.verdict,
        "reason": launch_reason(launch) or None,
        "grid": geometry and geometry.grid,
        "block": geometry and geometry.block,
        "dynamic_shared_bytes": geometry and geometry.shared_bytes,
        "condition": launch.condition,
        "blocks_per_sm": launch.blocks_per_sm,
        "assumed": launch.assumed,
        "kind": launch.kind,
        "symbols": launch.symbols,
    }


def _image(image: Image) -> Json:
    return {
        "kind": image.kind,
        "arch": str(image.arch),
        "size": image.size,
        "stored_size": image.stored_size,
        "compression": image.compression or "none",
        "kernels": [kernel_json(kernel, image.arch) for kernel in image.kernels],
    }


def kernel_json(kernel: Kernel, arch: Arch) -> Json:
    occupancy = occupancy_of(kernel, arch)
    return {
        "symbol": kernel.symbol,
        "name": kernel.name,
        "title": kernel.title,
        "params": [{"offset": p.offset, "size": p.size, "name": p.name, "type": p.type} for p in kernel.params]
        if kernel.has_params
        else None,
        "registers": kernel.registers,
        "shared_bytes": kernel.shared_bytes,
        "stack_bytes": kernel.stack_bytes,
        "spill_store_bytes": kernel.spill_stores,
        "spill_load_bytes": kernel.spill_loads,
        "barriers": kernel.barriers,
        "code_bytes": kernel.code_bytes,
        "max_threads": occupancy and occupancy.max_threads,
        "blocks_per_sm": occupancy and blocks_per_sm(occupancy),
    }
