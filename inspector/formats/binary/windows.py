"""Windows DLLs and programs (PE), and objects (COFF), through pefile.

program  "MZ", at 0x3C the offset of "PE\\0\\0", a file header, an optional header, section headers
object   a file header, section headers, ... symbols of 18 bytes, their long names. /bigobj widens the counts
"""

import re
import struct
from collections.abc import Iterator
from typing import Any

import pefile

from inspector.formats.binary.host_file import LOADABLE, RELOCATABLE, Content, HostSection, HostSymbol
from inspector.formats.binary.reader import Reader
from inspector.model.program import BinaryFormat

_X64_OR_ARM64 = rb"(?:\x64\x86|\x64\xaa)"
_OBJECT = re.compile(_X64_OR_ARM64 + rb".{14}\0\0", re.S)
_BIG_OBJECT = re.compile(rb"\0\0\xff\xff\x02\0" + _X64_OR_ARM64 + rb".{4}\xc7\xa1\xba\xd1", re.S)
# Each gives the count of sections, and the place and count of symbols.
_HEADER, _BIG_HEADER = struct.Struct("<2xH4xII4x"), struct.Struct("<44xIII")
_SYMBOL, _BIG_SYMBOL = struct.Struct("<8s4xh3xB"), struct.Struct("<8s4xi3xB")
_SECTION_SIZE, _RELOCATION_SIZE = 40, 10
_CODE = 0x20
_EXPORTS, _IMPORTS, _SIGNATURE = 0, 1, 4  # among a program's directories
_CUT_NAMES = {name[:8]: name for name in (LOADABLE, RELOCATABLE)}  # the linker keeps eight characters


def is_program(head: bytes) -> bool:
    return head.startswith(b"MZ") and head.startswith(b"PE\0\0", int.from_bytes(head[0x3C:0x40], "little"))


def is_object(head: bytes) -> bool:
    return bool(_OBJECT.match(head) or _BIG_OBJECT.match(head))


class WindowsProgram:
    is_linked = True
    has_symbol_table = False  # it is in a .pdb file

    def __init__(self, reader: Reader) -> None:
        window: Any = _Window(reader)
        try:
            self._pe: Any = pefile.PE(data=window, fast_load=True)
        except pefile.PEFormatError as error:
            raise reader.error(reader.start, f"the headers of a Windows program ({error})") from error
        if len(self._pe.sections) < self._pe.FILE_HEADER.NumberOfSections:  # pefile stops at one that is far out
            raise reader.error(reader.start + len(reader), "the rest of the sections that its headers list")
        self.format: BinaryFormat = "Windows DLL" if self._pe.is_dll() else "Windows executable"
        self.sections = [HostSection(0, self._pe.OPTIONAL_HEADER.SizeOfHeaders, "headers")]
        for header in self._pe.sections:  # the file's share of a section is rounded up
            size = min(header.SizeOfRawData, header.Misc_VirtualSize or header.SizeOfRawData)
            self.sections.append(_section(header, _text(header.Name), size))
        for signature in self._pe.OPTIONAL_HEADER.DATA_DIRECTORY[_SIGNATURE : _SIGNATURE + 1]:
            self.sections.append(HostSection(signature.VirtualAddress, signature.Size, "headers"))

    def iter_symbols(self) -> Iterator[HostSymbol]:
        self._pe.parse_data_directories([_EXPORTS, _IMPORTS])
        for library in getattr(self._pe, "DIRECTORY_ENTRY_IMPORT", ()):
            yield from (HostSymbol(_text(each.name), False, True) for each in library.imports if each.name)
        if exports := getattr(self._pe, "DIRECTORY_ENTRY_EXPORT", None):
            yield from (HostSymbol(_text(each.name), True, True) for each in exports.symbols if each.name)


class WindowsObject:
    """pefile opens only programs, but an object has the same section headers."""

    format: BinaryFormat = "Windows object"
    is_linked = False

    def __init__(self, reader: Reader) -> None:
        is_big = _BIG_OBJECT.match(reader.peek(reader.start, _BIG_HEADER.size))
        layout, self._symbol = (_BIG_HEADER, _BIG_SYMBOL) if is_big else (_HEADER, _SYMBOL)
        count, symbols_at, symbols = reader.unpack(layout, reader.start, "COFF header")
        table = bytes(reader.slice(reader.start + layout.size, count * _SECTION_SIZE, "section headers"))
        self._symbols = reader.slice(reader.start + symbols_at, symbols * self._symbol.size, "symbols")
        names_at = reader.start + symbols_at + len(self._symbols)
        names_size = int.from_bytes(reader.peek(names_at, 4), "little") if symbols_at else 0
        self._names = bytes(reader.slice(names_at, names_size, "symbol names"))
        self.has_symbol_table = bool(symbols)
        self.sections = [
            HostSection(0, layout.size + len(table), "headers"),
            HostSection(symbols_at, len(self._symbols) + names_size, "symbols and relocations"),
        ]
        self._code: set[int] = set()  # the numbers of those sections
        for number, at in enumerate(range(0, len(table), _SECTION_SIZE), start=1):
            header: Any = pefile.Structure(pefile.PE.__IMAGE_SECTION_HEADER_format__)
            header.__unpack__(table[at : at + _SECTION_SIZE])
            long = re.fullmatch(rb"/(\d+)\0*", header.Name)
            name = self._long_name(int(long[1])) if long else _text(header.Name)
            if header.Characteristics & _CODE:
                self._code.add(number)
            relocations = header.NumberOfRelocations * _RELOCATION_SIZE
            self.sections += [
                _section(header, name, header.SizeOfRawData),
                HostSection(header.PointerToRelocations, relocations, "symbols and relocations"),
            ]

    def iter_symbols(self) -> Iterator[HostSymbol]:
        auxiliary = 0  # records that belong to the symbol before them
        for name, section, following in self._symbol.iter_unpack(self._symbols):
            if auxiliary:
                auxiliary -= 1
                continue
            auxiliary = following
            text = _text(name) if name[0] else self._long_name(int.from_bytes(name[4:], "little"))
            yield HostSymbol(text.removeprefix("__imp_"), section != 0, section in self._code)

    def _long_name(self, offset: int) -> str:
        return _text(self._names[offset : self._names.find(0, offset)])


def _section(header: Any, name: str, size: int) -> HostSection:
    content: Content = "host code" if header.Characteristics & _CODE else "host data"
    if name.startswith(".debug"):
        content = "debug information"
    elif name == ".reloc":
        content = "symbols and relocations"
    offset = header.PointerToRawData  # 0 for memory that is only reserved
    return HostSection(offset, size if offset else 0, content, _CUT_NAMES.get(name, name))


def _text(name: bytes) -> str:
    return name.partition(b"\0")[0].decode(errors="replace")


class _Window:
    """Implements the part of `bytes` that pefile uses, so that a DLL is not read into memory whole."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __len__(self) -> int:
        return len(self._reader)

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(len(self))
        return bytes(self._reader.slice(self._reader.start + start, max(0, stop - start), "a table"))

    def find(self, wanted: bytes, start: int, stop: int) -> int:
        found = self[start:stop].find(wanted)
        return found if found < 0 else start + found
