"""The user's declarations that can decide a type's layout: its own, and those that it names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from inspector.formats.graph import reachable
from inspector.source.scopes import Binding, Scopes
from inspector.source.syntax import CLASSES, declared_name, iter_declarators, specifiers_of, text_of, unqualified
from inspector.source.tree import Node, iter_ancestors, iter_holders

TYPES = (*CLASSES, "enum_specifier")
_ALIASES = ("type_definition", "alias_declaration")
_WORD = re.compile(r"[^\W\d]\w*")


class TypeClosure:
    """Of the types that `texts` spell. Names are not looked up, so it errs towards more.

    But what a class or a function declares counts only once that is named too, since a library has a `Params` in every
    class. And a specialisation counts only once the classes that it is for are named.
    """

    def __init__(self, scopes: Scopes, texts: Iterable[str]) -> None:
        self.scopes, self.syntax = scopes, scopes.syntax
        self.declarations: dict[str, list[Binding]] = {}
        self._texts: dict[Binding, str] = {}
        self._named: set[str] = set()
        self._is_class = cache(self._names_only_classes)
        self._waiting: defaultdict[str, list[Binding]] = defaultdict(list)  # for a name
        reachable(_WORD.findall(" ".join(texts)), self._iter_words_behind)

    def text_of(self, name: str) -> str:
        """Of all that the name declares, without what takes no room in a class."""
        in_order = sorted(self.declarations.get(name, ()), key=lambda binding: binding.name.start_byte)
        return " ".join(map(self._texts.__getitem__, in_order))

    def holders_of(self, names: Iterable[str]) -> dict[str, frozenset[str]]:
        """For each name, itself and those that lead to it."""
        users: defaultdict[str, list[str]] = defaultdict(list)
        for user in self.declarations:
            for used in words_in([self.text_of(user)]):
                users[used].append(user)
        return {name: frozenset(reachable([name], users.__getitem__)) for name in names}

    def _iter_words_behind(self, word: str) -> Iterator[str]:
        self._named.add(word)
        declared = filter(_can_shape_a_type, self.scopes.bindings(word))
        specialised = filter(None, map(_specialisation_at, self.scopes.mentions(word)))
        for binding in (*declared, *specialised, *self._waiting.pop(word, ())):
            if missing := next((name for name in self._iter_prerequisites(binding) if name not in self._named), None):
                self._waiting[missing].append(binding)
                continue
            self.declarations.setdefault(text_of(binding.name), []).append(binding)
            self._texts[binding] = " ".join(self._iter_parts(binding.owner))
            yield from _WORD.findall(self._texts[binding])

    def _iter_prerequisites(self, binding: Binding) -> Iterator[str]:
        for outer in (binding.owner, *iter_holders(binding.owner)):
            if outer.type in (*CLASSES, "function_definition"):
                head = outer.child_by_field_name("name") or declared_name(outer.child_by_field_name("declarator"))
                if head and unqualified(head).isidentifier():
                    yield unqualified(head)
                    yield from filter(self._is_class, _WORD.findall(text_of(head).partition("<")[2]))

    def _names_only_classes(self, name: str) -> bool:
        """Nowhere a template's parameter or an alias."""
        return {binding.owner.type in CLASSES for binding in self.scopes.bindings(name)} == {True}

    def _iter_parts(self, owner: Node) -> Iterator[str]:
        body = owner.child_by_field_name("body") if owner.type in CLASSES else None
        if body is None:
            yield self.syntax.written(owner.parent if owner.type == "enumerator" and owner.parent else owner)
            return
        yield self._between(owner.start_byte, body.start_byte)
        for member in body.named_children:
            if _takes_room(member):
                yield self._between(self.syntax.start_with_attributes(member), member.end_byte)
            elif any(child.type == "virtual" for child in member.children):
                yield "virtual"
        yield self._between(body.end_byte, self.syntax.parsed.find(b";", body.end_byte))  # where `packed` stands

    def _between(self, start: int, end: int) -> str:
        return " ".join(self.syntax.source[start:end].decode(errors="replace").split())


def words_in(texts: Iterable[str]) -> set[str]:
    return set(_WORD.findall(" ".join(texts)))


def aliases_in(written: str, scopes: Scopes) -> list[Binding]:
    """Of a type as plain as `const real *`, where no other declaration has the alias's name."""
    names = [] if "<" in written or "::" in written else _WORD.findall(written)
    return [own[0] for own in map(scopes.bindings, names) if len(own) == 1 and own[0].owner.type in _ALIASES]


def is_type(binding: Binding) -> bool:
    return binding.owner.type in (*TYPES, *_ALIASES)


def global_spelling(binding: Binding) -> str | None:
    """How code at the end of the file can name it. None for a template, or what is local or in a template."""
    outers = list(iter_ancestors(binding.owner))
    if any(outer.type in ("template_declaration", "function_definition") for outer in outers):
        return None
    scopes = (text_of(o.child_by_field_name("name")) for o in outers if o.type in (*CLASSES, "namespace_definition"))
    return "::".join([*reversed(list(filter(None, scopes))), text_of(binding.name)])


def _specialisation_at(name: Node) -> Binding | None:
    """Of a class, where it has data members of its own."""
    head = name.parent
    owner = head.parent if head and head.type == "template_type" else None
    body = owner.child_by_field_name("body") if owner and owner.type in CLASSES else None
    has_data = body and any(map(_takes_room, body.named_children))
    return Binding(name, head, owner, owner) if head and owner and has_data else None


def _can_shape_a_type(binding: Binding) -> bool:
    owner = binding.owner
    if is_type(binding) or owner.type == "enumerator":
        return True
    is_constant = "constexpr" in binding.specifiers or ("const" in binding.specifiers and not binding.shape)
    is_member = owner.type == "field_declaration" and "static" not in binding.specifiers
    has_value = binding.declarator.type == "init_declarator" or owner.child_by_field_name("default_value") is not None
    return is_constant and has_value and not is_member and not binding.is_local


def _takes_room(member: Node) -> bool:
    if member.type != "field_declaration" or "static" in specifiers_of(member):
        return False
    links = [link.type for link in iter_declarators(member.child_by_field_name("declarator"))]
    return links[-2:-1] != ["function_declarator"]
