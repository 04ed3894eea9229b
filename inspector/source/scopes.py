"""Which declaration a name means. Where C++'s rules could pick another one, the answer is None."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from inspector.formats.scalars import Scalar, scalar_named
from inspector.model.record import Record
from inspector.source.syntax import CLASSES, Syntax, iter_declarators, specifiers_of, text_of
from inspector.source.tree import FUNCTIONS, Node, iter_ancestors, iter_holders

LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")

_SHARED_SCOPES = ("translation_unit", "declaration_list", "field_declaration_list", "enum_specifier")
_LOCAL_SCOPES = ("compound_statement", "if_statement", "switch_statement", "catch_clause", *LOOPS, *FUNCTIONS)
_NAMED_BY_FIELD = (*CLASSES, "enum_specifier", "enumerator", "alias_declaration", "optional_type_parameter_declaration")
_NAMED_BY_CHILD = ("using_declaration", "type_parameter_declaration", "variadic_type_parameter_declaration")
_UNFIELDED = ("reference", "parenthesized", "variadic", "structured_binding", "attributed")
_DEEPEST_ALIAS = 16


class Binding(Record):
    """One declaration of one name."""

    name: Node
    declarator: Node  # all of it: `*p = q`
    owner: Node  # the declaration, parameter, enumerator or function
    scope: Node

    @property
    def is_local(self) -> bool:
        return self.scope.type not in _SHARED_SCOPES

    @property
    def type_text(self) -> str:
        return text_of(self.owner.child_by_field_name("type"))

    @property
    def specifiers(self) -> set[str]:
        return specifiers_of(self.owner)

    @property
    def shape(self) -> list[str]:
        """What the declarator makes of the type, as in `["pointer", "array"]`."""
        links = (link.type for link in iter_declarators(self.declarator) if link.type != "init_declarator")
        return [link.removesuffix("_declarator") for link in links if link.endswith("_declarator")]

    @property
    def parameters(self) -> Sequence[Node] | None:
        """None unless it declares a function."""
        lists = [link.child_by_field_name("parameters") for link in iter_declarators(self.declarator)]
        return lists[-2].named_children if len(lists) > 1 and lists[-2] else None


class Scopes:
    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self._mentions: defaultdict[str, list[Node]] = defaultdict(list)
        for node in syntax.find("identifier", "type_identifier", "field_identifier", "operator_name"):
            self._mentions[text_of(node).replace(" ", "")].append(node)
        self._bindings: dict[str, list[Binding]] = {}
        self._declared = cache(self._sort_by_scope)

    def mentions(self, name: str) -> list[Node]:
        return self._mentions.get(name, [])

    def mentions_between(self, name: str, start: int, end: int) -> list[Node]:
        nodes = self.mentions(name)
        low, high = (bisect_left(nodes, offset, key=lambda node: node.start_byte) for offset in (start, end))
        return nodes[low:high]

    def bindings(self, name: str) -> list[Binding]:
        if name not in self._bindings:
            self._bindings[name] = list(filter(None, map(binding_at, self.mentions(name))))
        return self._bindings[name]

    def count_declarations(self, name: str) -> int:
        """Prototypes and definitions. An explicit instantiation is a use."""
        return sum(binding.owner.type in ("declaration", "function_definition") for binding in self.bindings(name))

    def look_up(self, name: str, use: Node) -> Binding | None:
        *qualifiers, last = name.split("::")
        by_scope, shared = self._declared(last)
        if qualifiers:
            only = _only(shared)
            return only if only and self._is_in(only, qualifiers[-1]) else None
        # A base class or another part of a namespace may hold the name too, out of sight of this walk.
        is_hidden = False
        for scope in iter_holders(use) if by_scope else ():
            is_class = scope.type == "field_declaration_list"
            here = [b for b in by_scope.get(scope, ()) if is_class or b.name.start_byte <= use.start_byte]
            if here:
                return None if is_hidden and any(b not in here for b in shared) else _only(here)
            is_hidden |= is_class or scope.type == "namespace_definition" or _is_out_of_line(scope)
        only = _only(shared)
        return only if only and only.scope.type == "declaration_list" else None

    def scalar(self, type_text: str, use: Node, depth: int = 0) -> Scalar | None:
        """The arithmetic type that a type's name stands for, through the user's aliases."""
        name = re.sub(r"\bconst\b", "", type_text).strip()
        if not self.bindings(name.rpartition("::")[2]):
            return scalar_named(name)
        repeats = self.bindings(name)  # headers often declare one alias again, word for word
        is_repeated = (
            len({(b.scope, b.declarator.type, text_of(b.owner)) for b in repeats}) == 1 and not repeats[0].is_local
        )
        alias = self.look_up(name, use) or (repeats[0] if is_repeated else None)
        if alias and alias.owner.type in ("type_definition", "alias_declaration") and not alias.shape:
            is_plain = depth < _DEEPEST_ALIAS and "volatile" not in alias.specifiers
            return self.scalar(alias.type_text, alias.owner, depth + 1) if is_plain else None
        return None

    def is_dim3(self, type_text: str) -> bool:
        return type_text.removeprefix("::") == "dim3" and not self.bindings("dim3")

    def _sort_by_scope(self, name: str) -> tuple[dict[Node, list[Binding]], list[Binding]]:
        """Each scope's bindings, and those that are not local."""
        by_scope: defaultdict[Node, list[Binding]] = defaultdict(list)
        for binding in self.bindings(name):
            by_scope[binding.scope].append(binding)
        return by_scope, [binding for binding in self.bindings(name) if not binding.is_local]

    def _is_in(self, binding: Binding, qualifier: str) -> bool:
        holder = binding.scope if binding.scope.type == "enum_specifier" else binding.scope.parent
        if holder is None or not qualifier:
            return holder is None and not qualifier
        if text_of(holder.child_by_field_name("name")).rpartition("::")[2] != qualifier:
            return False
        return all(other.owner == holder for other in self.bindings(qualifier))  # and no alias or parameter


