"""The few things that an engineer would want pulled to the top."""

from inspector.model.program import Inspection
from inspector.model.source import Finding
from inspector.render.blocks import Block, Group, Text, Tone


def shown_findings(inspection: Inspection) -> list[Finding]:
    """With `-k`, those about other kernels are left out."""
    symbols = {kernel.symbol for kernel in inspection.kernels}
    return [f for f in inspection.findings if not inspection.selection or not symbols.isdisjoint(f.symbols)]


def tone_of(finding: Finding) -> Tone:
    return "error" if finding.kind == "launch_fails" else "warning"


def findings_view(inspection: Inspection) -> list[Block]:
    texts = tuple(
        Text(f"{finding.message} {finding.evidence} {finding.advice}", tone_of(finding), finding.at)
        for finding in shown_findings(inspection)
    )
    return [Group("Findings", texts)] if texts else []
