"""Sections and symbols of a 64-bit ELF file: a cubin, or the host's object, library or executable.

header   16 bytes of identity, u16 type, u16 machine, ... the place and count of the section headers
section  u32 name, u32 type, u64 flags, u64 address, u64 offset, u64 size, u32 link, u32 info, ...
symbol   u32 name, u8 type and binding, u8 other, u16 section, u64 value, u64 size

A library has half a million sections in its cubins, so a header or a name is decoded only when it is asked for.
"""

import struct
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import compress, repeat, starmap

from inspector.formats.binary.reader import Bytes, Reader
from inspector.model.record import Record

MAGIC = b"\x7fELF"
OBJECT, FUNCTION = 1, 2
CUDA_MACHINE = 190
_HEADER = struct.Struct("<4sBB2xB7xHHI8xQQI2xHHHHH")
_SECTION = struct.Struct("<IIQ8xQQII16x")
_SYMBOL = struct.Struct("<IBBHQQ")
_OTHER_OFFSET = 5
_RELOCATABLE, _EXECUTABLE = 1, 2
_SYMBOL_TABLE, _NO_BITS, _DYNAMIC_SYMBOLS, _LONG_INDEXES = 2, 8, 11, 18
_EXTENDED_INDEX = 0xFFFF  # in place of a section index that takes more than 16 bits
_LONGEST_NAME = 1 << 16


class _Header(Record):
    magic: bytes
    width: int
    byte_order: int
    abi_version: int
    type: int
    machine: int
    version: int
    segments_offset: int
    sections_offset: int
    flags: int
    segment_size: int
    segment_count: int
    section_size: int
    section_count: int
    names_index: int


class ElfSection(Record, gc=False):
    name_offset: int
    type: int
    flags: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def in_file(self) -> bool:
        return self.type != _NO_BITS


class ElfSymbol(Record, gc=False):
    index: int
    name: str
    type: int
    binding: int
    other: int
    section: int  # 0 where it is undefined
    value: int
    size: int


