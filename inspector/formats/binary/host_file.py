"""What a Linux and a Windows host file have in common: sections, and symbols."""

from collections.abc import Iterator
from typing import Literal, Protocol

from inspector.formats.binary.elf import FUNCTION, Elf, ElfSection
from inspector.formats.binary.reader import Reader
from inspector.model.program import BinaryFormat
from inspector.model.record import Record

LOADABLE, RELOCATABLE = ".nv_fatbin", "__nv_relfatbin"
_EXECUTABLE = 0x4
_TABLES = (2, 3, 4, 5, 9, 11, 17, 18, 19, 0x6FFFFFF6)  # ELF's types for symbols, their names and hashes, relocations

Content = Literal["host code", "host data", "debug information", "symbols and relocations", "headers"]


class HostSection(Record, gc=False):
    """A byte range of the file. Ranges that are not sections, such as header tables, have no name."""

    offset: int  # from the start of the host file
    size: int
    content: Content
    name: str = ""


class HostSymbol(Record, gc=False):
    name: str
    is_defined: bool
    is_function: bool


class HostFile(Protocol):
    format: BinaryFormat
    is_linked: bool
    has_symbol_table: bool
    sections: list[HostSection]

    def iter_symbols(self) -> Iterator[HostSymbol]: ...


class ElfHost:
    def __init__(self, reader: Reader) -> None:
        self._elf = elf = Elf(reader.data, reader.artifact, reader.start, reader.end)
        self.is_linked = not elf.is_relocatable
        linked: BinaryFormat = "executable" if elf.is_executable else "shared library"
        self.format: BinaryFormat = linked if self.is_linked else "object"
        self.has_symbol_table = elf.has_symbol_table
        named = ((elf.name_of(section), section) for section in elf.sections if section.type and section.in_file)
        self.sections = [
            *(HostSection(offset, size, "headers") for offset, size in elf.header_spans),
            *(HostSection(section.offset, section.size, _content(name, section), name) for name, section in named),
        ]

    def iter_symbols(self) -> Iterator[HostSymbol]:
        for symbol in self._elf.iter_symbols():  # a name may end in the version of its library
            yield HostSymbol(symbol.name.partition("@")[0], bool(symbol.section), symbol.type == FUNCTION)


def _content(name: str, section: ElfSection) -> Content:
    if name.startswith((".debug", ".zdebug", ".rela.debug", ".gnu_debugdata")):
        return "debug information"
    if section.type in _TABLES:
        return "symbols and relocations"
    return "host code" if section.flags & _EXECUTABLE else "host data"
