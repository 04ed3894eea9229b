"""The compilers' errors, warnings and remarks."""

from collections.abc import Iterable

from inspector.model.program import Inspection
from inspector.model.source import Diagnostic
from inspector.render.blocks import Block, Code, Text


def diagnostics_view(inspection: Inspection) -> list[Block]:
    return diagnostic_blocks(inspection.diagnostics) or [Text("The compilers reported nothing.", "muted")]


def diagnostic_blocks(diagnostics: Iterable[Diagnostic]) -> list[Block]:
    return [block for diagnostic in diagnostics for block in _diagnostic(diagnostic)]


def _diagnostic(diagnostic: Diagnostic) -> list[Block]:
    title = f"{diagnostic.severity} from {diagnostic.tool}"
    blocks: list[Block] = [
        Text(title, "error" if diagnostic.severity == "error" else "warning", diagnostic.at),
        Code(diagnostic.detail or diagnostic.message),
    ]
    return [*blocks, Text(diagnostic.hint)] if diagnostic.hint else blocks
