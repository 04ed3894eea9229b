"""Which side each source line belongs to."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

from inspector.analysis.outline import Key, Outline
from inspector.formats.brackets import LITERAL
from inspector.model.architecture import Arch
from inspector.model.source import Function, Location, Role, Side, SourceFile, SourceLine, Space

_HOST, _DEVICE, _DECLARATION = 1, 2, 4
_OUTSIDE_FUNCTIONS = _HOST | _DEVICE | _DECLARATION
_PAINTS: dict[Space, int] = {
    "host": _HOST,
    "device": _DEVICE,
    "kernel": _DEVICE,
    "host_device": _HOST | _DEVICE,
}
_SIDES: tuple[Side, ...] = ("neither", "host", "device", "both")
_COMMENT = re.compile(rf"{LITERAL}|//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)", re.S)


@dataclass(eq=False)
class _Block:
    """One branch of an #if."""

    parent: "_Block | None" = None
    has_code: bool = False


@dataclass
class _RawLine:
    block: _Block
    has_code: bool
    continues: bool  # it starts inside parentheses, as the later lines of a macro's arguments do


@dataclass
class _Row:
    """What one pass kept of one line."""

    text: str
    paints: set[int]
    last: int  # the paint of its last token
    after: int  # and of what follows it


def split_files(
    sources: dict[str, str],
    outlines: list[Outline],
    functions: dict[Key, Function],
    host_rows: dict[Location, str],
) -> tuple[SourceFile, ...]:
    painted = {outline.arch: _paint(outline, functions) for outline in outlines}
    return tuple(
        SourceFile(name, _split_file(name, text, {arch: rows[name] for arch, rows in painted.items()}, host_rows))
        for name, text in sources.items()
    )


def _paint(outline: Outline, functions: dict[Key, Function]) -> defaultdict[str, dict[int, _Row]]:
    syntax = outline.syntax
    paint = bytearray([_OUTSIDE_FUNCTIONS]) * len(syntax.source)
    spans = [(d.start, d.end, _PAINTS[d.space] | _DECLARATION) for d in outline.declarations if not d.is_local]
    for definition in outline.definitions:  # outer ones first, so a lambda paints over its surroundings
        function = functions[definition.key]
        is_pulled_over = function.space == "host" and function.device  # --expt-relaxed-constexpr
        spans.append(
            (
                definition.start,
                definition.node.end_byte,
                _PAINTS["host_device" if is_pulled_over else function.space],
            )
        )
    for start, end, colour in spans:
        paint[start:end] = bytes([colour]) * (end - start)
    rows: defaultdict[str, dict[int, _Row]] = defaultdict(dict)
    for row, start, end in zip(syntax.rows, syntax.row_starts, syntax.row_starts[1:], strict=False):
        indent = len(row.text) - len(row.text.lstrip())
        tokens = paint[start + indent : end - 1]
        rows[row.at.file][row.at.line] = _Row(row.text, set(tokens), tokens[-1], paint[end - 1])
    return rows


def _split_file(
    name: str, text: str, passes: dict[Arch | None, dict[int, _Row]], host_rows: dict[Location, str]
) -> tuple[SourceLine, ...]:
    texts = text.removesuffix("\n").split("\n")
    raw = _read_raw(text)
    views = {arch: _PassView(rows, raw) for arch, rows in passes.items()}
    lines = []
    for number, (line_text, raw_line) in enumerate(zip(texts, raw, strict=False), start=1):
        seen = {arch: view.paints(number) for arch, view in views.items()}
        sides = 0
        in_function = False
        for arch, paints in seen.items():
            reads = _DEVICE if arch else _HOST if len(views) > 1 else _HOST | _DEVICE
            # The rest of a line, such as `};`, does not change what a function on it is.
            code = {paint for paint in paints if not paint & _DECLARATION} or paints - {_OUTSIDE_FUNCTIONS} or paints
            for paint in code:
                sides |= paint & reads
                in_function |= not paint & _DECLARATION
        role: Role = "code" if in_function else "declaration"
        if not sides:
            is_empty_macro = not any(seen.values()) and any(view.is_active(number) for view in views.values())
            role = "skipped" if raw_line.has_code and views and not is_empty_macro else "blank"
        elif not raw_line.has_code:
            role = "blank"
        device_text = tuple(
            (arch, row.text.strip())
            for arch, rows in passes.items()
            if arch and (row := rows.get(number)) and sides & _DEVICE
        )
        lines.append(SourceLine(line_text, _SIDES[sides], role, host_rows.get(Location(name, number), ""), device_text))
    return tuple(lines)


class _PassView:
    def __init__(self, rows: dict[int, _Row], raw: list[_RawLine]) -> None:
        self.rows, self.raw = rows, raw
        self.numbers = sorted(rows)
        self.active: set[_Block] = set()
        for number in self.numbers:
            block = raw[number - 1].block if 0 < number <= len(raw) else None
            while block and block not in self.active:
                self.active.add(block)
                block = block.parent

    def is_active(self, number: int) -> bool:
        """Decided by block, since a line can be active and leave no text. One with no code follows its parent."""
        block = self.raw[number - 1].block
        while block.parent and not block.has_code:
            block = block.parent
        return block.parent is None or block in self.active

    def paints(self, number: int) -> set[int]:
        if number in self.rows:
            return self.rows[number].paints
        index = bisect_left(self.numbers, number)
        if not index or not self.is_active(number):
            return set()
        before, line = self.rows[self.numbers[index - 1]], self.raw[number - 1]
        if line.continues and line.has_code:
            return {before.last}
        return set() if before.after == _OUTSIDE_FUNCTIONS else {before.after}


def _read_raw(text: str) -> list[_RawLine]:
    """The conditional blocks of a source file."""
    code = _COMMENT.sub(lambda match: ("" if match[0][0] == "/" else '""') + "\n" * match[0].count("\n"), text)
    lines = []
    block = _Block()
    depth = 0
    in_directive = False
    for row in code.split("\n"):
        directive = None if in_directive else re.match(r"\s*#\s*(\w*)", row)
        keyword = directive[1] if directive else ""
        if keyword.startswith(("el", "endif")) and block.parent:
            block = block.parent
        has_code = bool(row.strip()) and not directive and not in_directive
        lines.append(_RawLine(block, has_code, depth > 0))
        if has_code:
            depth = max(0, depth + row.count("(") - row.count(")"))
            outer: _Block | None = block
            while outer and not outer.has_code:
                outer.has_code, outer = True, outer.parent
        if keyword.startswith(("if", "el")):
            block = _Block(block)
        in_directive = bool(directive or in_directive) and row.rstrip().endswith("\\")
    return lines
