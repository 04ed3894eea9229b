"""The `for`, `while` and `do` statements of device code."""

import re
from collections.abc import Iterable, Iterator

from inspector.model.source import SourceLoop
from inspector.source.literals import integer_literal
from inspector.source.outline import Outline
from inspector.source.scopes import Scopes
from inspector.source.syntax import text_of
from inspector.source.tree import Node

_STATEMENTS = ("for_statement", "for_range_loop", "while_statement", "do_statement")


def find_source_loops(outlines: Iterable[Outline]) -> tuple[SourceLoop, ...]:
    """Those of every device pass. Two that one line holds are both kept."""
    found: dict[tuple[SourceLoop, int], None] = {}
    for outline in outlines:
        seen: dict[SourceLoop, int] = {}
        for loop in _iter_loops(outline) if outline.arch else ():
            seen[loop] = seen.get(loop, 0) + 1
            found[loop, seen[loop]] = None
    return tuple(loop for loop, _ in found)


def _iter_loops(outline: Outline) -> Iterator[SourceLoop]:
    locate = outline.syntax.locate
    for node in outline.syntax.find(*_STATEMENTS):
        body, condition = node.child_by_field_name("body"), node.child_by_field_name("condition")
        if not body or text_of(condition).strip("() ") in ("0", "false"):  # a macro's `do … while (0)`
            continue
        start, end = locate(node.start_byte), locate(node.end_byte - 1)
        if node.type == "do_statement":
            test = locate(body.end_byte - 1).line, end.line
        else:
            head_end = max(child.end_byte for child in node.children if child.end_byte <= body.start_byte)
            test = start.line, locate(head_end - 1).line
        step = _step(node.child_by_field_name("update"), outline.scopes)
        yield SourceLoop(start, end.line, test, step, _header(node, outline.scopes))


def _header(loop: Node, scopes: Scopes) -> str:
    def written_out(name: re.Match[str]) -> str:
        text = scopes.constant_text(name[0])
        return text if integer_literal(text) is not None else name[0]

    parts = [text_of(loop.child_by_field_name(field)).rstrip(";") for field in ("initializer", "condition", "update")]
    return re.sub(r"(?<![\w.])[A-Za-z_]\w*", written_out, ";".join(parts)) if all(parts) else ""


def _step(update: Node | None, scopes: Scopes) -> int | None:
    if update and update.type == "update_expression":
        return 1
    if update and text_of(update.child_by_field_name("operator")) in ("+=", "-="):
        return integer_literal(scopes.constant_text(text_of(update.child_by_field_name("right")))) or None
    return None
