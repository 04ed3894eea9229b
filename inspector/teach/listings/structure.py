"""Classifies a listing by its syntax: a program, definitions, loose statements, or pseudocode."""

import re
from collections.abc import Sequence
from functools import cached_property

from inspector.formats.brackets import bracket_end
from inspector.source.excerpts import Piece, split_pieces
from inspector.teach.listings.standard_names import is_standard
from inspector.teach.read.classify import masked

DOTS = r"(?:…|\.\.\.+|(?<![\w.])\.\.(?![\w./])|\. \. \.)"
_OMISSION = re.compile(rf"^[ \t]*{DOTS};?(?=[ \t]*$)|(?P<value>=[ \t]*{DOTS}(?=[ \t]*;))", re.M)  # lines, or a value
_ELISION = re.compile(rf"…|\?\?\?|\b_{{3,}}\b|(?:^|[=;{{}}(,\[]|<<<)[ \t]*{DOTS}(?!\s*[\w&])", re.M)
_VARIADIC = re.compile(r"catch\s*\(\s*\.\.\.|^[ \t]*#\s*define.*|[\w*&]\s+[*&]*\w+\s*,\s*\.\.\.\s*\)", re.M)
_KERNEL_WITH_DOTS = re.compile(r"__global__[^;{]*,\s*\.\.\.\s*\)")  # a kernel cannot be variadic
_LINKAGE_BLOCK = re.compile(r'\bextern\s+"C(?:\+\+)?"\s*\{')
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
        self._omitted_rows = {text.count("\n", 0, dots.start()) for dots in omissions}
        for dots in reversed(omissions):
            text = text[: dots.start()] + ("= {}" if dots["value"] else "") + text[dots.end() :]
        self.lines = text.split("\n")
        self.ending = self._missing_ending(text)

    def _missing_ending(self, text: str) -> str:
        """The closing braces or final semicolon that an excerpt leaves out."""
        ends_with_call = self._code.rstrip().endswith(")") and not self.open_braces
        is_signature = (
            self._code.lstrip().startswith(("__host__", "__device__", "__global__")) and ";" not in self._code
        )
        if (
            ends_with_call
            and not is_signature
            and any(piece.role in ("statement", "variable") for piece in split_pieces(text)[-1:])
        ):
            return ";"
        return "}" * self.open_braces

    @cached_property
    def pieces(self) -> Sequence[Piece]:
        return split_pieces(_without_linkage_blocks("\n".join([*self.lines, self.ending])))

    @cached_property
    def complete_functions(self) -> list[Piece]:
        """The free functions that are shown in full and use no unknown library, so that they declare their locals."""
        incomplete_rows = {*self.gap_rows, *self._omitted_rows, len(self.lines)}  # the last is that of `ending`
        return [
            piece
            for piece in self.pieces
            if piece.role == "function" and piece.defines
            if incomplete_rows.isdisjoint(range(piece.row, piece.last_row + 1))
            if not re.search(r"\w::~?\w+\s*\(|\)\s*(?:const|override)\b", piece.text.partition("{")[0])
            if all(is_standard(mention.name) for mention in piece.mentions if mention.kind == "scope")
        ]

    def is_near_gap(self, row: int) -> bool:
        """Whether an error on this row may be due to code that is left out, or left for the reader to write."""
        return not {row, row - 1}.isdisjoint(self.gap_rows | self._omitted_rows)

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
        is_elided = _ELISION.search(_VARIADIC.sub("", code)) or _KERNEL_WITH_DOTS.search(code)
        if is_elided or _EMPTY_BUT_FOR_DOTS.search(self._code):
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
            is_signature = last.role == "prototype" or (last.text.endswith(")") and last.qualifiers)
            return "It is only a function signature." if is_signature else "It stops in the middle of a statement."
        return None


def _without_linkage_blocks(text: str) -> str:
    """Blanks `extern "C" {` and its closing brace, so that the definitions inside become pieces of their own."""
    code = masked(text)
    for block in _LINKAGE_BLOCK.finditer(text):
        if code.startswith("extern", block.start()):
            end = bracket_end(code, block.end() - 1)
            blanked = re.sub(r"\S", " ", block[0])
            text = f"{text[: block.start()]}{blanked}{text[block.end() : end - 1]} {text[end:]}"
    return text


def is_global(variable: Piece) -> bool:
    """Whether the variable has a memory space specifier. One after the `=` belongs to a lambda."""
    return bool(re.search(r"__(?:device|constant|managed)__", variable.text.partition("=")[0]))
