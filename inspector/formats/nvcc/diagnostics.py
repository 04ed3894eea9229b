"""Messages of the front end, the host compiler and ptxas.

k.cu(21): warning #549-D: variable "a" is used before its value is set
k.cu:4:61: warning: conversion from 'double' to 'float' may change value [-Wfloat-conversion]
ptxas k.ptx, line 30; error   : Feature 'redux' requires .target sm_80 or higher
ptxas info    : (C7508) Potential Performance Loss: 'setmaxnreg' ignored; unable to determine register count at entry.
"""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from msgspec.structs import replace

from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.record import Record
from inspector.model.source import Diagnostic, Location, Severity

_MILD_SEVERITIES: dict[str, Severity] = {
    "warning": "warning",
    "advisory": "warning",
    "remark": "remark",
    "info": "remark",
    "note": "remark",
}
_SEVERITY = (
    r"(?i:(?:catastrophic |fatal |internal |command-line )?(?P<severity>error|fatal|warning|advisory|remark|info))"
)
# Patterns stay text until they are used, since most compiles print nothing.
_HEADS = [
    rf"{start}{_SEVERITY}(?: #\d+(?:-D)?)?\s*: (?P<message>.*)"
    for start in (
        r"(?P<file>\S.*?)\((?P<line>\d{1,9})\): ",
        r"(?P<file>\S.*?):(?P<line>\d{1,9}):(?:\d+:)? ",
        r"ptxas (?P<file>\S+), line (?P<line>\d{1,9}); ",
        r"(?:[\w+<>.-]+:? )?",
    )
]
# Any other note continues the message before it.
_HEADS.append(r"(?P<file>\S.*?):(?P<line>\d{1,9}):(?:\d+:)? (?P<severity>note): (?P<message>.?#pragma message.*)")
# gcc says how it got to a place before it says what is wrong there.
_PREAMBLE = re.compile(r"In file included from |\s+from \S.*[:,]$|\S.*: (?:In |At )|\S.*:\d+:\s+(?:required|recurs)")
_NOISE = re.compile(
    # The statistics of `ptxas -v`, which plain nvcc does not print.
    r"ptxas info\s*: (?:\d+ bytes |Compiling entry |Function properties |Used \d+ |Compile time |Overriding )"
    r"|\s+\d+ bytes stack frame|Remark: The warnings can|\d+ (?:catastrophic )?errors? detected"
    r"|[Cc]ompilation terminated|ptxas fatal\s*: Ptx assembly aborted"
)
_PLACES = (
    r"(?: at|from) line (?P<line>\d{1,9}) of (?P<file>.+)$",
    r"^\s*(?P<file>\S.*?)\((?P<line>\d{1,9})\): here",
    r"^(?:In file included from |\s+from )?(?P<file>[^\s:][^:]*):(?P<line>\d{1,9})[:,]",
)
_QUOTE = r"(?m)^(?P<head>(?P<file>\S.*?)\((?P<line>\d{1,9})\): .*\n(?:.+\n)*?)  (?P<quoted>.*)\n  (?P<indent>[ \t]*)\^$"
_TOKEN = re.compile(r"\w+|\S")
_LONGEST_QUOTE = 2000  # characters; aligning two lines takes the square of their length
_SPILLS = re.compile(
    r"Compiling entry function '([^']+)'"
    r"|Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
)


class Spills(Record):
    """One function's stack frame and register spills, in bytes."""

    symbol: str
    entry: str  # the kernel that ptxas was compiling
    frame: int
    stores: int
    loads: int


def parse_diagnostics(text: str, tool: str) -> list[Diagnostic]:
    found: list[tuple[re.Match[str], list[str]]] = []
    preamble: list[str] = []
    for row in text.split("\n"):
        if not row.strip() or _NOISE.match(row):
            continue
        if head := next(filter(None, (re.match(pattern, row) for pattern in _HEADS)), None):
            found.append((head, [*preamble, row]))
            preamble = []
        elif _PREAMBLE.match(row):
            preamble.append(row)
        elif found:
            found[-1][1].append(row)
    return [_diagnostic(head, "\n".join(rows), tool) for head, rows in found]


def places_named(detail: str) -> list[Location]:
    """The includes and instantiations that led to a message."""
    matches = (re.search(pattern, row) for row in detail.split("\n") for pattern in _PLACES)
    return [_place(match) for match in matches if match]


def with_lines_as_written(detail: str, sources: Mapping[str, str]) -> str:
    """The front end quotes a line after the preprocessor, where `__global__` is `__attribute__((global))`."""

    def requoted(match: re.Match[str]) -> str:
        at = _place(match)
        rows = sources.get(at.file, "").split("\n", at.line)
        written = rows[at.line - 1].strip() if 0 < at.line <= len(rows) else ""
        column = _column_in(written, match["quoted"], len(match["indent"]))
        if column is None:
            return match[0]
        indent = re.sub(r"[^\t]", " ", written[:column])
        return f"{match['head']}  {written}\n  {indent}^"

    return re.sub(_QUOTE, requoted, detail)


def _column_in(written: str, expanded: str, column: int) -> int | None:
    """Maps a column of the preprocessed line to the line as written, or returns None to keep the original quote."""
    old, new = list(_TOKEN.finditer(expanded)), list(_TOKEN.finditer(written))
    old_words, new_words = [token[0] for token in old], [token[0] for token in new]
    is_related = any(word.isidentifier() for word in {*old_words} & {*new_words})  # else a #line points elsewhere
    if old_words == new_words or not is_related or max(len(written), len(expanded)) > _LONGEST_QUOTE:
        return None
    marked = sum(token.end() <= column for token in old)
    for change, start, end, new_start, _ in SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes():
        if start <= marked < end and new_start < len(new):
            return new[new_start + (marked - start if change == "equal" else 0)].start()
    return None


def iter_spills(statistics: str) -> Iterator[Spills]:
    """Parses the output of `ptxas -v`."""
    entry = ""
    for begun, symbol, frame, stores, loads in _SPILLS.findall(statistics):
        entry = begun or entry
        if symbol:
            yield Spills(symbol, entry, int(frame), int(stores), int(loads))


def _place(match: re.Match[str]) -> Location:
    return Location(normalise_path(match["file"]), int(match["line"]))


def _diagnostic(head: re.Match[str], detail: str, tool: str) -> Diagnostic:
    severity = _MILD_SEVERITIES.get(head["severity"].lower(), "error")
    at = _place(head) if "file" in head.re.groupindex else None
    diagnostic = Diagnostic(severity, tool, head["message"].strip(), at, detail)
    # ptxas files these under "info", though they cost more than most of its warnings.
    is_understated = severity == "remark" and diagnostic.is_performance_warning
    return replace(diagnostic, severity="warning") if is_understated else diagnostic
