"""Finds the entries of a PTX module without parsing their bodies, which can total gigabytes in a library.

.visible .entry k(.param .u64 p)
.maxntid 256, 1, 1
{
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from inspector.errors import FormatError
from inspector.formats.ptx.module import blank_non_code, parse_ptx
from inspector.model.code import PtxFunction, PtxModule

_SETTINGS = re.compile(
    r"(?>(?:\s++|//[^\n]*+|/\*.*?\*/|#[ \t]*(?:line\b|\d)[^\n]*+)*)(\.version\s+[\d.]+|\.target\s+\w+)", re.S
)
_ENTRY = re.compile(
    r"\.entry\s+(?P<name>[\w$%]++)(?P<rest>(?>(?:[^{;/.]++|//[^\n]*+|\.pragma\s[^;]*+;|\.(?!entry\b)|/)*)\{)"
)
_IN_COMMENT_OR_STRING = re.compile(r'//|"[^"]*$')
_LONGEST_PREFIX = 200
_BRACE = re.compile(r'[{}]|//[^\n]*|"[^"\n]*"')


def decode_ptx(data: bytes | memoryview) -> str:
    """Decodes PTX text, which ends in NULs when it comes from a fatbin or from NVRTC."""
    return str(data, "utf-8-sig", "replace").rstrip("\0").replace("\r\n", "\n").replace("\r", "\n")


def looks_like_ptx(head: bytes) -> bool:
    return bool(_SETTINGS.match(decode_ptx(head)))


def parse_outline(text: str, artifact: str) -> PtxModule:
    """The module's version, target and entries. Every body is left empty."""
    version = _SETTINGS.match(text)
    target = version and _SETTINGS.match(text, version.end())
    if not version or not target:
        raise FormatError(artifact, "line 1", "a .version and a .target directive")
    entries = []
    for entry in _iter_entries(_without_long_comments(text)):
        try:
            shape = _shape(entry["rest"].replace(f"{entry['name']}_param_", "param_"))
        except FormatError:
            line = text.count("\n", 0, entry.start()) + 1
            raise FormatError(artifact, f"line {line}", "an entry's parameters") from None
        entries += [replace(function, symbol=entry["name"]) for function in shape]
    return replace(parse_ptx(f"{version[1]}\n{target[1]}", artifact), functions=tuple(entries))


def iter_entry_names(text: str) -> Iterator[str]:
    return (entry["name"] for entry in _iter_entries(_without_long_comments(text)))


def keep_entries(text: str, is_wanted: Callable[[str], bool]) -> str:
    """The same module, without the definitions of the other entries."""
    pieces, done, code = [], 0, _without_long_comments(text)
    for entry in _iter_entries(code):
        if entry.start() >= done and not is_wanted(entry["name"]):
            pieces.append(text[done : entry.start()].rstrip().removesuffix(".visible").removesuffix(".weak"))
            done = _closing_brace(code, entry.end()) + 1
    return "".join([*pieces, text[done:]])


@lru_cache(maxsize=1024)  # apart from their names, most entries in a library share a few signatures
def _shape(header: str) -> tuple[PtxFunction, ...]:
    return parse_ptx(f".version 1.0 .target sm_10 .entry k{header}}}").functions


def _without_long_comments(text: str) -> str:
    """Blanks block comments. Most modules have only line comments, which are cheaper to skip later."""
    return blank_non_code(text) if "/*" in text or ".source_begin" in text else text


def _iter_entries(text: str) -> Iterator[re.Match[str]]:
    for entry in _ENTRY.finditer(text):
        before = text[max(0, entry.start() - _LONGEST_PREFIX) : entry.start()].rpartition("\n")[2]
        if not _IN_COMMENT_OR_STRING.search(before):
            yield entry


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for token in _BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.start()
    return len(text)


def nvvm_version(text: str) -> str | None:
    """Reads the version from the comment at the top of nvcc's PTX: `// Based on NVVM 7.0.1`."""
    match = re.search(r"^// Based on NVVM (\d[\d.]*)", text[:1000], re.M)
    return match[1] if match else None
