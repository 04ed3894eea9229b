"""Device code that a library keeps among its data, to load through the driver by itself."""

import re
from collections.abc import Iterator
from contextlib import suppress

from inspector.errors import FormatError
from inspector.formats.binary import elf, fatbin
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import Entry
from inspector.formats.binary.reader import Reader
from inspector.formats.ptx.outline import decode_ptx, parse_outline
from inspector.model.record import Record

_CUBIN_START = re.compile(elf.MAGIC + rb"\x02\x01.{12}\xbe\0", re.S)
_PTX_START = re.compile(rb"\.version \d+\.\d+\s+\.target sm_")
_NUL = re.compile(rb"\0")


class Stray(Record):
    offset: int
    size: int
    entries: tuple[Entry, ...]


def iter_strays(section: Reader) -> Iterator[Stray]:
    """Bytes that only begin like device code are passed over."""
    kinds = {fatbin.FATBIN_START: _fatbin, _CUBIN_START: _cubin, _PTX_START: _ptx}
    readers = {offset: read for start, read in kinds.items() for offset in section.iter_matches(start, section.start)}
    done = section.start
    for offset in sorted(readers):
        if offset >= done:
            with suppress(FormatError):
                stray = readers[offset](section, offset)
                done = offset + stray.size
                yield stray


def _fatbin(section: Reader, offset: int) -> Stray:
    return Stray(offset, fatbin.read_header(section, offset).size, tuple(fatbin.iter_entries(section, offset)))


def _cubin(section: Reader, offset: int) -> Stray:
    size = elf.Elf(section.data, section.artifact, offset, section.end).extent
    cubin = Cubin(section.slice(offset, size, "cubin"))
    return Stray(offset, size, (Entry.bare("cubin", cubin.arch, cubin.version, offset, size),))


def _ptx(section: Reader, offset: int) -> Stray:
    size = next(section.iter_matches(_NUL, offset), section.end) - offset
    module = parse_outline(decode_ptx(section.slice(offset, size, "PTX")), section.artifact)
    return Stray(offset, size, (Entry.bare("ptx", module.arch, module.version, offset, size),))
