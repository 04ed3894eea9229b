"""Classifies a listing by its syntax: a program, definitions, loose statements, or pseudocode."""

import re
from collections.abc import Sequence
from functools import cached_property

from inspector.cxx.excerpts import Piece, split_pieces
from inspector.teach.read.classify import masked

DOTS = r"(?:…|\.\.\.+|(?<![\w.])\.\.(?![\w./])|\. \. \.)"
_OMISSION = re.compile(rf"^[ \t]*{DOTS};?(?=[ \t]*$)|(?P<value>=[ \t]*{DOTS}(?=[ \t]*;))", re.M)  # lines, or a value
_ELISION = re.compile(rf"…|\?\?\?|\b_{{3,}}\b|(?:^|[=;{{}}(,\[]|<<<)[ \t]*{DOTS}(?!\s*[\w&])", re.M)
_VARIADIC = re.compile(r"catch\s*\(\s*\.\.\.|^[ \t]*#\s*define.*|[\w*&]\s+[*&]*\w+\s*,\s*\.\.\.\s*\)", re.M)
_EMPTY_BUT_FOR_DOTS = re.compile(rf"\{{\s*{DOTS};?\s*\}}")
_COMMENTED_GAP = re.compile(
    rf"(?://|/\*)(?:\s*{DOTS}|.*?(?:TODO|FIXME|\?\?\?|(?i:your code|code here|as (?:above|before)|omitted|not shown)))"
)
_BROKEN_MACRO = re.compile(r"^[ \t]*#[ \t]*define\s+(\w+).*\{[ \t]*$", re.M)
_PLACEHOLDER = re.compile(
    r"(?i)(?:kernel|function|func|type)_?name|(?:param(?:eter)?|arg(?:ument)?)s?_?list|return_?type"
)


class Structure:
    def __init__(self, text: str) -> None:
        self._code = masked(text)
        self.open_braces = self._code.count("{") - self._code.count("}")
        self.gap_rows = {text.count("\n", 0, gap.start()) for gap in _COMMENTED_GAP.finditer(text)}
        omissions = list(_OMISSION.finditer(self._code))
        self.has_dots = bool(omissions)
        for dots in reversed(omissions):
            text = text[: dots.start()] + ("= {}" if dots["value"] else "") + text[dots.end() :]
        self.lines = text.split("\n")
        self.ending = self._missing_ending(text)

    def _missing_ending(self, text: str) -> str:
        """The closing braces or final semicolon that an excerpt leaves out."""
        ends_with_call = self._code.rstrip().endswith(")") and not self.open_braces
        if ends_with_call and any(piece.role in ("statement", "variable") for piece in split_pieces(text)[-1:]):
            return ";"
        return "}" * self.open_braces

    @cached_property
    def pieces(self) -> Sequence[Piece]:
        return split_pieces("\n".join([*self.lines, self.ending]))

    @cached_property
    def has_main(self) -> bool:
        return any(piece.role == "function" and piece.defines == ("main",) for piece in self.pieces)

    @property
    def has_includes(self) -> bool:
        return any(piece.role == "include" for piece in self.pieces)

    @cached_property
    def has_statements(self) -> bool:
        """Whether it has code that belongs in a function. A lone `int x = 42;` is taken as a local variable."""
        roles = {piece.role for piece in self.pieces if not (piece.role == "variable" and is_global(piece))}
        is_file = bool(roles & {"function", "include", "prototype"})
        return not self.has_main and ("statement" in roles or ("variable" in roles and not is_file))

    @property
    def is_whole(self) -> bool:
        """Whether it is meant to compile as written, at file scope."""
        is_cut = self.has_dots or (self.ending and not self.has_main)
        return not (is_cut or self.has_statements or self.fragment_reason)

    @property
    def is_program(self) -> bool:
        """Whether it is a complete program, in which any missing definition is an error."""
        return self.is_whole and self.has_main and self.has_includes and not self.gap_rows

    @cached_property
    def broken_macro(self) -> str | None:
        found = _BROKEN_MACRO.search(self._code)
        return (
            found and f"The macro `{found[1]}` has no line continuations (backslashes), so it ends on its first line."
        )

    @cached_property
    def fragment_reason(self) -> str | None:
        """Why it is pseudocode that no context could make compile, or None."""
        code = _OMISSION.sub("", self._code)
        if self.broken_macro:
            return self.broken_macro
        if _EMPTY_BUT_FOR_DOTS.search(self._code) or _ELISION.search(_VARIADIC.sub("", code)):
            return "It has `...` in place of some code."
        if self.has_main:
            return None
        if self.open_braces < 0:
            return "It closes a brace that it does not open."
        if all(piece.role in ("pragma", "condition") for piece in self.pieces):
            return "It has no code."
        if any(_PLACEHOLDER.fullmatch(mention.name) for piece in self.pieces for mention in piece.mentions):
            return "It is pseudocode, with placeholders for types and names."
        last = self.pieces[-1]
        if not last.text.startswith("#") and not masked(last.text).rstrip().endswith((";", "}")):
            return (
                "It is only a function signature."
                if last.role == "prototype"
                else "It stops in the middle of a statement."
            )
        return None


def is_global(variable: Piece) -> bool:
    """Whether the variable has a memory space specifier. One after the `=` belongs to a lambda."""
    return bool(re.search(r"__(?:device|constant|managed)__", variable.text.partition("=")[0]))
