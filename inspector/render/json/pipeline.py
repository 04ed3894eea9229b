"""The `pipeline` key of the JSON output."""

from inspector.analysis.device.pipeline.finder import Copy, find_pipelines
from inspector.formats.names import parse_name
from inspector.model.program import Inspection


def pipeline_json(inspection: Inspection) -> list[dict[str, object]]:
    return [
        {
            "name": parse_name(pipeline.symbol).base,
            "symbol": pipeline.symbol,
            "arch": str(target.arch),
            "file": pipeline.loop.origin.at and pipeline.loop.origin.at.file,
            "line": pipeline.loop.origin.at and pipeline.loop.origin.at.line,
            "copies": list(map(_copy, pipeline.copies)),
        }
        for target in inspection.targets
        for pipeline in find_pipelines(inspection, target)
    ]


def _copy(copy: Copy) -> dict[str, object]:
    return {
        "kind": copy.kind,
        "file": copy.at and copy.at.file,
        "line": copy.at and copy.at.line,
        "waited_at": copy.waited_at and copy.waited_at.line,
        "math_between": copy.math_between,
        "producer": copy.is_from_producer,
    }
