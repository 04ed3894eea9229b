"""Messages of the front end, the host compiler and ptxas.

k.cu(21): warning #549-D: variable "a" is used before its value is set
k.cu:4:61: warning: conversion from 'double' to 'float' may change value [-Wfloat-conversion]
ptxas k.ptx, line 30; error   : Feature 'redux' requires .target sm_80 or higher
"""

import re

from inspector.formats.preprocessed import normalise_path
from inspector.model.source import Diagnostic, Location, Severity

_SEVERITY = r"(?i:(?:catastrophic |fatal |internal |command-line )?(?P<severity>error|fatal|warning|remark))"
_HEADS = [
    re.compile(rf"{start}{_SEVERITY}(?: #\d+(?:-D)?)?\s*: (?P<message>.*)")
    for start in (
        r"(?P<file>\S.*?)\((?P<line>\d{1,9})\): ",
        r"(?P<file>\S.*?):(?P<line>\d{1,9}):(?:\d+:)? ",
        r"ptxas (?P<file>\S+), line (?P<line>\d{1,9}); ",
        r"(?:[\w+<>.-]+:? )?",
    )
]
# gcc says how it got to a place before it says what is wrong there.
_PREAMBLE = re.compile(r"In file included from |\s+from \S.*[:,]$|\S.*: (?:In |At )|\S.*:\d+:\s+(?:required|recurs)")
_NOISE = re.compile(
    r"ptxas info|\s+\d+ bytes stack frame|Remark: The warnings can|\d+ (?:catastrophic )?errors? detected"
    r"|[Cc]ompilation terminated|ptxas fatal\s*: Ptx assembly aborted"
)
_PLACE = re.compile(
    r"""(?:\ at|from)\ line\ (?P<line>\d{1,9})\ of\ (?P<file>.+)$
      | ^\s*(?P<file2>\S.*?)\((?P<line2>\d{1,9})\):\ here
      | ^(?:In\ file\ included\ from\ |\s+from\ )?(?P<file3>[^\s:][^:\n]*):(?P<line3>\d{1,9})[:,]""",
    re.M | re.X,
)
_SPILLS = re.compile(
    r"Function properties for (\S+)\s+\d+ bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
)


def parse_diagnostics(text: str, tool: str) -> list[Diagnostic]:
    found: list[tuple[re.Match[str], list[str]]] = []
    preamble: list[str] = []
    for row in text.split("\n"):
        if not row.strip() or _NOISE.match(row):
            continue
        if head := next(filter(None, (pattern.match(row) for pattern in _HEADS)), None):
            found.append((head, [*preamble, row]))
            preamble = []
        elif _PREAMBLE.match(row):
            preamble.append(row)
        elif found:
            found[-1][1].append(row)
    return [_diagnostic(head, "\n".join(rows), tool) for head, rows in found]


def places_named(detail: str) -> list[Location]:
    """The includes and instantiations that led to a message."""
    groups = (
        (m["file"] or m["file2"] or m["file3"], m["line"] or m["line2"] or m["line3"]) for m in _PLACE.finditer(detail)
    )
    return [Location(normalise_path(file), int(line)) for file, line in groups]


def parse_spills(statistics: str) -> dict[str, tuple[int, int]]:
    """Bytes of spill stores and loads by symbol, from `ptxas -v`."""
    return {symbol: (int(stores), int(loads)) for symbol, stores, loads in _SPILLS.findall(statistics)}


def _diagnostic(head: re.Match[str], detail: str, tool: str) -> Diagnostic:
    word = head["severity"].lower()
    severity: Severity = "warning" if word == "warning" else "remark" if word == "remark" else "error"
    at = Location(normalise_path(head["file"]), int(head["line"])) if "file" in head.re.groupindex else None
    return Diagnostic(severity, tool, head["message"].strip(), at, detail)
