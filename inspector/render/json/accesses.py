"""The `accesses` key of the JSON output."""

from inspector.analysis.accesses.finder import kernel_accesses
from inspector.analysis.session import Session
from inspector.model.program import Inspection
from inspector.render.views.device.memory_words import access_assumptions, access_sentences


def accesses_json(inspection: Inspection) -> list[dict[str, object]]:
    """Of rows that differ only in their array or their launch, the one that assumes least is kept."""
    rows: dict[object, dict[str, object]] = {}
    session = Session.of(inspection)
    for target in inspection.targets:
        for kernel in target.kernels:
            launches = sorted(kernel_accesses(session, target, kernel), key=lambda each: len(each.launch.assumed))
            for launch, access in ((each, access) for each in launches for access in each.accesses):
                site, cost = access.site, access.cost
                row: dict[str, object] = {
                    "name": kernel.name,
                    "symbol": kernel.symbol,
                    "arch": str(target.arch),
                    "file": site.at and site.at.file,
                    "line": site.at and site.at.line,
                    "inside": tuple(map(str, site.inside)),
                    "space": site.space,
                    "kind": site.kind,
                    "bytes": access.bytes_per_thread,
                    "cost": cost and cost.actual,
                    "ideal": cost and cost.ideal,
                }
                details = {"expression": access.expression, "explanation": " ".join(access_sentences(access))}
                rows.setdefault(
                    tuple(row.values()), {**row, "assumed": access_assumptions(launch, [access]), **details}
                )
    return list(rows.values())
