"""Findings as the summary, a page's margin and its table of kernels show them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from inspector.model.device_findings import Race
from inspector.model.findings import Finding, LaunchFails
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render import device_findings, run_findings  # noqa: F401 (they register their messages)
from inspector.render.blocks import Block, Figure, Group, Mark, Text, Tone
from inspector.render.findings import describe
from inspector.render.views.names import short_names, with_short_names
from inspector.render.views.race_picture import race_picture
from inspector.render.words import sentences, shorten

_LONGEST_CODE = 60


class ShownFinding(Record):
    """A finding with its sentences."""

    finding: Finding
    message: str
    evidence: str
    advice: str

    @property
    def kind(self) -> str:
        return self.finding.kind

    @property
    def at(self) -> Location | None:
        return self.finding.at


def shown_findings(inspection: Inspection) -> list[ShownFinding]:
    return show_findings(inspection.findings, inspection.kernels) if inspection.findings else []


def show_findings(findings: Iterable[Finding], all_kernels: Iterable[Kernel] = ()) -> list[ShownFinding]:
    kernels = {kernel.symbol: kernel for kernel in all_kernels}
    names = short_names(kernels.values())
    shown = []
    for finding in findings:
        headline, evidence, advice = describe(finding)
        headline = with_short_names(headline, filter(None, map(kernels.get, finding.symbols)), names)
        shown.append(ShownFinding(finding, headline, evidence, advice))
    return shown


def tone_of(finding: Finding | ShownFinding) -> Tone:
    return "error" if finding.kind == LaunchFails.kind else "warning"


def findings_view(inspection: Inspection) -> list[Block]:
    return finding_blocks(shown_findings(inspection))


def finding_blocks(findings: Iterable[ShownFinding]) -> list[Block]:
    texts: list[Block] = []
    for shown in findings:
        texts.append(Text(shown.message, tone_of(shown), shown.at))
        texts += [Text(f"    {text}") for text in (shown.evidence, shown.advice) if text]
    return [Group("Findings", tuple(texts))] if texts else []


def finding_marks(inspection: Inspection) -> Iterator[Mark]:
    """A mark on a launch shows whichever kernel is selected, because the launch may reach none."""
    launches = {launch.at for launch in inspection.launches}
    for shown in shown_findings(inspection):
        finding, title = shown.finding, shown.message
        explanation: list[Block] = [Text(sentences(shown.evidence, shown.advice))]
        explanation += [race_picture(finding)] if isinstance(finding, Race) else []
        for at in finding.locations:
            others = [
                Text(f"`{_code(inspection, other)}`", "muted", other) for other in finding.locations if other != at
            ]
            blocks = (*explanation, *others)
            symbols = () if at in launches else shown.finding.symbols
            for symbol in symbols or (None,):
                yield Mark(at, "!", title, tone_of(shown), blocks, symbol)


def _code(inspection: Inspection, at: Location) -> str:
    lines = (line for file in inspection.files if file.name == at.file for line in file.lines[at.line - 1 : at.line])
    return shorten(next((line.text for line in lines), "…").strip().replace("`", "'"), _LONGEST_CODE)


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
