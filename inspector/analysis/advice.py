"""What follows from a finished Inspection and its syntax: verdicts, findings and names for margin notes."""

from msgspec.structs import replace

from inspector.analysis.constants import Constants
from inspector.analysis.findings import collect_findings
from inspector.analysis.indices import with_fixed_locals
from inspector.analysis.outline import Outline
from inspector.analysis.verdicts import Judge
from inspector.model.program import Inspection


def advise(inspection: Inspection, outlines: list[Outline], host_imports: frozenset[str]) -> Inspection:
    passes = {outline.arch: Constants(outline.syntax) for outline in outlines}
    host = passes.get(None)
    if host is None or inspection.failed:
        return inspection
    devices = {arch: constants for arch, constants in passes.items() if arch}
    # Kept files have no commands, but their stub leaves the registration to the device linker.
    is_relocatable = any(step.stage == "assemble" and "--compile-only" in step.command for step in inspection.steps)
    is_relocatable |= bool(inspection.host and "RegisterLinkedBinary" in inspection.host.registration)
    inspection = replace(
        inspection,
        launches=Judge(inspection, host_imports, is_relocatable=is_relocatable).judge(host, list(devices.values())),
        functions=with_fixed_locals(inspection.functions, [(o, devices[o.arch]) for o in outlines if o.arch]),
    )
    return replace(inspection, findings=collect_findings(inspection, host, devices))
