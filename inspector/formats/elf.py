"""Sections and symbols of a 64-bit ELF file: a cubin, or the host's object."""

import io
import struct

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from inspector.formats.binary import Reader
from inspector.model.record import Record

_SYMBOL = struct.Struct("<IBBHQQ")
OBJECT, FUNCTION = 1, 2


class ElfSection(Record):
    name: str
    offset: int
    size: int
    flags: int
    info: int
    link: int
    in_file: bool


class ElfSymbol(Record):
    name: str
    type: int
    other: int
    section: int  # 0 where it is undefined
    value: int
    size: int


class Elf:
    def __init__(self, data: bytes, artifact: str) -> None:
        self.reader = Reader(data, artifact)
        try:
            elf = ELFFile(io.BytesIO(data))
            self.sections = [
                ElfSection(
                    section.name,
                    section["sh_offset"],
                    section["sh_size"],
                    section["sh_flags"],
                    section["sh_info"],
                    section["sh_link"],
                    section["sh_type"] != "SHT_NOBITS",
                )
                for section in elf.iter_sections()
            ]
        except (ELFError, OverflowError, ValueError) as error:
            raise self.reader.error(0, f"an ELF file ({error})") from error
        self.abi_version = data[8]
        self.is_relocatable = elf["e_type"] == "ET_REL"
        self.flags: int = elf["e_flags"]
        self.by_name = {section.name: section for section in self.sections}

    def read(self, section: ElfSection) -> memoryview:
        return self.reader.slice(section.offset, section.size, f"section {section.name}")

    def symbols(self) -> list[ElfSymbol]:
        """Read directly: pyelftools drops the bit of `st_other` that marks a kernel."""
        table = self.by_name.get(".symtab")
        if table is None:
            return []
        if table.link >= len(self.sections) or table.size % _SYMBOL.size:
            raise self.reader.error(table.offset, "a symbol table of whole entries, with its strings")
        strings = bytes(self.read(self.sections[table.link])) + b"\0"
        return [
            ElfSymbol(strings[name : strings.find(0, name)].decode(errors="replace"), info & 0xF, *rest)
            for name, info, *rest in _SYMBOL.iter_unpack(self.read(table))
        ]
