"""What one line of source reads and writes through subscripts and pointers. The line is parsed by itself."""

from collections.abc import Iterator
from functools import lru_cache

from inspector.model.record import Record
from inspector.source.calls import arguments_of, call_taking, callee_of, operand_of, uncast
from inspector.source.literals import integer_literal
from inspector.source.syntax import declared_name, iter_declarators, text_of
from inspector.source.tree import Node, iter_descendants, parse_tree

_LONGEST_LINE = 2000


class Reference(Record):
    text: str
    root: str  # the array or the pointer that it starts from
    kinds: frozenset[str]  # "load", "store", "atomic"


class ArrayShape(Record):
    element: str  # its type
    bounds: tuple[str, ...]

    def row_bytes(self, size: int, element_bytes: int | None) -> int | None:
        """The length of the last dimension, where the whole `size` and the bounds as written tell it."""
        *outer, last = map(integer_literal, self.bounds)
        if outer and all(outer):
            for bound in outer:
                size //= int(bound or 1)
            return size
        if not outer or not element_bytes:
            return None
        if last or len(set(self.bounds)) == 1:
            return int(last or round((size / element_bytes) ** (1 / len(self.bounds)))) * element_bytes
        return None


def _nodes(line: str) -> list[Node]:
    """Whatever the line leaves open, a `;` after it closes as well as can be."""
    return parse_tree(f"void f() {{\n{line[:_LONGEST_LINE]}\n;}}".encode())


@lru_cache(maxsize=1024)
def references_on(line: str) -> tuple[Reference, ...]:
    return tuple(dict.fromkeys(_iter_references(_nodes(line))))


def _iter_references(nodes: list[Node]) -> Iterator[Reference]:
    inner: set[Node] = set()
    for node in nodes:
        if node in inner or node.has_error:
            continue
        if node.type == "call_expression" and callee_of(node).startswith("atomic") and arguments_of(node):
            pointer = arguments_of(node)[0]
            target = operand_of(uncast(pointer), "&") or pointer
            chain = list(_iter_chain(target))
            inner.update(chain)
            yield Reference(text_of(target), text_of(chain[-1]), frozenset({"atomic"}))
        elif _holder_of(node) and any(map(_dereferences, chain := list(_iter_chain(node)))):
            inner.update(chain)
            yield Reference(text_of(node), text_of(chain[-1]), _kinds(node))


def _holder_of(node: Node) -> Node | None:
    """The `a` of `a[i]`, `a.x`, `a->x` and `*a`."""
    if node.type in ("subscript_expression", "field_expression"):
        return node.child_by_field_name("argument")
    return operand_of(node, "*")


def _dereferences(node: Node) -> bool:
    is_plain_member = node.type == "field_expression" and text_of(node.child_by_field_name("operator")) == "."
    return bool(_holder_of(node)) and not is_plain_member


def _iter_chain(node: Node | None) -> Iterator[Node]:
    """Inwards to the name that it starts from."""
    while node:
        yield (node := uncast(node))
        left = node.child_by_field_name("left") if node.type == "binary_expression" else None
        node = _holder_of(node) or operand_of(node, "&") or left


def _kinds(node: Node) -> frozenset[str]:
    outer = node.parent
    if outer and outer.type == "assignment_expression" and outer.child_by_field_name("left") == node:
        return frozenset({"store"} if text_of(outer.child_by_field_name("operator")) == "=" else {"load", "store"})
    if outer and operand_of(outer, "&"):
        return frozenset({"load", "store"} if call_taking(outer) else ())
    return frozenset({"load", "store"} if outer and outer.type == "update_expression" else {"load"})


def array_shape(line: str, name: str) -> ArrayShape | None:
    """Of the array of this name that the line declares."""
    for declaration in iter_descendants(_nodes(line)[0]):
        for declarator in declaration.children_by_field_name("declarator") if declaration.type == "declaration" else ():
            if text_of(declared_name(declarator)) == name and not declarator.has_error:
                links = [link for link in iter_declarators(declarator) if link.type == "array_declarator"]
                sizes = (link.child_by_field_name("size") for link in reversed(links))
                bounds = tuple(text_of(size and uncast(size)) for size in sizes)
                return ArrayShape(text_of(declaration.child_by_field_name("type")), bounds) if bounds else None
    return None
