"""The attribute records of a cubin's `.nv.info` and `.nv.compat` sections.

record  u8 format, u8 attribute, u16 value; in format 4 the value is the length of a payload that follows
"""

import struct
from collections import defaultdict
from functools import lru_cache
from itertools import compress, takewhile

from inspector.formats.binary.elf import Elf, ElfSection
from inspector.model.program import Param

MAX_THREADS = 0x05
PARAM_BANK = 0x0A
REQUIRED_THREADS = 0x10
MIN_STACK = 0x12
REGISTERS = 0x2F
_INDIRECT_BRANCHES = 0x34
CLUSTER = 0x3D
BARRIERS = 0x4C
IS_ARCH_SPECIFIC = 0x09  # in .nv.compat
_PARAM = 0x17
_LARGE_PARAM = 0x45
_ANNOTATIONS = 0x55
_SPILL_OR_REFILL = 1  # a kind of annotation

_PARAM_SIZE_SHIFT = 18
_LARGE_PARAM_SIZE_MASK = 0xFFFF
_SIZED = 4
_HEAD_SIZE = 4
_SYMBOL_AND_VALUE = struct.Struct("<II")
_KIND_AND_ADDRESS = struct.Struct("<II")
_PARAM_RECORD = struct.Struct("<xB6xHHI")  # with its head


class Info:
    """The records of one section, which may be absent."""

    def __init__(self, elf: Elf, section: ElfSection | None) -> None:
        self._reader = elf.reader
        self._offset = section.offset if section else 0
        self._data = data = bytes(elf.read(section)) if section else b""
        self._payloads: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        offset, size = 0, len(data)
        while offset + _HEAD_SIZE <= size:
            start, end = offset + 2, offset + _HEAD_SIZE
            if data[offset] == _SIZED:
                start, end = end, end + data[start] + (data[start + 1] << 8)
            self._payloads[data[offset + 1]].append((start, end))
            offset = end
        if offset != size:
            raise self._reader.error(self._offset, f"whole attribute records in these {size:,} bytes")

    def all(self, attribute: int, layout: struct.Struct) -> list[tuple[int, ...]]:
        return [layout.unpack_from(self._data, start) for start in self._starts(attribute, layout.size)]

    def first(self, attribute: int, layout: struct.Struct) -> tuple[int, ...] | None:
        return self.all(attribute, layout)[0] if attribute in self._payloads else None

    def params(self) -> tuple[Param, ...]:
        size = _PARAM_RECORD.size - _HEAD_SIZE
        starts = self._starts(_PARAM, size) + self._starts(_LARGE_PARAM, size)
        return _params(b"".join([self._data[start - _HEAD_SIZE : start + size] for start in starts]))

    def jump_tables(self) -> tuple[tuple[int, tuple[int, ...]], ...]:
        """Each record is a branch's address, an unused word, the number of targets, and their addresses."""
        tables = []
        for start, end in self._payloads.get(_INDIRECT_BRANCHES, []):
            words = struct.unpack_from(f"<{(end - start) // 4}I", self._data, start)
            while len(words) >= 3:
                address, _, count = words[:3]
                tables.append((address, words[3 : 3 + count]))
                words = words[3 + count :]
        return tuple(tables)

    def spill_addresses(self) -> frozenset[int]:
        """The instructions that ptxas marks as spills. Registers that a function saves for its caller are not."""
        addresses: set[int] = set()
        for start, end in self._payloads.get(_ANNOTATIONS, ()):
            rows = _KIND_AND_ADDRESS.iter_unpack(self._data[start : end - (end - start) % _KIND_AND_ADDRESS.size])
            # Another kind of annotation may have another length.
            addresses.update(address for _, address in takewhile(lambda row: row[0] == _SPILL_OR_REFILL, rows))
        return frozenset(addresses)

    def _starts(self, attribute: int, size: int) -> list[int]:
        payloads = self._payloads.get(attribute, [])
        starts = [start for start, end in payloads if end - start >= size]
        if len(starts) < len(payloads):
            raise self._reader.error(self._offset + payloads[0][0], f"{size} bytes for attribute {attribute:#x}")
        return starts


def values_by_symbol(elf: Elf, *attributes: int) -> list[dict[int, int]]:
    """Reads attributes from the cubin-wide `.nv.info`, with a fast path for its usual three-word records."""
    section = elf.find(".nv.info")
    if section and section.size % (_HEAD_SIZE + _SYMBOL_AND_VALUE.size) == 0:
        words = memoryview(elf.read(section)).cast("I").tolist()
        heads, symbols, values = words[0::3], words[1::3], words[2::3]
        if all(head == _pair_head((head >> 8) & 0xFF) for head in set(heads)):
            pairs = list(zip(symbols, values, strict=True))
            return [dict(compress(pairs, map(_pair_head(attribute).__eq__, heads))) for attribute in attributes]
    info = Info(elf, section)
    return [{row[0]: row[1] for row in info.all(attribute, _SYMBOL_AND_VALUE)} for attribute in attributes]


def _pair_head(attribute: int) -> int:
    return _SIZED | (attribute << 8) | (_SYMBOL_AND_VALUE.size << 16)


@lru_cache(maxsize=4096)  # thousands of a library's kernels share one layout
def _params(records: bytes) -> tuple[Param, ...]:
    rows = sorted(
        (order, offset, (word >> _PARAM_SIZE_SHIFT) if attribute == _PARAM else (word & _LARGE_PARAM_SIZE_MASK))
        for attribute, order, offset, word in _PARAM_RECORD.iter_unpack(records)
    )
    return tuple(Param(offset, size) for _, offset, size in rows)
