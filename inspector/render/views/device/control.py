"""The control bits beside a SASS instruction."""

from inspector.model.code import Control

CONTROL_LEGEND = (
    "stall: cycles before the warp's next instruction. wait: scoreboards that must be zero first. "
    "set: the scoreboard held until the result is written (w) or the sources are read (r)."
)


def control_cells(control: Control | None) -> tuple[str, str, str]:
    """The columns that the legend names."""
    if control is None:
        return "", "", ""
    held = (f"{until}{number}" for until, number in (("w", control.writes), ("r", control.reads)) if number is not None)
    return str(control.stall), "".join(map(str, control.waits)), "".join(held)
