"""The compilers' errors, warnings and remarks."""

from collections.abc import Iterable

from inspector.model.program import Inspection
from inspector.model.source import Diagnostic
from inspector.render.blocks import Block, Code, Text, Tone


def diagnostics_view(inspection: Inspection) -> list[Block]:
    return diagnostic_blocks(inspection.diagnostics) or [Text("The compilers reported nothing.", "muted")]


def diagnostic_blocks(diagnostics: Iterable[Diagnostic]) -> list[Block]:
    """A hint that applies to several messages is given after the first."""
    blocks: list[Block] = []
    hints = set()
    for diagnostic in diagnostics:
        tone: Tone = "error" if diagnostic.severity == "error" else "warning"
        blocks.append(Text(f"{diagnostic.severity} from {diagnostic.tool}", tone, diagnostic.at))
        blocks.append(Code(diagnostic.detail or diagnostic.message))
        if diagnostic.hint and diagnostic.hint not in hints:
            hints.add(diagnostic.hint)
            blocks.append(Text(diagnostic.hint))
    return blocks