class SectionTable:
    def __init__(self, headers: bytes | memoryview) -> None:
        self._headers = headers
        words = memoryview(headers).cast("I")  # CUDA runs only on little-endian hosts
        self.name_offsets, self.types = (words[field :: _SECTION.size // 4] for field in (0, 1))

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, index: int) -> ElfSection:
        return ElfSection(*_SECTION.unpack_from(self._headers, index * _SECTION.size))

    def __iter__(self) -> Iterator[ElfSection]:
        return starmap(ElfSection, _SECTION.iter_unpack(self._headers))


class Elf:
    def __init__(self, data: Bytes, artifact: str, start: int = 0, end: int | None = None) -> None:
        self.reader = reader = Reader(data, artifact, start, end)
        self._header = header = _read_header(reader)
        self.abi_version = header.abi_version
        self.machine = header.machine
        self.version = header.version
        self.flags = header.flags
        self.is_relocatable = header.type == _RELOCATABLE
        # The first section's header holds the figures that are too large for the file's.
        table = start + header.sections_offset
        first = ElfSection(*reader.unpack(_SECTION, table, "section headers"))
        count = header.section_count or first.size
        names_index = first.link if header.names_index == _EXTENDED_INDEX else header.names_index
        self.sections = SectionTable(reader.slice(table, count * _SECTION.size, "section headers"))
        self._names = self._strings(names_index, start + 0x3E)

    @property
    def extent(self) -> int:
        """The size of a cubin that lies among other data. Its tables come last."""
        header = self._header
        return max(
            header.sections_offset + len(self.sections) * _SECTION.size,
            header.segments_offset + header.segment_count * header.segment_size,
        )

    @property
    def header_spans(self) -> list[tuple[int, int]]:
        """The offset and size of the file's header, and of those of its segments and sections."""
        header = self._header
        return [
            (0, _HEADER.size),
            (header.segments_offset, header.segment_count * header.segment_size),
            (header.sections_offset, len(self.sections) * _SECTION.size),
        ]

    @property
    def is_executable(self) -> bool:
        return self._header.type == _EXECUTABLE or self.find(".interp") is not None

    def name_of(self, section: ElfSection) -> str:
        return _string_at(self._names, section.name_offset)

    def starting_with(self, prefix: str) -> list[ElfSection]:
        return [self.sections[index] for index in self._iter_indexes(prefix.encode())]

    def index_of(self, name: str) -> int | None:
        return next(self._iter_indexes(name.encode() + b"\0"), None)

    def find(self, name: str) -> ElfSection | None:
        index = self.index_of(name)
        return None if index is None else self.sections[index]

    def _iter_indexes(self, prefix: bytes) -> Iterator[int]:
        has_prefix = map(self._names.startswith, repeat(prefix), self.sections.name_offsets)
        return compress(range(len(self.sections)), has_prefix)

    def read(self, section: ElfSection) -> bytes | memoryview:
        return self.reader.slice(self.reader.start + section.offset, section.size, "section")

    @property
    def has_symbol_table(self) -> bool:
        """False once stripped, when only exported symbols remain."""
        return self._of_type(_SYMBOL_TABLE) is not None

    def iter_symbols(self, other_bits: int = 0) -> Iterator[ElfSymbol]:
        """Yields the symbols that have all of `other_bits` set in `st_other`."""
        table = self._of_type(_SYMBOL_TABLE) or self._of_type(_DYNAMIC_SYMBOLS)
        if table is None:
            return
        start = self.reader.start + table.offset
        if table.size % _SYMBOL.size:
            raise self.reader.error(start, f"a symbol table of whole {_SYMBOL.size}-byte entries")
        strings = self._strings(table.link, start)
        data = bytes(self.read(table))
        is_wanted = data[_OTHER_OFFSET :: _SYMBOL.size].translate(_mask_table(other_bits))
        for index in compress(range(len(is_wanted)), is_wanted):
            name, info, other, section, value, size = _SYMBOL.unpack_from(data, index * _SYMBOL.size)
            if section == _EXTENDED_INDEX:
                section = int.from_bytes(self._long_indexes[4 * index : 4 * index + 4], "little")
            yield ElfSymbol(index, _string_at(strings, name), info & 0xF, info >> 4, other, section, value, size)

    @cached_property
    def _long_indexes(self) -> bytes | memoryview:
        table = self._of_type(_LONG_INDEXES)
        return self.read(table) if table else b""

    def _of_type(self, kind: int) -> ElfSection | None:
        return next((self.sections[index] for index, found in enumerate(self.sections.types) if found == kind), None)

    def _strings(self, index: int, named_at: int) -> bytes:
        if not 0 < index < len(self.sections):
            raise self.reader.error(named_at, f"a string table among the {len(self.sections):,} sections")
        return bytes(self.read(self.sections[index]))


def _read_header(reader: Reader) -> _Header:
    header = _Header(*reader.unpack(_HEADER, reader.start, "ELF header"))
    if header.magic != MAGIC:
        raise reader.error(reader.start, "an ELF file's magic number")
    if (header.width, header.byte_order) != (2, 1):
        raise reader.error(reader.start + len(MAGIC), "a 64-bit little-endian ELF file, as CUDA 12 and later make")
    if not header.sections_offset or header.section_size != _SECTION.size:
        raise reader.error(reader.start + 0x28, f"the place of a table of {_SECTION.size}-byte section headers")
    return header


def is_64_bit(head: bytes) -> bool:
    return head.startswith(MAGIC + b"\x02\x01")


def is_cubin(head: bytes) -> bool:
    return head.startswith(MAGIC) and int.from_bytes(head[18:20], "little") == CUDA_MACHINE


@cache
def _mask_table(bits: int) -> bytes:
    """Builds a translation table that maps a byte to 1 if it has all of `bits` set."""
    return bytes((value & bits) == bits for value in range(256))


def _string_at(strings: bytes, offset: int) -> str:
    end = strings.find(0, offset, offset + _LONGEST_NAME)
    return strings[offset : end if end >= 0 else offset + _LONGEST_NAME].decode(errors="replace")
