"""A C++ syntax tree that can be walked upwards.

tree-sitter finds a node's parent by coming down from the root, so a walk to the root costs the square of the depth.
"""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

import tree_sitter
import tree_sitter_cuda

FUNCTIONS = ("function_definition", "lambda_expression")

_LANGUAGE = tree_sitter.Language(tree_sitter_cuda.language())
_START = attrgetter("start_byte")
_OPERATIONS = {"binary_expression", "comma_expression", "conditional_expression", "parenthesized_expression"}


class Node:
    """Named as tree-sitter names things. Each named node exists once, so nodes compare by identity."""

    __slots__ = ("_raw", "end_byte", "function", "holder", "named_children", "parent", "start_byte", "type")

    def __init__(self, raw: tree_sitter.Node, parent: "Node | None") -> None:
        self._raw = raw
        self.type = sys.intern(raw.type)
        self.start_byte, self.end_byte = raw.byte_range
        self.named_children: Sequence[Node] = ()
        self.parent = parent
        # The nearest ancestor that is no operation, since those nest as deep as an expression is long.
        self.holder: Node | None = parent.holder if parent and parent.type in _OPERATIONS else parent
        # The outermost function that it is, or is part of.
        self.function: Node | None = (parent and parent.function) or (self if self.type in FUNCTIONS else None)

    @property
    def text(self) -> bytes:
        return self._raw.text or b""

    @property
    def has_error(self) -> bool:
        return self._raw.has_error

    @property
    def children(self) -> list["Node"]:
        return list(map(self._own, self._raw.children))

    def child_by_field_name(self, name: str) -> "Node | None":
        raw = self._raw.child_by_field_name(name)
        return raw and self._own(raw)

    def children_by_field_name(self, name: str) -> list["Node"]:
        return list(map(self._own, self._raw.children_by_field_name(name)))

    def _own(self, raw: tree_sitter.Node) -> "Node":
        named = self.named_children
        for index in range(bisect_left(named, raw.start_byte, key=_START), len(named) if raw.is_named else 0):
            if named[index]._raw == raw:
                return named[index]
        return Node(raw, self)


def parse_tree(source: bytes) -> list[Node]:
    """Every named node, outer ones first."""
    nodes, pending = [], [Node(tree_sitter.Parser(_LANGUAGE).parse(source).root_node, None)]
    while pending:
        node = pending.pop()
        nodes.append(node)
        if raws := node._raw.named_children:
            node.named_children = [Node(raw, node) for raw in raws]
            pending += reversed(node.named_children)
    return nodes


def iter_ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def iter_holders(node: Node) -> Iterator[Node]:
    """The ancestors without the operations among them: all that can be a scope, a statement or a call."""
    while node.holder:
        node = node.holder
        yield node


def iter_descendants(node: Node) -> Iterator[Node]:
    """The node and the named ones within it, outer ones first."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def nearest(node: Node, *kinds: str) -> Node | None:
    """The innermost holder of one of these kinds."""
    return next((outer for outer in iter_holders(node) if outer.type in kinds), None)
