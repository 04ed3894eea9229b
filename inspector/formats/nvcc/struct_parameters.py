"""The members of the structs that kernels take by value, from the C that the device front end lowers a source to.

struct Plan { int n; float *p; int sizes[2];};
__global__ __var_used__ extern void _Z1k4Plan(struct Plan);

Classes are plain C structs by then, with explicit padding where C++ would lay them out differently.
"""

import re
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

from inspector.formats.brackets import split_commas
from inspector.formats.scalars import scalar_named
from inspector.model.program import ParamMember

_DEFINITION = re.compile(r"^(struct|union) (?:__attribute__\(\(.*?\)\) ?)*(\w+) \{([^{}]*)\}(.*);", re.M)
_TYPEDEF = re.compile(r"^typedef ([^;(]*?)(\w+)((?:\[\d+\])*);", re.M)
_PROTOTYPE = re.compile(r"^.*__global__ .*?\bvoid (\w+)\((.*)\);$", re.M)
_MEMBER = re.compile(r"(.*?)(\w+)((?:\[\d+\])*)", re.S)
_ATTRIBUTE = re.compile(
    r"__attribute__\(\(.*?\)\)\)?|\b(?:const|volatile|__restrict__|__grid_constant__|__val_param\w*)\b"
)
_VECTOR = re.compile(r"(?:struct )?(u?)(char|short|int|long|longlong|float|double)([1-4])")
_MAX_ELEMENTS = 8  # the members of a longer array are left out
_MAX_MEMBERS = 64


class _Layout(NamedTuple):
    size: int
    align: int
    members: tuple[ParamMember, ...]


def _scalar(name: str, size: int) -> _Layout:
    return _Layout(size, size, (ParamMember((), 0, name),))


def _nested(layout: _Layout, path: tuple[str | int, ...], offset: int) -> list[ParamMember]:
    return [ParamMember((*path, *each.path), offset + each.offset, each.type) for each in layout.members]


def _array(element: _Layout, bounds: str) -> _Layout:
    lengths = [int(length) for length in re.findall(r"\d+", bounds)]
    indexes = product(*map(range, lengths)) if prod(lengths) <= _MAX_ELEMENTS else ()
    members = (m for n, index in enumerate(indexes) for m in _nested(element, index, n * element.size))
    return _Layout(element.size * prod(lengths), element.align, tuple(members))


def _aligned(offset: int, align: int) -> int:
    return -(-offset // align) * align


def _requested_alignment(text: str) -> int:
    return max(map(int, re.findall(r"aligned_*\((\d+)", text)), default=1)


class StructParameters:
    def __init__(self, front_end: str) -> None:
        text = re.sub(r"(?m)^#.*\n", "", front_end)
        self._definitions = {f"{match[1]} {match[2]}": match for match in _DEFINITION.finditer(text)}
        self._typedefs = {name: (target, bounds) for target, name, bounds in _TYPEDEF.findall(text)}
        self._prototypes = dict(_PROTOTYPE.findall(text))
        self._layout = cache(self._find_layout)

    def members(self, symbol: str, index: int, size: int) -> tuple[ParamMember, ...]:
        """Empty unless the parameter is a struct whose layout adds up to the `size` that the PTX gives it."""
        types = split_commas(self._prototypes.get(symbol, ""))
        layout = self._layout(types[index]) if index < len(types) else None
        return tuple(m for m in layout.members if m.path)[:_MAX_MEMBERS] if layout and layout.size == size else ()

    def _find_layout(self, text: str) -> _Layout | None:
        name = " ".join(_ATTRIBUTE.sub("", text).split())
        if "*" in name:
            return _scalar("void*", 8)
        if definition := self._definitions.get(name):
            return self._struct(definition)
        if name in self._typedefs:
            target, bounds = self._typedefs[name]
            element = self._layout(target)
            return element and _array(element, bounds)
        if vector := _VECTOR.fullmatch("uint3" if name.endswith("dim3") else name):
            return _vector(f"{'unsigned ' if vector[1] else ''}{vector[2].replace('longlong', 'long')}", int(vector[3]))
        scalar = scalar_named("int" if name.startswith("enum ") else name.replace("__nv_bool", "bool"))
        return scalar and _scalar(scalar.name, scalar.bits // 8)

    def _struct(self, definition: re.Match[str]) -> _Layout | None:
        is_union = definition[1] == "union"
        end, align, members = 0, _requested_alignment(definition[0]), []
        for declaration in filter(None, map(str.strip, definition[3].split(";"))):
            plain = "void *_" if "(*" in declaration and ")[" not in declaration else _ATTRIBUTE.sub("", declaration)
            member = _MEMBER.fullmatch(plain.strip())
            element = self._layout(member[1]) if member and ":" not in plain else None
            if member is None or element is None:
                return None
            layout, name = _array(element, member[3]), member[2]
            own_align = max(layout.align, _requested_alignment(declaration))
            offset = 0 if is_union else _aligned(end, own_align)
            end, align = max(end, offset + layout.size), max(align, own_align)
            if not is_union and not name.startswith(("__nv_no_debug", "__dummy", "__vptr")) and name != "_":
                members += _nested(layout, () if name.startswith("__b_") else (name,), offset)
        return _Layout(_aligned(end, align) or 1, align, tuple(members[:_MAX_MEMBERS]))


def _vector(element_type: str, count: int) -> _Layout | None:
    scalar = scalar_named(element_type)
    if scalar is None:
        return None
    size = scalar.bits // 8
    members = tuple(ParamMember((axis,), index * size, scalar.name) for index, axis in enumerate("xyzw"[:count]))
    return _Layout(size * count, size if count == 3 else min(size * count, 16), members)
