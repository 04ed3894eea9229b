"""The analyses that need a finished Inspection and its executed host code: launch verdicts, timelines and findings."""

from msgspec.structs import replace

from inspector.analysis.checks.static import with_checks
from inspector.analysis.findings.collect import collect_findings
from inspector.analysis.host.assumed_names import with_assumed_names
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.launches import LaunchAnalysis
from inspector.analysis.host.timeline import find_timelines
from inspector.analysis.launch.verdicts import Judge
from inspector.model.program import Inspection
from inspector.source.outline import Outline


def run_source_analyses(
    inspection: Inspection, outlines: list[Outline], host: HostFacts, tile_code: set[str]
) -> Inspection:
    analysis = LaunchAnalysis(host, Judge(inspection, tile_code), inspection.assumptions)
    inspection = replace(inspection, launches=tuple(map(analysis.judged, inspection.launches)))
    inspection = with_checks(replace(inspection, timelines=find_timelines(inspection, host, analysis)))
    findings = collect_findings(inspection, outlines, host, analysis)
    return with_assumed_names(replace(inspection, findings=findings), host)
