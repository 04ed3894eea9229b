"""What a listing's form says of it: a program, some definitions, statements, or nothing that could be compiled."""

import re
from collections.abc import Sequence
from functools import cached_property

from inspector.cxx.excerpts import Piece, split_pieces
from inspector.teach.read.shapes import masked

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


class Form:
    def __init__(self, text: str) -> None:
        self._code = masked(text)
        self.open_braces = self._code.count("{") - self._code.count("}")
        self.gap_rows = {text.count("\n", 0, gap.start()) for gap in _COMMENTED_GAP.finditer(text)}
        omissions = list(_OMISSION.finditer(self._code))
        self.has_dots = bool(omissions)
        for dots in reversed(omissions):
            text = text[: dots.start()] + ("= {}" if dots["value"] else "") + text[dots.end() :]
        self.lines = text.split("\n")
        last = split_pieces(text)[-1:] if self._code.rstrip().endswith(")") and not self.open_braces else ()
        self.ending = (
            ";" if last and last[0].role in ("statement", "variable") else "}" * self.open_braces
        )  # which it lacks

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
        """`int x = 42;` alone would compile too, but as a global variable, which is not what the chapter says."""
        roles = {piece.role for piece in self.pieces if not (piece.role == "variable" and is_global(piece))}
        is_file = bool(roles & {"function", "include", "prototype"})
        return not self.has_main and ("statement" in roles or ("variable" in roles and not is_file))

    @property
    def is_whole(self) -> bool:
        """Whether the author meant it to stand at the top level of a file, as it is."""
        is_cut = self.has_dots or (self.ending and not self.has_main)
        return not (is_cut or self.has_statements or self.obstacle)

    @property
    def is_program(self) -> bool:
        """One that a reader would save and build, so that what it lacks is a fault."""
        return self.is_whole and self.has_main and self.has_includes and not self.gap_rows

    @cached_property
    def broken_macro(self) -> str | None:
        found = _BROKEN_MACRO.search(self._code)
        return (
            found
            and f"The macro `{found[1]}` lacks the backslashes at the ends of its lines, so it ends with its first."
        )

    @cached_property
    def obstacle(self) -> str | None:
        """Why no context would make it compile."""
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
            return "It is a pattern, with placeholders for its types and names."
        last = self.pieces[-1]
        if not last.text.startswith("#") and not masked(last.text).rstrip().endswith((";", "}")):
            return (
                "It is only a function's head."
                if last.role == "prototype"
                else "It stops in the middle of a statement."
            )
        return None


def is_global(variable: Piece) -> bool:
    """Marked so before its `=`, behind which a lambda may have a mark of its own."""
    return bool(re.search(r"__(?:device|constant|managed)__", variable.text.partition("=")[0]))
