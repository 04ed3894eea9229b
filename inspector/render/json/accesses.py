"""The `accesses` key of the JSON output."""

from inspector.analysis.accesses.finder import AccessFinder
from inspector.model.program import Inspection
from inspector.render.views.device.memory_words import access_sentences


def accesses_json(inspection: Inspection) -> list[dict[str, object]]:
    """Of rows that differ only in their array or their launch, the one that assumes least is kept."""
    rows: dict[object, dict[str, object]] = {}
    for target in inspection.targets:
        finder = AccessFinder(inspection, target)
        for kernel in target.kernels:
            launches = sorted(finder.of(kernel), key=lambda followed: len(followed.launch.assumed))
            for access in (access for followed in launches for access in followed.accesses):
                site, cost = access.site, access.cost
                row: dict[str, object] = {
                    "name": kernel.name,
                    "symbol": kernel.symbol,
                    "arch": str(target.arch),
                    "file": site.at and site.at.file,
                    "line": site.at and site.at.line,
                    "space": site.space,
                    "kind": site.kind,
                    "bytes": site.bytes,
                    "cost": cost and cost.actual,
                    "ideal": cost and cost.ideal,
                }
                details = {"expression": access.expression, "explanation": " ".join(access_sentences(access))}
                rows.setdefault(tuple(row.values()), {**row, "assumed": access.assumed, **details})
    return list(rows.values())
