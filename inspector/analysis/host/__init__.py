"""Host code: its symbolic execution, the launches and timelines that the traces show, and the layouts of its types."""
