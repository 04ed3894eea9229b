"""Static archives, as GNU `ar`, llvm-ar and Microsoft's `lib` write them.

!<arch>
kernels.o/      0           0     0     644     10432     `
/18             0           0     0     644     2208      `      a long name, at offset 18 of the member named //
"""

import re
from collections.abc import Iterator

from inspector.formats.binary.reader import Reader
from inspector.model.record import Record

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"
_HEADER_SIZE = 60
_HEADER = re.compile(rb"(?P<name>.{16}).{32}(?=.{10}`\n)(?P<size>\d+) *`\n", re.S)
_SYMBOL_INDEXES = (b"/", b"/SYM64/")
_LONG_NAMES = b"//"
_LONG_NAME = re.compile(rb"[^\n\0]{0,4096}")


class Member(Record):
    name: str
    offset: int | None  # None in a thin archive, where `name` is a path from the archive's folder
    size: int


def iter_members(reader: Reader) -> Iterator[Member]:
    is_thin = reader.peek(0, len(THIN_MAGIC)) == THIN_MAGIC
    offset, long_names = len(MAGIC), b""
    while offset < reader.end:
        header = _HEADER.fullmatch(reader.slice(offset, _HEADER_SIZE, "archive member header"))
        if not header:
            raise reader.error(offset, "an archive member's header")
        field, size = bytes(header["name"]).rstrip(), int(header["size"])
        name = _name(field, long_names)
        offset += _HEADER_SIZE
        is_object = field != _LONG_NAMES and field not in _SYMBOL_INDEXES
        if is_object and is_thin:
            yield Member(name, None, size)
            continue
        reader.window(offset, size, f"archive member {name}".rstrip())
        if is_object:
            yield Member(name, offset, size)
        elif field == _LONG_NAMES:
            long_names = bytes(reader.slice(offset, size, "member names"))
        offset += size + size % 2


def _name(field: bytes, long_names: bytes) -> str:
    if (reference := re.match(rb"/(\d+)", field)) and (found := _LONG_NAME.match(long_names, int(reference[1]))):
        field = found[0]
    return field.rstrip(b"/").decode(errors="replace")
