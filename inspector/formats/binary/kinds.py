"""What a file is, by its first bytes."""

import re
from typing import Literal

from inspector.formats.binary import archive, dump, elf, fatbin, windows
from inspector.formats.ptx.outline import looks_like_ptx

HEAD = 1 << 16  # bytes that are enough to tell
# CuPy's cache puts a digest in front of each image: MD5 in old releases, and SHA-1 in new ones.
_DIGEST = re.compile(rb"(?:[0-9a-f]{40}|[0-9a-f]{32})(?=\x7fELF|\x50\xed\x55\xba|//)")
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")

Kind = Literal["cubin", "elf", "fatbin", "archive", "windows program", "windows object", "zip", "dump", "ptx"]


def digest_size(head: bytes) -> int:
    digest = _DIGEST.match(head)
    return digest.end() if digest else 0


def kind_of(head: bytes) -> Kind | None:
    head = head[digest_size(head) :]
    if head.startswith(elf.MAGIC):
        return "cubin" if elf.is_cubin(head) else "elf"
    if head.startswith(fatbin.MAGIC):
        return "fatbin"
    if head.startswith((archive.MAGIC, archive.THIN_MAGIC)):
        return "archive"
    if head.startswith(_ZIP_MAGICS):
        return "zip"
    if windows.is_program(head):
        return "windows program"
    if windows.is_object(head):
        return "windows object"
    if dump.is_dump(head):
        return "dump"
    return "ptx" if looks_like_ptx(head) else None
