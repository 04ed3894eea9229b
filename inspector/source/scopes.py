"""An index of the names in a source: where each is mentioned, and where it is declared."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from inspector.model.record import Record
from inspector.source.syntax import CLASSES, Syntax, iter_declarators, specifiers_of, text_of
from inspector.source.tree import FUNCTIONS, Node, iter_ancestors

LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")

_SHARED_SCOPES = ("translation_unit", "declaration_list", "field_declaration_list", "enum_specifier")
_LOCAL_SCOPES = ("compound_statement", "if_statement", "switch_statement", "catch_clause", *LOOPS, *FUNCTIONS)
_NAMED_BY_FIELD = (*CLASSES, "enum_specifier", "enumerator", "alias_declaration", "optional_type_parameter_declaration")
_NAMED_BY_CHILD = ("using_declaration", "type_parameter_declaration", "variadic_type_parameter_declaration")
_UNFIELDED = ("reference", "parenthesized", "variadic", "structured_binding", "attributed")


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

    def nearest(self, name: str, use: Node) -> Binding | None:
        """The last declaration before `use` whose braces enclose it, or else the only one that is not local."""
        bindings = self.bindings(name.rpartition("::")[2])
        around = [b for b in bindings if b.name.start_byte <= use.start_byte < b.scope.end_byte]
        shared = [binding for binding in bindings if not binding.is_local]
        return around[-1] if around else shared[0] if len(shared) == 1 else None

    def constant_text(self, text: str) -> str:
        """The initializer, if the text is a name that the file declares just once, as a constant. Else the text."""
        bindings = self.bindings(text)
        is_constant = len(bindings) == 1 and bindings[0].specifiers & {"const", "constexpr"}
        return (is_constant and text_of(bindings[0].declarator.child_by_field_name("value"))) or text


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
