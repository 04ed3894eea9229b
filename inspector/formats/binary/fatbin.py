"""The fatbin container, and cuobjdump's listing of it.

header  u32 0xBA55ED50, u16 version, u16 header size, u64 size of the entries
entry   u16 kind, u16, u32 header size, u64 payload size, u32 compressed size, ... payload
group   an entry whose header goes on with u32 count, u32, then its members' headers; they share its payload
"""

import re
import struct
from collections.abc import Iterator
from typing import Literal

from inspector.formats.alignment import round_up
from inspector.formats.binary.reader import Reader
from inspector.model.architecture import Arch
from inspector.model.program import ImageKind
from inspector.model.record import Record

MAGIC = struct.pack("<I", 0xBA55ED50)
HEADER = struct.Struct("<4sHHQ")
# What a fatbin and an entry look like, for finding them among other bytes.
FATBIN_START = re.compile(MAGIC + rb"\x01\0\x10\0")
ENTRY_START = re.compile(rb"(?:[\x01\x02\x08]\0|\0\x01)\x01\x01..\0\0.{4}\0{4}", re.S)
_ENTRY = struct.Struct("<HHIQIIHHIIIQQQ")
_PAIR = struct.Struct("<II")
_KINDS: dict[int, ImageKind] = {1: "ptx", 2: "cubin", 8: "ltoir"}
_TILE_IR = 0x80
_GROUP = 0x100
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY_SPECIFIC = 0x2000, 0x8000, 0x100000, 0x200000
_LISTED = re.compile(r"^\t?Fatbin (\w+) code:\n\t?=+\n((?:\t?\S.*\n?)*)", re.M)  # indented in a --concat group

EntryForm = Literal["image", "listing", "heading"]  # cuobjdump's output has a cubin's SASS, or only an image's heading


class Payload(Record):
    offset: int
    stored_size: int
    size: int  # once decompressed
    compression: str | None


class Entry(Record):
    kind: ImageKind | None  # None for a kind that is not known here
    arch: Arch
    version: str
    offset: int
    stored_size: int  # with its header and padding; in a group, its share of the group's
    size: int
    payload: Payload
    start_in_group: int | None = None
    is_tile_ir: bool = False
    form: EntryForm = "image"

    @classmethod
    def bare(cls, kind: ImageKind, arch: Arch, version: str, offset: int, size: int) -> "Entry":
        """Describes an image that is not inside a fatbin."""
        return cls(kind, arch, version, offset, size, size, Payload(offset, size, size, None))


class ListedEntry(Record):
    kind: str  # "elf", "ptx" or "nvvm"
    arch: Arch | None
    is_compressed: bool


class Extent(Record):
    header_size: int
    size: int  # of the whole fatbin, as its header declares it


class _Header(Record):
    kind: int
    format_version: int
    size: int  # in a group: where the member starts in the payload
    padded: int
    packed: int
    options: int
    minor: int
    major: int
    sm: int
    name_offset: int
    name_size: int
    flags: int
    key: int
    unpacked: int

    @property
    def arch(self) -> Arch:
        if self.flags & _ARCH_SPECIFIC:
            return Arch(self.sm, "a")
        return Arch(self.sm, "f" if self.flags & _FAMILY_SPECIFIC else "")

    @property
    def version(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def compression(self) -> str | None:
        if self.flags & _ZSTD:
            return "zstd"
        return "lz4" if self.flags & _LZ4 else None


def read_header(reader: Reader, offset: int) -> Extent:
    magic, version, header_size, size = reader.unpack(HEADER, offset, "fatbin header")
    if magic != MAGIC:
        raise reader.error(offset, "a fatbin's magic number")
    if version != 1 or header_size < HEADER.size:
        raise reader.error(offset + len(MAGIC), f"fatbin version 1 and a header of at least {HEADER.size} bytes")
    reader.window(offset, header_size, "fatbin header")
    return Extent(header_size, header_size + size)


def iter_entries(reader: Reader, offset: int = 0, resume_at: int | None = None) -> Iterator[Entry]:
    """The entries of the fatbin at `offset`. Those before a damaged place are yielded before the error is raised."""
    extent = read_header(reader, offset)
    end = offset + extent.size
    offset = resume_at or offset + extent.header_size
    while offset < end:
        header = _Header(*reader.unpack(_ENTRY, offset, "entry header"))
        stored = header.size + header.padded
        if header.size < _ENTRY.size:
            raise reader.error(offset, f"an entry header of at least {_ENTRY.size} bytes, not {header.size}")
        if offset + stored > end:
            raise reader.error(offset, f"an entry within the fatbin's last {end - offset:,} bytes, not of {stored:,}")
        entry = reader.window(offset, stored, "entry")
        payload = _payload(header, offset)
        if header.kind == _GROUP:
            yield from _group_members(entry, payload)
        else:
            yield _entry(header, offset, stored, payload, None)
        offset += stored


def _entry(header: _Header, offset: int, stored_size: int, payload: Payload, start_in_group: int | None) -> Entry:
    return Entry(
        kind=_KINDS.get(header.kind),
        arch=header.arch,
        version=header.version,
        offset=offset,
        stored_size=stored_size,
        size=payload.size if start_in_group is None else header.padded,
        payload=payload,
        start_in_group=start_in_group,
        is_tile_ir=header.kind == _TILE_IR,
    )


def _payload(header: _Header, offset: int) -> Payload:
    if header.compression:
        return Payload(offset + header.size, min(header.packed, header.padded), header.unpacked, header.compression)
    return Payload(offset + header.size, header.padded, header.padded, None)


def _group_members(group: Reader, payload: Payload) -> list[Entry]:
    """Members are compressed together, so each is charged with a share of the bytes in proportion to its size."""
    header = group.window(group.start, payload.offset - group.start, "group header")
    count, _ = header.unpack(_PAIR, group.start + _ENTRY.size, "group header")
    offset = first = group.start + _ENTRY.size + _PAIR.size
    members: dict[int, _Header] = {}
    for _ in range(count):
        members[offset] = _Header(*header.unpack(_ENTRY, offset, "member header"))
        offset += _member_header_size(header, offset, members[offset])
    total = sum(member.padded for member in members.values())
    if not total:
        raise group.error(first, "a group with members")
    entries, done = [], 0
    for offset, member in members.items():
        share = len(group) * (done + member.padded) // total - len(group) * done // total
        entries.append(_entry(member, offset, share, payload, member.size))
        done += member.padded
    return entries


def _member_header_size(reader: Reader, offset: int, member: _Header) -> int:
    """No field gives this size. The header ends at the NUL after its name or options, padded to 8 bytes."""
    spans = [(member.name_offset, member.name_size)]
    if member.options:
        spans.append(reader.unpack(_PAIR, offset + member.options, "member options"))
    return round_up(max(_ENTRY.size, *(start + length + 1 for start, length in spans)), 8)


def parse_listing(text: str) -> list[ListedEntry]:
    return [
        ListedEntry(kind, Arch.named(fields), "compressed" in fields.split()) for kind, fields in _LISTED.findall(text)
    ]
