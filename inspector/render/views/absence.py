"""What a view says when it has nothing to show."""

from inspector.model.program import Inspection
from inspector.render.blocks import Text


def absent(inspection: Inspection, thing: str, otherwise: str) -> Text:
    return Text(f"No {thing}: {'the compile failed before that step' if inspection.failed else otherwise}.", "muted")


def not_probed(inspection: Inspection, view: str) -> Text:
    how = (
        f"it needs an extra compile, so run the command again with `--view {view}`"
        if inspection.steps
        else "it needs the source"
    )
    return absent(inspection, f"{view} view", how)


def no_kernels(inspection: Inspection) -> Text:
    return absent(inspection, "kernels", "this file defines or instantiates none")
