"""What a run printed, and what it found."""

import signal

from msgspec.structs import replace

from inspector.model.program import Inspection
from inspector.model.run import Run
from inspector.render.blocks import Block, Code, Text
from inspector.render.views.findings import finding_blocks, show_findings
from inspector.render.views.source.diagnostics import diagnostic_blocks
from inspector.render.words import count, shorten

_PAGE_CHARACTERS = 100_000


def output_view(run: Run) -> list[Block]:
    output = Code(run.output) if run.output.strip() else Text("The program printed nothing.", "muted")
    return [output, *_ending(run), *finding_blocks(show_findings(run.findings)), *_notes(run), _device(run)]


def output_section(inspection: Inspection) -> list[Block]:
    """For a report, which shows the findings elsewhere."""
    run = inspection.run
    if run is None:
        return []
    shown = replace(run, output=shorten(run.output, _PAGE_CHARACTERS), findings=())
    return output_view(shown)


def run_summary(run: Run) -> list[Block]:
    """What `cuinspect run` prints after the program's own output."""
    if run.status is None and not run.stopped:
        return diagnostic_blocks(run.diagnostics)
    findings = count(len(run.findings), "finding") if run.findings else "no findings"
    total = f"{'Before that: ' if run.stopped else ''}{count(len(run.launches), 'launch', 'launches')}"
    return [
        *diagnostic_blocks(run.diagnostics),
        *finding_blocks(show_findings(run.findings)),
        *_notes(run),
        *_ending(run),
        Text(f"{total} simulated on {run.arch}, {findings}.", "muted"),
    ]


def _notes(run: Run) -> list[Block]:
    return [Text(str(note), "muted") for note in run.notes]


def _ending(run: Run) -> list[Block]:
    if run.status is None:
        return [Text(str(run.stopped), "error")]
    if run.status < 0:
        return [Text(f"The program was killed by a signal: {signal.strsignal(-run.status)}.", "error")]
    return [Text(f"The program exited with status {run.status}.", "warning")] if run.status else []


def _device(run: Run) -> Text:
    return Text(f"Run on a simulated {run.arch} GPU." if run.arch else "Run on a real GPU.", "muted")
