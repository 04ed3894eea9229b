"""The `loops` key of the JSON output."""

from inspector.analysis.device.loops.finder import find_code_loops
from inspector.formats.names import parse_name
from inspector.model.program import Inspection
from inspector.model.work import WORKS


def loops_json(inspection: Inspection) -> list[dict[str, object]]:
    return [
        {
            "name": parse_name(function.symbol).base,
            "symbol": function.symbol,
            "arch": str(target.arch),
            "level": function.level,
            "file": loop.origin.at and loop.origin.at.file,
            "line": loop.origin.at and loop.origin.at.line,
            "depth": loop.depth,
            "unroll": loop.unroll,
            "remainder": loop.is_remainder,
            "main": loop is function.main,
            "instructions": len(loop.positions),
            "mix": {work: loop.mix[work] for work in WORKS},
            "fma": loop.multiply_adds,
        }
        for target in inspection.targets
        for function in find_code_loops(inspection, target)
        for loop in function.loops
    ]
