"""Wording that several device views share."""

from inspector.model.source import Location
from inspector.render.blocks import Text

NO_CODE = Text("No code was disassembled. In a large file, select kernels with `-k NAME`.", "muted")


def line_text(at: Location, main_file: str | None) -> str:
    """`line 7` in the main file, and `tile.cuh:7` in any other."""
    return f"line {at.line}" if at.file == main_file else str(at)
