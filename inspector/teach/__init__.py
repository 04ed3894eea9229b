"""Teaching material: chapters, markers and notebooks."""
