"""A Comparison as terminal text."""

import re

from click import style

from inspector.model.changes import Comparison
from inspector.render.blocks import Code
from inspector.render.terminal import to_terminal
from inspector.render.views.diff.changes import changes_view

_LISTING_ROW = re.compile(r"^( {4})([-+<>~]|  \.\.\.| +\^|//)(.*)$", re.M)
_VERDICT = re.compile(r"(?<=  )(?:changed|added|removed)(?=,|  |$)", re.M)
_COLOURS = {"-": "red", "+": "green", "<": "cyan", ">": "cyan", "^": "yellow"}


def comparison_text(comparison: Comparison, *, spelling: bool, listings: bool, colour: bool) -> str:
    if listings and any(step.raw is not None for step in comparison.steps):
        painted = to_terminal([Code("".join(step.raw or "" for step in comparison.steps))])
        return "\n".join(line.removeprefix("    ") for line in painted.split("\n"))  # as `diff -u` prints it
    text = to_terminal(changes_view(comparison, spelling=spelling, listings=listings), colour=colour)
    if colour:
        text = _VERDICT.sub(lambda match: style(match[0], fg="yellow", bold=True), _LISTING_ROW.sub(_paint, text))
    return text


def _paint(row: re.Match[str]) -> str:
    indent, sign, code = row.groups()
    tint = _COLOURS.get(sign[-1])
    return indent + (style(sign + code, fg=tint) if tint else style(sign + code, bold=sign == "//", dim=sign != "//"))