def binding_at(name: Node) -> Binding | None:
    """The binding that this mention makes, if it declares its name."""
    node, owner = name, name.parent
    while owner and _wraps(owner, node):
        node, owner = owner, owner.parent
    if owner is None:
        return None
    declares = (
        node in owner.children_by_field_name("declarator")
        or (owner.type in _NAMED_BY_FIELD and node == owner.child_by_field_name("name") and not _only_refers(owner))
        or (owner.type in _NAMED_BY_CHILD and not text_of(owner).startswith("using namespace"))
        or (owner.type == "lambda_capture_initializer" and node == owner.child_by_field_name("left"))
    )
    scope = _scope_of(owner) if declares else None
    return Binding(name, node, owner, scope) if scope else None


def _only(bindings: list[Binding]) -> Binding | None:
    return bindings[0] if len(bindings) == 1 else None


def _only_refers(owner: Node) -> bool:
    return owner.type.endswith("_specifier") and owner.child_by_field_name("body") is None


def _wraps(outer: Node, inner: Node) -> bool:
    if outer.type in ("qualified_identifier", "template_function"):
        return inner == outer.child_by_field_name("name")
    if outer.type.removesuffix("_declarator") in _UNFIELDED:
        return True
    return outer.type.endswith("_declarator") and inner == outer.child_by_field_name("declarator")


def _scope_of(owner: Node) -> Node | None:
    if owner.type == "for_range_loop":
        return owner
    for outer in iter_ancestors(owner):
        holder = outer.parent
        if outer.type == "template_parameter_list":
            return holder
        if outer.type == "parameter_list":  # a prototype's parameters are visible nowhere
            function = next(node for node in iter_ancestors(outer) if not node.type.endswith("declarator"))
            return function if function.type in (*FUNCTIONS, "catch_clause") else None
        if outer.type == "enum_specifier" and not re.match(r"enum (?:class|struct)\b", text_of(outer)):
            continue
        is_anonymous_union = holder and holder.type == "union_specifier" and not holder.child_by_field_name("name")
        if is_anonymous_union or (holder and holder.type == "linkage_specification"):
            continue
        if outer.type in _SHARED_SCOPES or outer.type in _LOCAL_SCOPES:
            return outer
    return None


def _is_out_of_line(node: Node) -> bool:
    return node.type == "function_definition" and any(
        link.type == "qualified_identifier" for link in iter_declarators(node.child_by_field_name("declarator"))
    )
