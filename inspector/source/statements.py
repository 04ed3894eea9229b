"""The statements around a line of source, for saying where a fix belongs."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from inspector.model.record import Record
from inspector.source.tree import FUNCTIONS, Node, parse_tree

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_BRANCHES = ("if_statement", "switch_statement")
_NOT_CODE = ("comment", "preproc_call")


class Statement(Record):
    lines: range
    block: int  # equal for the statements of one pair of braces
    header: range  # the lines of its condition. Empty unless it is a loop or a branch
    is_loop: bool
    follows: int | None  # the last line of the statement before it in its block
    shares_line: bool  # with another statement of its block


class Statements:
    def __init__(self, text: str) -> None:
        source = text.encode(errors="replace")
        self._root = parse_tree(source)[0]
        self._line_ends = [index for index, byte in enumerate(source) if byte == ord("\n")]

    def around(self, line: int) -> list[Statement]:
        """Those of the innermost function that hold the line, outermost first."""
        found: list[Statement] = []
        for node in self._iter_path(line):
            if node.type in FUNCTIONS and self._lines(node)[0] < line:
                found = []
            elif node.type != "compound_statement" and node.type.endswith(("_statement", "_loop", "declaration")):
                found.append(self._statement(node))
        return found

    def _iter_path(self, line: int) -> Iterator[Node]:
        node: Node | None = self._root
        while node:
            yield node
            children = (child for child in node.named_children if line in self._lines(child))
            node = next((child for child in children if child.type not in (*_NOT_CODE, "condition_clause")), None)

    def _lines(self, node: Node) -> range:
        first, last = (bisect_left(self._line_ends, byte) + 1 for byte in (node.start_byte, node.end_byte - 1))
        return range(first, last + 1)

    def _statement(self, node: Node) -> Statement:
        assert node.parent
        lines, header = self._lines(node), range(0)
        if node.type in (*_LOOPS, *_BRANCHES):
            test = self._lines(node.child_by_field_name("update") or node.child_by_field_name("condition") or node)
            header = test if node.type == "do_statement" else range(lines[0], test.stop)
        in_block = node.parent.named_children if node.parent.type == "compound_statement" else ()
        neighbours = list(pairwise(each for each in in_block if each.type not in _NOT_CODE))
        follows = next((self._lines(before)[-1] for before, after in neighbours if after is node), None)
        is_crowded = any(self._lines(a)[-1] == self._lines(b)[0] for a, b in neighbours if node in (a, b))
        return Statement(lines, node.parent.start_byte, header, node.type in _LOOPS, follows, is_crowded)
