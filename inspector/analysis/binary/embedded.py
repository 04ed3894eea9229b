"""Finds device code in a library's data sections, which the library loads through the driver API."""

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


class EmbeddedCode(Record):
    offset: int
    size: int
    entries: tuple[Entry, ...]


def iter_embedded(section: Reader) -> Iterator[EmbeddedCode]:
    """Skips bytes that have a magic number but do not parse."""
    kinds = {fatbin.FATBIN_START: _fatbin, _CUBIN_START: _cubin, _PTX_START: _ptx}
    readers = {offset: read for start, read in kinds.items() for offset in section.iter_matches(start, section.start)}
    done = section.start
    for offset in sorted(readers):
        if offset >= done:
            with suppress(FormatError):
                code = readers[offset](section, offset)
                done = offset + code.size
                yield code


def _fatbin(section: Reader, offset: int) -> EmbeddedCode:
    return EmbeddedCode(offset, fatbin.read_header(section, offset).size, tuple(fatbin.iter_entries(section, offset)))


def _cubin(section: Reader, offset: int) -> EmbeddedCode:
    size = elf.Elf(section.data, section.artifact, offset, section.end).extent
    cubin = Cubin(section.slice(offset, size, "cubin"))
    return EmbeddedCode(offset, size, (Entry.bare("cubin", cubin.arch, cubin.version, offset, size),))


def _ptx(section: Reader, offset: int) -> EmbeddedCode:
    size = next(section.iter_matches(_NUL, offset), section.end) - offset
    module = parse_outline(decode_ptx(section.slice(offset, size, "PTX")), section.artifact)
    return EmbeddedCode(offset, size, (Entry.bare("ptx", module.arch, module.version, offset, size),))
