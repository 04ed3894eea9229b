"""The functions and types in the DWARF of a host object or a cubin.

DW_TAG_structure_type  DW_AT_name: Job  DW_AT_byte_size: 24
  DW_TAG_member  DW_AT_name: gain  DW_AT_type: <0x152>  DW_AT_data_member_location: 16
"""

import io
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.elf.elffile import ELFFile

from inspector.errors import FormatError
from inspector.formats.names import demangle
from inspector.model.probes import DebugFunction, DebugInfo, DebugMember, DebugType, DebugVariable, TypeKind
from inspector.model.source import Location

_KINDS: dict[object, TypeKind] = {
    "DW_TAG_base_type": "number",
    "DW_TAG_enumeration_type": "enum",
    "DW_TAG_structure_type": "struct",
    "DW_TAG_class_type": "struct",
    "DW_TAG_union_type": "union",
    "DW_TAG_array_type": "array",
    "DW_TAG_pointer_type": "pointer",
    "DW_TAG_reference_type": "reference",
    "DW_TAG_rvalue_reference_type": "reference",
    "DW_TAG_typedef": "alias",
    "DW_TAG_const_type": "qualifier",
    "DW_TAG_volatile_type": "qualifier",
    "DW_TAG_restrict_type": "qualifier",
}
_SCOPES = ("DW_TAG_namespace", "DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_BASE, _VIRTUAL_BASE = "__b_", "__v_"  # the device's front end lowers bases to members with these prefixes


def read_debug_info(
    data: bytes, artifact: str, is_wanted: Callable[[str, Location | None], bool], file_name: Callable[[str], str]
) -> DebugInfo:
    """`is_wanted` chooses functions by name and place, and `file_name` gives a path as locations have it."""
    with _reading_elf(artifact):
        elf = ELFFile(io.BytesIO(data))
        # A cubin's relocations are of addresses alone, and of kinds that pyelftools does not know.
        dwarf = elf.get_dwarf_info(relocate_dwarf_sections=elf["e_machine"] != "EM_CUDA")
        if not dwarf.has_debug_info:
            return DebugInfo((), {})
        readers = [_UnitReader(unit, file_name) for unit in dwarf.iter_CUs()]
        functions = tuple(function for reader in readers for function in reader.iter_functions(is_wanted))
        return DebugInfo(functions, {key: each for reader in readers for key, each in reader.iter_types()})


@contextmanager
def _reading_elf(artifact: str) -> Iterator[None]:
    """The one place where pyelftools' failures become ours."""
    try:
        yield
    except (ELFError, DWARFError) as error:
        raise FormatError(artifact, str(error), "an ELF object") from error


class _UnitReader:
    def __init__(self, unit: CompileUnit, file_name: Callable[[str], str]) -> None:
        self.unit = unit
        self.files = {index: file_name(path) for index, path in _iter_files(unit)}
        self._met: set[int] = set()
        self._unread: list[DIE] = []

    def iter_functions(self, is_wanted: Callable[[str, Location | None], bool]) -> Iterator[DebugFunction]:
        for die in self.unit.get_top_DIE().iter_children():
            if die.tag != "DW_TAG_subprogram" or not is_wanted(name := _text(die, "name"), self._place(die)):
                continue
            parameters = (child for child in die.iter_children() if child.tag == "DW_TAG_formal_parameter")
            symbol = _text(die, "linkage_name") or _text(die, "MIPS_linkage_name") or name
            yield DebugFunction(name, symbol, self._variables(parameters), self._variables(_iter_locals(die)))

    def iter_types(self) -> Iterator[tuple[int, DebugType]]:
        """Yields the types that the functions refer to, directly or indirectly."""
        while self._unread:
            die = self._unread.pop()
            yield die.offset, self._type(die)

    def _variables(self, dies: Iterator[DIE]) -> tuple[DebugVariable, ...]:
        typed = ((die, self._type_of(die)) for die in dies)
        return tuple(DebugVariable(_text(die, "name"), key, self._place(die)) for die, key in typed if key is not None)

    def _type_of(self, die: DIE) -> int | None:
        if "DW_AT_type" not in die.attributes:
            return None
        target = die.get_DIE_from_attribute("DW_AT_type")
        if target.offset not in self._met:
            self._met.add(target.offset)
            self._unread.append(target)
        return target.offset

    def _type(self, die: DIE) -> DebugType:
        kind = _KINDS.get(die.tag, "other")
        name = str(die.tag).split("_")[2] if kind == "qualifier" else _qualified_name(die)
        size = _value(die, "byte_size") or (self.unit["address_size"] if kind in ("pointer", "reference") else None)
        children = list(die.iter_children()) if kind in ("struct", "union", "array") else []
        return DebugType(
            kind,
            name,
            size,
            self._place(die),
            target=None if kind == "other" else self._type_of(die),
            extents=tuple(_extent(child) for child in children if child.tag == "DW_TAG_subrange_type"),
            members=tuple(filter(None, map(self._member, children))),
        )

    def _member(self, die: DIE) -> DebugMember | None:
        is_stored = die.tag in ("DW_TAG_member", "DW_TAG_inheritance") and not _value(die, "declaration")
        if not is_stored or (key := self._type_of(die)) is None:
            return None
        name, offset, bits = _text(die, "name"), self._offset(die), None
        if width := _value(die, "bit_size"):
            first = _value(die, "data_bit_offset")
            if first is None:  # before DWARF 4, it counts from the most significant bit of a unit
                first = 8 * ((offset or 0) + _value(die, "byte_size")) - _value(die, "bit_offset") - width
            offset, bits = first // 8, (first, width)
        is_base = die.tag == "DW_TAG_inheritance" or name.startswith((_BASE, _VIRTUAL_BASE))
        return DebugMember(name, key, None if name.startswith(_VIRTUAL_BASE) else offset, bits, is_base)

    def _offset(self, die: DIE) -> int | None:
        location = _value(die, "data_member_location") or 0
        if isinstance(location, int):
            return location
        first, *rest = DWARFExprParser(self.unit.structs).parse_expr(location)
        return int(first.args[0]) if first.op_name == "DW_OP_plus_uconst" and not rest else None

    def _place(self, die: DIE) -> Location | None:
        file, line = self.files.get(_value(die, "decl_file")), _value(die, "decl_line")
        return Location(file, line) if file and line else None


def _iter_files(unit: CompileUnit) -> Iterator[tuple[int, str]]:
    """Reads the file table of DWARF 4 or earlier, in which files and folders are numbered from 1."""
    if program := unit.dwarfinfo.line_program_for_CU(unit):
        folders = [b"", *program["include_directory"]]
        for index, entry in enumerate(program["file_entry"], start=1):
            yield index, posixpath.join(folders[entry.dir_index], entry.name).decode(errors="replace")


def _iter_locals(scope: DIE) -> Iterator[DIE]:
    for child in scope.iter_children():
        if child.tag == "DW_TAG_variable":
            yield child
        elif child.tag == "DW_TAG_lexical_block":
            yield from _iter_locals(child)


def _qualified_name(die: DIE) -> str:
    name, outer = _text(die, "name"), die.get_parent()
    if not name and (mangled := _text(die, "linkage_name"))[:1].isalnum():  # `typedef struct {...} T`
        return demangle(f"_Z{mangled}")
    scope = _qualified_name(outer) if name and outer and outer.tag in _SCOPES else ""
    return f"{scope}::{name}" if scope else name


def _extent(subrange: DIE) -> int | None:
    count, last = _value(subrange, "count"), _value(subrange, "upper_bound")
    if isinstance(count, int):
        return count
    return last + 1 if isinstance(last, int) else None


def _value(die: DIE, name: str) -> Any:
    attribute = die.attributes.get(f"DW_AT_{name}")
    return attribute.value if attribute else None


def _text(die: DIE, name: str) -> str:
    value = _value(die, name)
    return value.decode(errors="replace") if isinstance(value, bytes) else ""
