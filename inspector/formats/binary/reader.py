"""Bounds-checked reads, so that a damaged file names the place where it is wrong."""

import re
import struct
from collections.abc import Iterator
from typing import Any, Protocol

from inspector.errors import FormatError

MEBIBYTE = 1 << 20
# The most that is held at once: one image, once decompressed, or one table of the host file.
LARGEST_READ = 1024 * MEBIBYTE
_SEARCH_STEP = MEBIBYTE
_LONGEST_MATCH = 256


class Bytes(Protocol):
    """Bytes in memory, or a file that is read only where it is sliced."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes | memoryview: ...


class Reader:
    """A window on some bytes. Offsets are absolute, so that error messages give a position in the file."""

    def __init__(self, data: Bytes, artifact: str, start: int = 0, end: int | None = None) -> None:
        self.data = data
        self.artifact = artifact
        self.start = start
        self.end = len(data) if end is None else end

    def __len__(self) -> int:
        return self.end - self.start

    def error(self, offset: int, expected: str) -> FormatError:
        return FormatError(self.artifact, f"offset {offset:#x}", expected)

    def window(self, offset: int, size: int, what: str, artifact: str | None = None) -> "Reader":
        if offset + size > self.end:
            raise self._too_short(offset, size, what)
        return Reader(self.data, artifact or self.artifact, offset, offset + size)

    def slice(self, offset: int, size: int, what: str) -> bytes | memoryview:
        if offset + size > self.end:
            raise self._too_short(offset, size, what)
        if size > LARGEST_READ:
            raise self.too_large(offset, size, what)
        return self.data[offset : offset + size]

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes: as many as there are."""
        return bytes(self.data[offset : min(self.end, offset + size)]) if offset < self.end else b""

    def unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[Any, ...]:
        return layout.unpack(self.slice(offset, layout.size, what))

    def iter_matches(self, pattern: re.Pattern[bytes], offset: int) -> Iterator[int]:
        """Where a short pattern starts, from `offset` on."""
        for start in range(offset, self.end, _SEARCH_STEP):
            matches = pattern.finditer(self.peek(start, _SEARCH_STEP + _LONGEST_MATCH))
            yield from (start + match.start() for match in matches if match.start() < _SEARCH_STEP)

    def too_large(self, offset: int, size: int, what: str) -> FormatError:
        return self.error(offset, f"at most {LARGEST_READ // MEBIBYTE:,} MiB of {what}, not {size:,} bytes")

    def _too_short(self, offset: int, size: int, what: str) -> FormatError:
        return self.error(offset, f"{size:,} bytes of {what}, but {max(0, self.end - offset):,} remain")
