"""The types of one compiler's debugging information, read as layouts."""

import re
from collections.abc import Iterator
from math import prod

from inspector.model.layouts import UNNAMED, VTABLE_POINTER, Layout, Member
from inspector.model.probes import PROBE_KERNEL, DebugInfo, DebugMember, DebugType

_VOID = DebugType("other", "void")
_CLOSURE = re.compile(r"_ZZ?.*Ul.*E\d*_E?")  # the device's name for a lambda's type
_MADE_UP = re.compile(r"__C\d+|_Z.*Ut\d*_E?")  # and for a class with no name
_NOISE = re.compile(r"_GLOBAL__N_\w+::|\b(?:struct|class|union|enum) |(?<=>) (?=>)")
_GCC_INTEGER = re.compile(r"\b(short|long long|long)( unsigned)? int\b")
_INTEGER = re.compile(r"(unsigned )?(?:short|int|long|long long)")


class Side:
    def __init__(self, info: DebugInfo) -> None:
        self.info = info
        self.probed: dict[int, int] = {}  # by the probe's number
        self.aligns: dict[int | None, int | None] = {}
        for function in info.functions:
            if function.name.startswith(PROBE_KERNEL):
                members = {m.name: m.type for m, _ in self.iter_members(self.core(function.parameters[0].type))}
                if "align" in members and (key := self.core(members["pointer"])) is not None:
                    self.probed[int(function.name.removeprefix(PROBE_KERNEL))] = key
                    self.aligns[key] = self.size(members["align"])

    def __getitem__(self, key: int | None) -> DebugType:
        return _VOID if key is None else self.info.types[key]

    def plain(self, key: int | None) -> int | None:
        """Without aliases and qualifiers."""
        return self._past(key, "alias", "qualifier")

    def core(self, key: int | None) -> int | None:
        """Also without pointers, references and arrays."""
        return self._past(key, "alias", "qualifier", "pointer", "reference", "array")

    def is_indirect(self, key: int) -> bool:
        return self[self._past(key, "alias", "qualifier", "array")].kind in ("pointer", "reference")

    def is_lambda(self, key: int | None) -> bool:
        return bool(_CLOSURE.fullmatch(self[key].name))

    def size(self, key: int | None) -> int | None:
        found = self[self.plain(key)]
        if found.kind != "array":
            return found.size
        factors = (self.size(found.target), *found.extents)
        return None if None in factors else prod(factor or 0 for factor in factors)

    def spelling(self, key: int | None) -> str:
        found = self[key]
        match found.kind:
            case "pointer" | "reference":
                target = self.spelling(found.target)
                return target + ("" if target.endswith("*") else " ") + ("*" if found.kind == "pointer" else "&")
            case "array":
                return self.spelling(found.target) + "".join(f"[{extent or ''}]" for extent in found.extents)
            case "qualifier" if self[found.target].kind == "pointer":
                return f"{self.spelling(found.target)}{found.name}"
            case "qualifier":
                return f"{found.name} {self.spelling(found.target)}"
        if self.is_lambda(key):
            return "lambda"
        if found.name and not _MADE_UP.fullmatch(found.name):
            return "long double" if (found.name, found.size) == ("double", 16) else _as_written(found.name)
        return "function or member" if found.kind == "other" else f"unnamed {found.kind}"

    def layout(self, key: int | None) -> Layout | None:
        """None for a type that is only declared."""
        if (size := self[key].size) is None:
            return None
        members = tuple(self._member(each, offset) for each, offset in self.iter_members(key) if offset is not None)
        has_virtual_base = any(offset is None for _, offset in self.iter_members(key))
        return Layout(size, self.aligns.get(key), members, has_virtual_base)

    def iter_members(self, key: int | None, start: int = 0) -> Iterator[tuple[DebugMember, int | None]]:
        """With their offsets. Bases and anonymous unions give their own members."""
        for member in self[key].members:
            inner = self.plain(member.type)
            if member.offset is None:
                yield member, None
            elif member.is_base or (not member.name and self[inner].kind in ("struct", "union")):
                yield from self.iter_members(inner, start + member.offset)
            elif member.name or not member.bits:
                yield member, start + member.offset

    def _member(self, member: DebugMember, offset: int) -> Member:
        if member.name.startswith(("_vptr", "__vptr")):
            return Member(VTABLE_POINTER, "", offset, self.size(member.type))
        if member.bits:
            bit, width = member.bits[0] % 8, member.bits[1]
            return Member(
                member.name, self.spelling(member.type), offset, -(-(bit + width) // 8), (8 * offset + bit, width)
            )
        inner = self.layout(self._past(member.type, "alias", "qualifier", "array"))
        parts = inner.members if inner else ()
        name, size = member.name or UNNAMED, self.size(member.type)
        return Member(name, self.spelling(member.type), offset, size, parts=parts, meaning=self._meaning(member.type))

    def _meaning(self, key: int | None) -> str:
        found = self[self._past(key, "alias", "qualifier", "array")]
        if found.kind != "number":
            return "pointer" if found.kind == "pointer" else ""
        if integer := _INTEGER.fullmatch(_as_written(found.name)):
            return "unsigned integer" if integer[1] else "signed integer"
        return "floating point" if found.name in ("float", "double") else ""

    def _past(self, key: int | None, *kinds: str) -> int | None:
        while self[key].kind in kinds:
            key = self[key].target
        return key


def _as_written(name: str) -> str:
    return _GCC_INTEGER.sub(lambda words: f"unsigned {words[1]}" if words[2] else words[1], _NOISE.sub("", name))
