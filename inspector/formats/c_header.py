"""The enumerations and plain structs of a C header, such as the toolkit's driver_types.h.

enum __device_builtin__ cudaLimit { cudaLimitStackSize = 0x00, ... };
struct __device_builtin__ cudaDeviceProp { char name[256]; size_t totalGlobalMem; ... };
"""

import re
import struct
from collections.abc import Mapping, Sequence
from functools import cache

from inspector.errors import FormatError
from inspector.formats.alignment import round_up
from inspector.formats.comments import blank_comments

FieldValue = int | bytes | Sequence[int]

_ENUMERATOR = re.compile(r"\b(\w+)\s*=\s*(0x[0-9a-fA-F]+|\d+)\s*(?:,|$)")
_FIELD = re.compile(r"(?P<type>\w[\w ]*?)\s+(?P<name>\w+)\s*(?:\[(?P<count>\d+)\])?\s*;")
_CODES = {"char": "c", "size_t": "Q", "long": "q", "unsigned int": "I", "cudaUUID_t": "16s"}  # the rest are like int


class CHeader:
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name
        self._body = cache(self._find_body)

    def enumeration(self, name: str) -> dict[str, int]:
        """The enumerators that have a literal value."""
        return {key: int(value, 0) for key, value in _ENUMERATOR.findall(self._body("enum", name))}

    def define(self, name: str) -> int:
        found = re.search(rf"(?m)^#\s*define\s+{name}\s+(\d+)", self._text)
        if found is None:
            raise FormatError(self._name, "end of file", f"a definition of {name}")
        return int(found[1])

    def pack(self, name: str, values: Mapping[str, FieldValue]) -> bytes:
        """An instance of the struct. Missing fields are zero, and values for fields that it lacks are ignored."""
        data = b""
        for field in _FIELD.finditer(self._body("struct", name)):
            code = _CODES.get(field["type"], "i")
            size = struct.calcsize(code)
            value = values.get(field["name"], b"")
            items = [value] if isinstance(value, int) else value
            packed = items if isinstance(items, bytes) else struct.pack(f"{len(items)}{code}", *items)
            offset = round_up(len(data), 1 if code.endswith("s") else size)
            data = data.ljust(offset, b"\0") + packed.ljust(size * int(field["count"] or 1), b"\0")
        return data

    def _find_body(self, keyword: str, name: str) -> str:
        """Only the body is cleared of comments, since they are most of a header."""
        found = re.search(
            rf"(?ms)^(?:typedef\s+)?{keyword}\s+(?:__device_builtin__\s+)?{name}\s*\{{(.*?)^\}}", self._text
        )
        if found is None:
            raise FormatError(self._name, "end of file", f"a definition of {keyword} {name}")
        return blank_comments(found[1]).strip()
