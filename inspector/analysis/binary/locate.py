"""Where a built file holds device code, from headers alone. Damage is recorded, and the walk goes on behind it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from inspector.analysis.binary.embedded import iter_strays
from inspector.errors import FormatError, InputError, InspectorError
from inspector.formats.binary import archive, elf, fatbin
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.elf import Elf
from inspector.formats.binary.fatbin import Entry
from inspector.formats.binary.reader import Bytes, Reader
from inspector.formats.ptx.outline import decode_ptx, parse_outline
from inspector.model.program import BinaryFormat, Place
from inspector.model.record import Record

_LOADABLE, _RELOCATABLE = ".nv_fatbin", "__nv_relfatbin"
_NOT_ZERO = re.compile(rb"[^\0]")
_MOST_DAMAGE = 1000  # damaged places, after which the rest of a section is given up


class Holding(Record):
    """One place with its entries."""

    place: Place
    reader: Reader
    entries: tuple[Entry, ...]


class Survey:
    def __init__(self, reader: Reader, open_member: Callable[[str], Bytes], everywhere: bool) -> None:
        self.holdings: list[Holding] = []
        self.hosts: list[Elf] = []
        self.damage: list[InspectorError] = []
        self.device_bytes = 0
        self.overhead: Counter[str] = Counter()
        self._open_member = open_member
        self._everywhere = everywhere
        self.format: BinaryFormat = self._file(reader, None) or self._ptx(reader)

    def _file(self, reader: Reader, member: str | None) -> BinaryFormat | None:
        head = reader.peek(reader.start, 20)
        place = Place(reader.start, len(reader), member=member)
        if elf.is_cubin(head):
            cubin = Cubin(reader.slice(reader.start, len(reader), "cubin"), reader.artifact)
            entry = Entry.bare("cubin", cubin.arch, cubin.version, reader.start, len(reader))
            self._whole(replace(place, role="relocatable") if cubin.elf.is_relocatable else place, reader, entry)
            return "cubin"
        if head.startswith(elf.MAGIC):
            return self._host(reader, place)
        if head.startswith(fatbin.MAGIC):
            self._fatbins(reader, place)
            return "fatbin"
        if member is None and head.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            self._archive(reader)
            return "static archive"
        return None

    def _ptx(self, reader: Reader) -> BinaryFormat:
        module = parse_outline(decode_ptx(reader.slice(0, len(reader), "PTX")), reader.artifact)
        self._whole(Place(0, len(reader)), reader, Entry.bare("ptx", module.arch, module.version, 0, len(reader)))
        return "PTX file"

    def _whole(self, place: Place, reader: Reader, entry: Entry) -> None:
        self.holdings.append(Holding(place, reader, (entry,)))
        self.device_bytes += place.size

    def _archive(self, reader: Reader) -> None:
        with self._going_on():
            for member in archive.iter_members(reader):
                artifact = f"{reader.artifact}({member.name})"
                with self._going_on():
                    if member.offset is None:
                        self._file(Reader(self._open_member(member.name), artifact), member.name)
                    else:
                        self._file(reader.window(member.offset, member.size, "member", artifact), member.name)

    def _host(self, reader: Reader, place: Place) -> BinaryFormat:
        host = Elf(reader.data, reader.artifact, reader.start, reader.end)
        self.hosts.append(host)
        is_linked = not host.is_relocatable and host.find(_LOADABLE) is not None
        for section in host.sections:
            name = host.name_of(section)
            if not (section.in_file and name and (self._everywhere or name in (_LOADABLE, _RELOCATABLE))):
                continue
            with self._going_on():
                window = reader.window(reader.start + section.offset, section.size, f"section {name}")
                if name == _LOADABLE:
                    self._fatbins(window, replace(place, section=name))
                elif name == _RELOCATABLE:
                    relocatable = replace(place, section=name, role="prelinked" if is_linked else "relocatable")
                    self._fatbins(window, relocatable)
                else:
                    for stray in iter_strays(window):
                        elsewhere = Place(stray.offset, stray.size, name, place.member, "elsewhere")
                        self.holdings.append(Holding(elsewhere, window, stray.entries))
        if host.is_relocatable:
            return "object"
        return "executable" if host.is_executable else "shared library"

    def _fatbins(self, reader: Reader, place: Place) -> None:
        """Fatbins one after another, with at most zeros between them."""
        overhead: Counter[str] = Counter()
        offset = reader.start
        while offset < reader.end:
            if reader.peek(offset, 1) == b"\0":
                following = next(reader.iter_matches(_NOT_ZERO, offset), reader.end)
                overhead["padding"] += following - offset
            else:
                following = self._fatbin(reader, replace(place, offset=offset), overhead)
            offset = following
        if not place.is_apart:
            self.device_bytes += len(reader)
            self.overhead += overhead

    def _fatbin(self, reader: Reader, place: Place, overhead: Counter[str]) -> int:
        """Returns where the next one may start."""
        try:
            extent = fatbin.read_header(reader, place.offset)
        except FormatError as error:
            self.damage.append(error)
            following = self._next_start(reader, fatbin.FATBIN_START, place.offset + 1)
            overhead["damaged"] += following - place.offset
            return following
        entries: list[Entry] = []
        offset, end = place.offset + extent.header_size, place.offset + extent.size
        overhead["fatbin headers"] += extent.header_size
        while offset < end:
            try:
                for entry in fatbin.iter_entries(reader, place.offset, offset):
                    entries.append(entry)
                    offset += entry.stored_size
            except FormatError as error:
                self.damage.append(error)
                end = min(end, self._next_start(reader, fatbin.FATBIN_START, offset))
                following = min(end, self._next_start(reader, fatbin.ENTRY_START, offset + 1))
                overhead["damaged"] += following - offset
                offset = following
        self.holdings.append(Holding(replace(place, size=offset - place.offset), reader, tuple(entries)))
        return offset

    def _next_start(self, reader: Reader, pattern: re.Pattern[bytes], offset: int) -> int:
        if len(self.damage) >= _MOST_DAMAGE:
            return reader.end
        return next(reader.iter_matches(pattern, offset), reader.end)

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except (FormatError, InputError) as error:
            self.damage.append(error)
