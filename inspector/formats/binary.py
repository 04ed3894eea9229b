"""Bounds-checked reads, so that a damaged file names the place where it is wrong."""

import struct
from typing import Any

from inspector.errors import FormatError


class Reader:
    def __init__(self, data: bytes | memoryview, artifact: str) -> None:
        self.data = memoryview(data)
        self.artifact = artifact

    def error(self, offset: int, expected: str) -> FormatError:
        return FormatError(self.artifact, f"offset {offset:#x}", expected)

    def slice(self, offset: int, size: int, what: str) -> memoryview:
        if offset + size > len(self.data):
            raise self.error(offset, f"{size:,} bytes of {what}, but {max(0, len(self.data) - offset):,} remain")
        return self.data[offset : offset + size]

    def unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[Any, ...]:
        return layout.unpack(self.slice(offset, layout.size, what))
