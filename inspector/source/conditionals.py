"""The `#if` blocks of a source file as it was written, and which lines hold code."""

import re
from collections.abc import Iterator

from inspector.formats.comments import blank_comments
from inspector.model.record import Record

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)")


class Block:
    """One branch of an #if, or the whole file."""

    def __init__(self, parent: "Block | None", condition: str = "") -> None:
        self.parent = parent
        self.condition = condition  # the text of its directive, and of the earlier branches' directives
        self.has_code = False

    def iter_outwards(self) -> Iterator["Block"]:
        block: Block | None = self
        while block:
            yield block
            block = block.parent


class WrittenLine(Record):
    block: Block
    has_code: bool
    continues: bool  # it starts inside parentheses, as the later lines of a macro's arguments do


def read_lines(text: str) -> list[WrittenLine]:
    lines = []
    block = Block(None)
    depth = 0
    in_directive = False
    for row in blank_comments(text, literal_fill='"').split("\n"):
        directive = None if in_directive else _DIRECTIVE.match(row)
        keyword = directive[1] if directive else ""
        earlier = block.condition if keyword.startswith("el") else ""
        if keyword.startswith(("el", "endif")) and block.parent:
            block = block.parent
        has_code = bool(row.strip()) and not directive and not in_directive
        lines.append(WrittenLine(block, has_code, depth > 0))
        if has_code:
            depth = max(0, depth + row.count("(") - row.count(")"))
        if has_code and not block.has_code:
            for outer in block.iter_outwards():
                outer.has_code = True
        if keyword.startswith(("if", "el")):
            block = Block(block, earlier + row)
        elif in_directive and block.condition.endswith("\\"):
            block.condition += row
        in_directive = bool(directive or in_directive) and row.rstrip().endswith("\\")
    return lines
