"""The few things that an engineer would want pulled to the top."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.model.program import Inspection, Target
from inspector.model.source import Finding
from inspector.render.blocks import Block, Figure, Group, Mark, Text, Tone
from inspector.render.views.names import short_names, with_short_names


def shown_findings(inspection: Inspection) -> list[Finding]:
    """With `-k`, those about other kernels are left out. One about no kernel, such as a bad copy, may harm any."""
    kernels = {kernel.symbol: kernel for kernel in inspection.kernels}
    shown = [f for f in inspection.findings if not (inspection.selection and f.symbols) or kernels.keys() & f.symbols]
    names = short_names(kernels.values()) if shown else {}
    return [
        replace(f, message=with_short_names(f.message, filter(None, map(kernels.get, f.symbols)), names)) for f in shown
    ]


def tone_of(finding: Finding) -> Tone:
    return "error" if finding.kind == "launch_fails" else "warning"


def findings_view(inspection: Inspection) -> list[Block]:
    texts = tuple(
        Text(f"{finding.message} {finding.evidence} {finding.advice}", tone_of(finding), finding.at)
        for finding in shown_findings(inspection)
    )
    return [Group("Findings", texts)] if texts else []


def finding_marks(inspection: Inspection) -> Iterator[Mark]:
    """One at a launch is there whichever kernel is selected, since the launch may reach none."""
    launches = {launch.at for launch in inspection.launches}
    for finding in shown_findings(inspection):
        if finding.at:
            title, blocks = finding.message.replace("`", ""), (Text(f"{finding.evidence} {finding.advice}"),)
            for symbol in (finding.at not in launches and finding.symbols) or (None,):
                yield Mark(finding.at, "!", title, tone_of(finding), blocks, symbol)


def finding_figures(inspection: Inspection, _: Target) -> dict[str, Figure]:
    found = defaultdict(list)
    for finding in inspection.findings:
        for symbol in finding.symbols:
            found[symbol].append(finding)

    def figure(findings: list[Finding]) -> Figure:
        worst = max(findings, key=lambda finding: tone_of(finding) == "error")
        kinds = dict.fromkeys(finding.kind.replace("_", " ") for finding in (worst, *findings))
        return Figure(", ".join(kinds), len(findings), tone_of(worst), worst.at)

    return {symbol: figure(findings) for symbol, findings in found.items()}
