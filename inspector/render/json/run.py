"""The JSON of `cuinspect run`."""

from inspector.model.run import ArgumentValue, Run, RunLaunch
from inspector.render.json.inspection import Json, diagnostics_json, dump, place_json, shown_findings_json
from inspector.render.views.findings import show_findings


def run_json(run: Run) -> str:
    return dump(
        {
            "name": run.name,
            "arch": run.arch and str(run.arch),
            "status": run.status,
            "stdout": run.stdout,
            "stderr": run.stderr,
            "unsupported": run.unsupported,
            "stopped": run.stopped and str(run.stopped),
            "diagnostics": diagnostics_json(run.diagnostics),
            "findings": shown_findings_json(show_findings(run.findings)),
            "launches": [_launch(launch) for launch in run.launches],
            "notes": [str(note) for note in run.notes],
        }
    )


def _launch(launch: RunLaunch) -> Json:
    return {
        **place_json(launch.at),
        "kernel": launch.kernel,
        "symbol": launch.symbol,
        "grid": launch.grid,
        "block": launch.block,
        "dynamic_shared_bytes": launch.dynamic_shared_bytes,
        "error": launch.error,
        "arguments": [_argument(argument) for argument in launch.arguments],
    }


def _argument(argument: ArgumentValue) -> Json:
    buffer, allocation = argument.buffer, None
    if buffer:
        allocation = {
            "memory": buffer.kind,
            "bytes": buffer.size,
            "offset": argument.buffer_offset,
            **place_json(buffer.at),
        }
    return {
        "name": argument.name,
        "type": argument.type,
        "value": argument.value,
        "hex": argument.data.hex(),
        "allocation": allocation,
    }
