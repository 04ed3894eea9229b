"""Adds the results that need an extra compile: type layouts and host assembly."""

from msgspec.structs import replace

from inspector.analysis.findings.layout_differs import iter_layout_differences
from inspector.analysis.host.types.probing import TypeProbe
from inspector.errors import FormatError, TimeLimitError, ToolkitError
from inspector.model.capture import Capture, Note, Request
from inspector.model.layouts import Types
from inspector.model.probes import HostAssembly
from inspector.model.program import Inspection
from inspector.render.layout_words import risk_cause
from inspector.source.outline import Outline
from inspector.toolchain.probes.assembly import probe_assembly
from inspector.toolchain.probes.types import probe_types

_FAILURES = (FormatError, TimeLimitError, ToolkitError)  # a failed probe does not fail the report


def with_probes(
    inspection: Inspection, captured: Capture, outlines: list[Outline], request: Request, *, use_cache: bool
) -> Inspection:
    if "types" in request.views or inspection.layout_risks:
        inspection = _with_types(inspection, _types(TypeProbe(captured, outlines, inspection), request, use_cache))
    if "host" in request.views:
        try:
            assembly = probe_assembly(request, captured.sources, use_cache=use_cache)
        except _FAILURES as error:
            assembly = HostAssembly(failure=str(error))
        inspection = replace(inspection, host_assembly=assembly)
    return inspection


def _types(probe: TypeProbe, request: Request, use_cache: bool) -> Types:
    try:
        return probe.read(probe_types(request, probe.spellings, probe.capture.sources, use_cache=use_cache))
    except _FAILURES as error:
        return Types(failure=str(error))


def _with_types(inspection: Inspection, types: Types) -> Inspection:
    risks, notes = inspection.layout_risks, inspection.notes
    if risks and types.failure:
        unknown = f"Host and device may lay out the parameters differently, because {risk_cause(risks[0])}."
        notes += (Note(f"{unknown} The check failed:", types.failure),)
    findings = (*iter_layout_differences(types, risks), *inspection.findings)
    return replace(inspection, types=types, findings=findings, notes=notes)
