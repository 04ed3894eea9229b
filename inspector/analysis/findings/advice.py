"""What follows from a finished Inspection and its syntax: verdicts, findings and names for margin notes."""

from msgspec.structs import replace

from inspector.analysis.findings.collect import collect_findings
from inspector.analysis.host.origins import Origins
from inspector.analysis.host.timeline import find_timelines
from inspector.analysis.launch.verdicts import Judge
from inspector.analysis.source.fixed_locals import with_fixed_locals
from inspector.cxx.constants import Constants
from inspector.cxx.outline import Outline
from inspector.model.program import Inspection


def advise(
    inspection: Inspection, outlines: list[Outline], host_imports: frozenset[str], tile_code: set[str]
) -> Inspection:
    assumed = dict(inspection.assumptions.values)
    passes = {outline.arch: Constants(outline.scopes, assumed) for outline in outlines}
    host = passes.get(None)
    if host is None or inspection.failed:
        return inspection
    devices = {arch: constants for arch, constants in passes.items() if arch}
    # Kept files have no commands, but their stub leaves the registration to the device linker.
    is_relocatable = any(step.stage == "assemble" and "--compile-only" in step.command for step in inspection.steps)
    is_relocatable |= bool(inspection.host and "RegisterLinkedBinary" in inspection.host.registration)
    judge = Judge(inspection, host_imports, tile_code, is_relocatable=is_relocatable)
    device_passes = [(outline, devices[outline.arch]) for outline in outlines if outline.arch]
    origins = Origins(host)
    inspection = replace(
        inspection,
        launches=judge.judge(host, list(devices.values())),
        variable_names=tuple(name for name in assumed if host.scopes.bindings(name)),
        functions=with_fixed_locals(inspection.functions, device_passes),
        timelines=find_timelines(outlines[0], origins),
    )
    return replace(inspection, findings=collect_findings(inspection, outlines[0], origins, devices))
