"""The entries of a PTX module, found without reading their bodies. A library holds gigabytes of those.

.visible .entry k(.param .u64 p)
.maxntid 256, 1, 1
{
"""

import re
from collections.abc import Callable, Iterator

from inspector.errors import FormatError
from inspector.formats.ptx import parse_ptx
from inspector.model.code import PtxModule

_SETTINGS = re.compile(r"^[ \t]*(?:\.version\s+[\d.]+|\.target\s+\w+)", re.M)
_ENTRY = re.compile(r"\.entry\s+(?P<name>[\w$%]+)(?:[^{;/.]++|//[^\n]*+|\.pragma\s[^;]*+;|\.(?!entry\b)|/)*+\{")
_BRACE = re.compile(r'[{}]|//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.S)
_LINKAGE = re.compile(r"(?:[ \t]*\.(?:visible|weak))*[ \t]*")
_LONGEST_LINKAGE = 80


def parse_outline(text: str, artifact: str) -> PtxModule:
    """The module's version, target and entries. Every body is left empty."""
    settings = [match[0] for _, match in zip(range(2), _SETTINGS.finditer(text), strict=False)]
    if len(settings) < 2:
        raise FormatError(artifact, "line 1", "a .version and a .target directive")
    return parse_ptx("\n".join([*settings, *(entry[0] + "}" for entry in _iter_entries(text))]), artifact)


def keep_entries(text: str, is_wanted: Callable[[str], bool]) -> str:
    """The same module, with the bodies of the other entries emptied."""
    pieces, done = [], 0
    for entry in _iter_entries(text):
        if entry.start() >= done and not is_wanted(entry["name"]):
            pieces.append(text[done : entry.end()])
            done = _closing_brace(text, entry.end())
    return "".join([*pieces, text[done:]])


def _iter_entries(text: str) -> Iterator[re.Match[str]]:
    for entry in _ENTRY.finditer(text):
        before = text[max(0, entry.start() - _LONGEST_LINKAGE) : entry.start()].rpartition("\n")[2]
        if _LINKAGE.fullmatch(before):  # else it stands in a comment or a string
            yield entry


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for token in _BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.start()
    return len(text)
