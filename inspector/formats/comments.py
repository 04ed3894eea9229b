"""Telling C++ code from its comments and literals."""

import re
from collections.abc import Iterator

from inspector.formats.brackets import LITERAL

RAW_STRING = r'\b(?:u8|[uUL])?R"(?P<delimiter>[^\s()\\]{0,16})\((?s:.*?)(?:\)(?P=delimiter)"|\Z)'
_NOT_CODE = re.compile(rf"(?=[\"'/RLUu])(?:{RAW_STRING}|{LITERAL}|(?P<comment>//(?:\\\n|.)*|/\*(?s:.*?)(?:\*/|\Z)))")


def iter_comments(code: str) -> Iterator[re.Match[str]]:
    return (match for match in _NOT_CODE.finditer(code) if match["comment"])


def blank_comments(code: str, *, literal_fill: str | None = None) -> str:
    """Comments become spaces, and literals `literal_fill` if that is given. Every offset and line stays as it is."""

    def blanked(match: re.Match[str]) -> str:
        fill = " " if match["comment"] else literal_fill
        return "\n".join([fill * len(line) for line in match[0].split("\n")]) if fill else match[0]

    return _NOT_CODE.sub(blanked, code)
