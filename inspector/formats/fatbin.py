"""The fatbin container, and cuobjdump's listing of it.

header  u32 0xBA55ED50, u16 version, u16 header size, u64 size of the entries
entry   u16 kind, u16, u32 header size, u64 payload size, u32 compressed size, ... payload
"""

import re
import struct
from collections.abc import Iterator

import cramjam

from inspector.formats.binary import Reader
from inspector.model.architecture import Arch
from inspector.model.program import ImageKind
from inspector.model.record import Record

MAGIC = 0xBA55ED50
HEADER = struct.Struct("<IHHQ")
_ENTRY = struct.Struct("<HHIQIIHHIIIQQQ")
_KINDS: dict[int, ImageKind] = {1: "ptx", 2: "cubin", 8: "ltoir"}
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY_SPECIFIC = 0x2000, 0x8000, 0x100000, 0x200000
_LISTED = re.compile(r"^Fatbin (\w+) code:\n=+\n((?:.+\n?)*)", re.M)


class Entry(Record):
    kind: ImageKind
    arch: Arch
    version: str
    stored_size: int
    payload_offset: int
    payload_size: int
    size: int
    compression: str | None


class ListedEntry(Record):
    kind: str  # "elf", "ptx" or "nvvm"
    arch: Arch | None
    is_compressed: bool


def iter_entries(reader: Reader, offset: int = 0) -> Iterator[Entry]:
    magic, _, header_size, size = reader.unpack(HEADER, offset, "fatbin header")
    if magic != MAGIC:
        raise reader.error(offset, "a fatbin's magic number")
    offset += header_size
    end = offset + len(reader.slice(offset, size, "fatbin entries"))
    while offset < end:
        kind, _, header_size, padded, packed, _, minor, major, sm, _, _, flags, _, unpacked = reader.unpack(
            _ENTRY, offset, "entry header"
        )
        if header_size < _ENTRY.size or offset + header_size + padded > end:
            raise reader.error(offset, "an entry that fits its fatbin")
        compression = "zstd" if flags & _ZSTD else "lz4" if flags & _LZ4 else None
        suffix = "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
        if kind in _KINDS:
            yield Entry(
                kind=_KINDS[kind],
                arch=Arch(sm, suffix),
                version=f"{major}.{minor}",
                stored_size=header_size + padded,
                payload_offset=offset + header_size,
                payload_size=packed if compression else padded,
                size=unpacked if compression else padded,
                compression=compression,
            )
        offset += header_size + padded


def read_payload(reader: Reader, entry: Entry) -> bytes:
    stored = reader.slice(entry.payload_offset, entry.payload_size, "image")
    try:
        if entry.compression == "zstd":
            return bytes(cramjam.zstd.decompress(stored))
        if entry.compression == "lz4":
            return bytes(cramjam.lz4.decompress_block(stored, output_len=entry.size))
    except cramjam.DecompressionError as error:
        raise reader.error(entry.payload_offset, f"{entry.compression} data") from error
    return bytes(stored)


def parse_listing(text: str) -> list[ListedEntry]:
    return [
        ListedEntry(kind, Arch.named(fields), "compressed" in fields.split("\n"))
        for kind, fields in _LISTED.findall(text)
    ]
