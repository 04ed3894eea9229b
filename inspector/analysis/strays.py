"""Device code that a library keeps among its data, to load through the driver by itself."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from inspector.errors import FormatError
from inspector.formats import elf, fatbin
from inspector.formats.binary import Reader
from inspector.formats.cubin import Cubin
from inspector.formats.fatbin import Entry
from inspector.formats.ptx_outline import decode_ptx, parse_outline

_CUBIN_START = re.compile(elf.MAGIC + rb"\x02\x01.{12}\xbe\0", re.S)
_PTX_START = re.compile(rb"\.version \d+\.\d+\s+\.target sm_")
_NUL = re.compile(rb"\0")

_Found = tuple[int, tuple[Entry, ...]]  # its size, and its images


def iter_strays(section: Reader) -> Iterator[tuple[int, int, tuple[Entry, ...]]]:
    """Offset, size and images. Bytes that only begin like device code are passed over."""
    kinds: list[tuple[re.Pattern[bytes], Callable[[Reader, int], _Found]]] = [
        (fatbin.FATBIN_START, _fatbin),
        (_CUBIN_START, _cubin),
        (_PTX_START, _ptx),
    ]
    starts = {offset: read for pattern, read in kinds for offset in section.iter_matches(pattern, section.start)}
    done = section.start
    for offset in sorted(starts):
        if offset >= done:
            with suppress(FormatError):
                size, entries = starts[offset](section, offset)
                done = offset + size
                yield offset, size, entries


def _fatbin(section: Reader, offset: int) -> _Found:
    return fatbin.read_header(section, offset)[1], tuple(fatbin.iter_entries(section, offset))


def _cubin(section: Reader, offset: int) -> _Found:
    size = elf.Elf(section.data, section.artifact, offset, section.end).extent
    cubin = Cubin(section.slice(offset, size, "cubin"))
    return size, (Entry.bare("cubin", cubin.arch, cubin.version, offset, size),)


def _ptx(section: Reader, offset: int) -> _Found:
    size = next(section.iter_matches(_NUL, offset), section.end) - offset
    module = parse_outline(decode_ptx(section.slice(offset, size, "PTX")), section.artifact)
    return size, (Entry.bare("ptx", module.arch, module.version, offset, size),)
