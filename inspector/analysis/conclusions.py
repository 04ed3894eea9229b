"""The analyses that need both a finished Inspection and its syntax: launch verdicts, timelines and findings."""

from msgspec.structs import replace

from inspector.analysis.findings.collect import collect_findings
from inspector.analysis.host.origins import Origins
from inspector.analysis.host.timeline import find_timelines
from inspector.analysis.launch.assumed_names import iter_unused_assumptions, variable_names
from inspector.analysis.launch.callers import Callers
from inspector.analysis.launch.verdicts import Judge
from inspector.analysis.source.evidence import HostEvidence
from inspector.analysis.source.fixed_locals import with_fixed_locals
from inspector.model.program import Inspection
from inspector.source.constants import Constants
from inspector.source.outline import Outline


def run_source_analyses(
    inspection: Inspection, outlines: list[Outline], evidence: HostEvidence, tile_code: set[str]
) -> Inspection:
    assumed = dict(inspection.assumptions.values)
    passes = {outline.arch: Constants(outline.scopes, None if outline.arch else assumed) for outline in outlines}
    host = passes.get(None)
    if host is None or inspection.failed:
        return inspection
    devices = {arch: constants for arch, constants in passes.items() if arch}
    is_relocatable = any(t.is_relocatable and k.registers is None for t in inspection.targets for k in t.kernels)
    judge = Judge(inspection, evidence.imports, tile_code, is_relocatable=is_relocatable)
    device_passes = [(outline, devices[outline.arch]) for outline in outlines if outline.arch]
    origins = Origins(host)
    launches = judge.judge(Callers(host, evidence), list(devices.values()))
    inspection = replace(
        inspection,
        launches=launches,
        variable_names=variable_names(launches, host),
        functions=with_fixed_locals(inspection.functions, device_passes),
        timelines=find_timelines(outlines[0], origins),
    )
    findings = collect_findings(inspection, outlines[0], origins, devices)
    return replace(inspection, findings=findings, notes=tuple(iter_unused_assumptions(inspection, host)))
