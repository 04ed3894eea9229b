"""Which side each source line belongs to."""

from bisect import bisect_left
from collections import defaultdict

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.model.source import Function, Location, Role, Side, SourceFile, SourceLine, Space
from inspector.source.conditionals import WrittenLine, read_lines
from inspector.source.outline import Key, Outline

# Each byte of a pass is painted with these bits.
_HOST, _DEVICE, _DECLARATION = 1, 2, 4
_OUTSIDE_FUNCTIONS = _HOST | _DEVICE | _DECLARATION
_PAINTS: dict[Space, int] = {
    "host": _HOST,
    "device": _DEVICE,
    "kernel": _DEVICE,
    "host_device": _HOST | _DEVICE,
}
_SIDES: tuple[Side, ...] = ("neither", "host", "device", "both")


class _Row(Record):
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
        is_pulled_over = function.space == "host" and function.device  # constexpr, and used by device code
        colour = _PAINTS["host_device" if is_pulled_over else function.space]
        spans.append((definition.start, definition.node.end_byte, colour))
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
    written = read_lines(text)
    views = [_PassView(arch, rows, written, is_alone=len(passes) == 1) for arch, rows in passes.items()]
    lines = []
    for number, line_text in enumerate(text.removesuffix("\n").split("\n"), start=1):
        sides, role = _classify(number, written[number - 1], views)
        device_text = tuple(
            (arch, row.text.strip())
            for arch, rows in passes.items()
            if arch and (row := rows.get(number)) and sides & _DEVICE
        )
        lines.append(SourceLine(line_text, _SIDES[sides], role, host_rows.get(Location(name, number), ""), device_text))
    return tuple(lines)


def _classify(number: int, line: WrittenLine, views: list["_PassView"]) -> tuple[int, Role]:
    seen = {view: _deciding(view.paints(number)) for view in views}
    sides = 0
    for view, paints in seen.items():
        for paint in paints:
            sides |= paint & view.speaks_for
    if not line.has_code or not views:
        return sides, "blank"
    if not sides:
        is_empty_macro = not any(seen.values()) and any(view.is_active(number) for view in views)
        return sides, "blank" if is_empty_macro else "skipped"
    in_function = any(not paint & _DECLARATION for paints in seen.values() for paint in paints)
    return sides, "code" if in_function else "declaration"


def _deciding(paints: set[int]) -> set[int]:
    """The rest of a line, such as `};`, does not change what a function or a declaration on it is."""
    return {paint for paint in paints if not paint & _DECLARATION} or paints - {_OUTSIDE_FUNCTIONS} or paints


class _PassView:
    """One file as one pass saw it."""

    def __init__(self, arch: Arch | None, rows: dict[int, _Row], written: list[WrittenLine], *, is_alone: bool) -> None:
        self.speaks_for = _DEVICE if arch else _HOST
        if is_alone:  # the compile stopped before the device passes
            self.speaks_for |= _DEVICE
        self.rows, self.written = rows, written
        self.numbers = sorted(rows)
        blocks = {written[number - 1].block for number in rows if 0 < number <= len(written)}
        self.active = {outer for block in blocks for outer in block.iter_outwards()}

    def is_active(self, number: int) -> bool:
        """Decided by block, since a line can be active and leave no text. One with no code follows its parent."""
        block = self.written[number - 1].block
        while block.parent and not block.has_code:
            block = block.parent
        return block.parent is None or block in self.active

    def paints(self, number: int) -> set[int]:
        if number in self.rows:
            return self.rows[number].paints
        index = bisect_left(self.numbers, number)
        if not index or not self.is_active(number):
            return set()
        before, line = self.rows[self.numbers[index - 1]], self.written[number - 1]
        if line.continues and line.has_code:
            return {before.last}
        return set() if before.after == _OUTSIDE_FUNCTIONS else {before.after}
