"""A listing cut at its top level, to see what it defines and whether it could be a file.

Listings are often not C++ at all, so this only counts brackets. The compiler has the last word.
"""

import re
from collections.abc import Iterator
from typing import Literal

from inspector.formats.brackets import bracket_end
from inspector.model.record import Record
from inspector.teach.read.shapes import masked

Role = Literal["include", "macro", "directive", "function", "type", "variable", "prototype", "statement"]

_BOUNDARY = re.compile(r"^[ \t]*#(?:.*\\\n)*.*|[(){};]", re.M)
_DECLARATION_GOES_ON = re.compile(r"\s*(?:\w+\s*)?[;,]")
_ATTRIBUTE = re.compile(r"\b(?:__(?:launch_bounds|align|cluster_dims|attribute|maxnreg)__|alignas|__declspec)\s*(?=\()")
_ARGUMENTS = r"<(?:[^<>;]|<(?:[^<>;]|<[^<>;]*>)*>)*>"  # of a template, three deep
_TEMPLATE = re.compile(rf"template\s*{_ARGUMENTS}")
_CONTROL = re.compile(r"(?:for|if|else|while|do|switch|try|return|case|break|continue|delete|goto)\b|\.\.\.|…|[{}]")
_TYPE = re.compile(
    r"(?:struct|class|union|enum(?:\s+class)?|namespace)\b\s*(\w*)\s*(?:<.*>\s*)?(?:final\s*)?(?:[:{;])", re.S
)
_NAME = rf"[\w:]++(?:{_ARGUMENTS}[\w:]*+)?"
_DECLARED = re.compile(rf"{_NAME}(?:[\s*&]+{_NAME})*?[\s*&]+(?:\w+::)*(operator\W+?|\w+)\s*([(=\[;,{{])")
_ELISION = re.compile(r"…|(?:^|[=;{}(,]|<<<)[ \t]*\.\.\.(?!\s*[\w&])", re.M)
_VARIADIC = re.compile(r"catch\s*\(\s*\.\.\.|^[ \t]*#\s*define.*|[\w*&]\s+[*&]*\w+\s*,\s*\.\.\.\s*\)", re.M)


class Piece(Record):
    role: Role
    names: tuple[str, ...]  # that it defines
    text: str
    offset: int  # lines from the listing's first


def split_pieces(listing: str) -> list[Piece]:
    code = masked(listing)
    pieces = []
    offset = previous_start = 0
    for start, end in _iter_spans(code):
        start = end - len(code[start:end].lstrip())
        if start < end:
            role, names = _role_and_names(code[start:end])
            offset += listing.count("\n", previous_start, start)
            previous_start = start
            pieces.append(Piece(role, names, listing[start:end], offset))
    return pieces


def identifiers(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", masked(text)))


def has_main(pieces: list[Piece]) -> bool:
    return any(piece.role == "function" and piece.names == ("main",) for piece in pieces)


def why_incomplete(listing: str, pieces: list[Piece]) -> str | None:
    """What shows that the author did not mean this as a whole file."""
    code = masked(listing)
    if _ELISION.search(_VARIADIC.sub("", code)):
        return "It has `...` in place of some code."
    if has_main(pieces):
        return None
    if code.count("{") != code.count("}"):
        return "Its braces do not pair up."
    if any(piece.role == "statement" for piece in pieces):
        return "It has statements outside any function."
    return None if is_worth_compiling(pieces) else "It defines no function."


def is_worth_compiling(pieces: list[Piece]) -> bool:
    """`int x = 42;` would compile too, but as a global variable, which is not what the chapter says."""
    return any(
        piece.role == "function"
        or (piece.role == "type" and "{" in piece.text)
        or (piece.role == "variable" and re.search(r"\b__(?:device|constant|managed)__\b", piece.text))
        or (piece.role == "macro" and "__global__" in piece.text)
        for piece in pieces
    )


def _iter_spans(code: str) -> Iterator[tuple[int, int]]:
    start = depth = 0
    for match in _BOUNDARY.finditer(code):
        mark = match[0]
        if mark in ("(", "{"):
            depth += 1
        elif mark in (")", "}"):
            depth = max(0, depth - 1)
        if depth or mark == ")":
            continue
        if "#" in mark:
            yield start, match.start()
            start = match.start()
        elif mark == "}" and _DECLARATION_GOES_ON.match(code, match.end(), match.end() + 200):
            continue  # a struct or an initialiser ends at its semicolon
        yield start, match.end()
        start = match.end()
    yield start, len(code)


def _role_and_names(code: str) -> tuple[Role, tuple[str, ...]]:
    if macro := re.match(r"#\s*define\s+(\w+)", code):
        return "macro", (macro[1],)
    if code.startswith("#"):
        return "include" if re.match(r"#\s*include", code) else "directive", ()
    while attribute := _ATTRIBUTE.search(code):
        code = code[: attribute.start()] + code[bracket_end(code, attribute.end()) :]
    code = _TEMPLATE.sub("", code).strip()
    if _CONTROL.match(code):
        return "statement", ()
    if code == ";" or code.startswith("static_assert"):
        return "directive", ()
    if re.match(r"using\s+(?!\w+\s*=)|namespace\s+\w+\s*=", code):
        return "include", ()  # like an include, it brings in names that cannot be seen here
    if alias := re.match(r"using\s+(\w+)|typedef\b.*?(\w+)\W*;$", code, re.S):
        return "type", (alias[1] or alias[2],)
    if kind := _TYPE.match(code):
        members = re.findall(r"[{,]\s*(\w+)", code) if code.startswith("enum") else ()
        return "type", tuple(filter(None, (kind[1], *members)))
    if re.match(r"extern\s*\{", code):
        return "function", ()
    declared = _DECLARED.match(code[:2000])
    if not declared:
        constructor = re.match(r"[\w:~]+\s*\(.*\).*\}$", code, re.S)  # or a macro that writes a function's head
        return "function" if constructor else "statement", ()
    name, follower = declared.groups()
    if follower != "(":
        return "variable", (name, *re.findall(r",\s*[*&]*(\w+)\s*=", code))
    return "function" if re.search(r"\}\s*;?$", code) else "prototype", (name,)
