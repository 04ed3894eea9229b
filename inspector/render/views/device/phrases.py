"""Wording that several device views share."""

from inspector.render.blocks import Text

NO_CODE = Text("No code was disassembled. In a large file, select kernels with `-k NAME`.", "muted")
