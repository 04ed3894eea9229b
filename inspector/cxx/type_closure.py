"""The user's declarations that can decide a type's layout: its own, and those that it names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from inspector.cxx.scopes import Binding, Scopes
from inspector.cxx.syntax import CLASSES, iter_declarators, specifiers_of, text_of
from inspector.cxx.tree import Node, iter_ancestors
from inspector.formats.graph import reachable

TYPES = (*CLASSES, "enum_specifier")
_ALIASES = ("type_definition", "alias_declaration")
_WORD = re.compile(r"[^\W\d]\w*")


class TypeClosure:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes, self.syntax = scopes, scopes.syntax
        self.text_of = cache(self._text_of)
        self.declarations = cache(self._declarations)
        self._names_in = cache(self._find_names)  # a library's kernels lead to the same types again and again

    def names_from(self, texts: Iterable[str]) -> list[str]:
        """Names are not looked up, so this errs towards more."""
        return reachable(self.names_in(texts), lambda name: self._names_in(self.text_of(name)))

    def names_in(self, texts: Iterable[str]) -> list[str]:
        return self._names_in(" ".join(texts))

    def holders_of(self, names: Iterable[str], among: Iterable[str]) -> dict[str, frozenset[str]]:
        """For each name, itself and those that lead to it."""
        users: defaultdict[str, list[str]] = defaultdict(list)
        for user in among:
            for used in self._names_in(self.text_of(user)):
                users[used].append(user)
        return {name: frozenset(reachable([name], users.__getitem__)) for name in names}

    def _declarations(self, name: str) -> list[Binding]:
        return list(filter(_can_shape_a_type, self.scopes.bindings(name)))

    def aliases_in(self, written: str) -> list[Binding]:
        """Of a type as plain as `const real *`, where no other declaration has the alias's name."""
        names = [] if "<" in written or "::" in written else self._names_in(written)
        bindings = (self.scopes.bindings(name) for name in names)
        return [only for only, *others in bindings if not others and only.owner.type in _ALIASES]

    def _find_names(self, text: str) -> list[str]:
        return [word for word in dict.fromkeys(_WORD.findall(text)) if self.declarations(word)]

    def _text_of(self, name: str) -> str:
        """Of all that the name declares, without what takes no room in a class."""
        return " ".join(part for binding in self.declarations(name) for part in self._iter_parts(binding.owner))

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


def is_type(binding: Binding) -> bool:
    return binding.owner.type in (*TYPES, *_ALIASES)


def global_spelling(binding: Binding) -> str | None:
    """How code at the end of the file can name it. None for a template, or what is local or in a template."""
    outers = list(iter_ancestors(binding.owner))
    if any(outer.type in ("template_declaration", "function_definition") for outer in outers):
        return None
    scopes = (text_of(o.child_by_field_name("name")) for o in outers if o.type in (*CLASSES, "namespace_definition"))
    return "::".join([*reversed(list(filter(None, scopes))), text_of(binding.name)])


def _can_shape_a_type(binding: Binding) -> bool:
    owner = binding.owner
    if is_type(binding) or owner.type == "enumerator":
        return True
    is_constant = "constexpr" in binding.specifiers or ("const" in binding.specifiers and not binding.shape)
    is_member = owner.type == "field_declaration" and "static" not in binding.specifiers
    return is_constant and not is_member and not binding.is_local


def _takes_room(member: Node) -> bool:
    if member.type != "field_declaration" or "static" in specifiers_of(member):
        return False
    links = [link.type for link in iter_declarators(member.child_by_field_name("declarator"))]
    return links[-2:-1] != ["function_declarator"]
