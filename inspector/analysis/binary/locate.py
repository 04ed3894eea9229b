"""Locates the device code in a built file and classifies its other bytes, using only headers.

Damage is recorded, and scanning continues after it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from inspector.analysis.binary.dumps import iter_fatbins
from inspector.analysis.binary.embedded import iter_embedded
from inspector.errors import FormatError, InputError, InspectorError
from inspector.formats.binary import archive, dump, fatbin, kinds
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import Entry
from inspector.formats.binary.host_file import LOADABLE, RELOCATABLE, ElfHost, HostFile, HostSection
from inspector.formats.binary.reader import Bytes, Reader
from inspector.formats.binary.windows import WindowsObject, WindowsProgram
from inspector.formats.ptx.outline import decode_ptx, parse_outline
from inspector.model.program import BinaryFormat, FatbinLocation, PackageFile
from inspector.model.record import Record

_HOSTS: dict[kinds.Kind | None, Callable[[Reader], HostFile]] = {
    "elf": ElfHost,
    "windows program": WindowsProgram,
    "windows object": WindowsObject,
}
_NOT_ZERO = re.compile(rb"[^\0]")
_MOST_DAMAGE = 1000  # damaged places, after which the rest of a section is given up


class LocatedFatbin(Record):
    """A fatbin's position in the file, and its entries."""

    place: FatbinLocation
    reader: Reader
    entries: tuple[Entry, ...]


class Inventory:
    """Each byte is counted once: in `device_bytes`, or under a label in `other_bytes`."""

    def __init__(self, everywhere: bool) -> None:
        self.everywhere = everywhere
        self.fatbins: list[LocatedFatbin] = []
        self.hosts: list[HostFile] = []
        self.files: list[PackageFile] = []
        self.damage: list[InspectorError] = []
        self.device_bytes = 0
        self.overhead: Counter[str] = Counter()
        self.other_bytes: Counter[str] = Counter()

    def add_file(self, reader: Reader, open_member: Callable[[str], Bytes], library: str | None = None) -> BinaryFormat:
        head = reader.peek(0, kinds.HEAD)
        kind, digest = kinds.kind_of(head), kinds.digest_size(head)
        if digest:
            self.other_bytes["CuPy's digest"] += digest
            reader = reader.window(digest, len(reader) - digest, "image")
        place = FatbinLocation(reader.start, len(reader), library=library)
        if kind == "archive":
            self._archive(reader, place, open_member)
            return "static archive"
        if kind == "dump":
            self._dump(reader)
            return "cuobjdump listing"
        return self._binary(reader, place, kind) or self._ptx(reader, place)

    def add_package(self, contents: Iterable[tuple[PackageFile, Bytes | None]]) -> None:
        for file, data in contents:
            self.files.append(file)
            hosts, fatbins = len(self.hosts), len(self.fatbins)
            if data is None:
                self.other_bytes["other files"] += file.size
                continue
            with self._accounting_for(len(data), "damaged"):
                self.add_file(Reader(data, file.name), lambda _: b"", file.name)
            if len(self.fatbins) == fatbins:  # its symbols would say nothing of any kernel
                del self.hosts[hosts:]

    def _binary(self, reader: Reader, place: FatbinLocation, kind: kinds.Kind | None) -> BinaryFormat | None:
        if kind == "cubin":
            cubin = Cubin(reader.slice(reader.start, len(reader), "cubin"), reader.artifact)
            entry = Entry.bare("cubin", cubin.arch, cubin.version, reader.start, len(reader))
            self._add_fatbin(replace(place, role="relocatable") if cubin.elf.is_relocatable else place, reader, entry)
            return "cubin"
        if kind == "fatbin":
            self._fatbins(reader, place)
            return "fatbin"
        if kind in _HOSTS:
            host = _HOSTS[kind](reader)
            self._host(host, reader, place)
            return host.format
        return None

    def _ptx(self, reader: Reader, place: FatbinLocation) -> BinaryFormat:
        module = parse_outline(decode_ptx(reader.slice(reader.start, len(reader), "PTX")), reader.artifact)
        self._add_fatbin(place, reader, Entry.bare("ptx", module.arch, module.version, reader.start, len(reader)))
        return "PTX file"

    def _add_fatbin(self, place: FatbinLocation, reader: Reader, *entries: Entry) -> None:
        self.fatbins.append(LocatedFatbin(place, reader, entries))
        self.device_bytes += place.size

    def _dump(self, reader: Reader) -> None:
        images = dump.read_images(reader)
        with self._accounting_for(len(reader), "headers"):
            for place, entries in iter_fatbins(images):
                self._add_fatbin(place, reader, *entries)

    def _archive(self, reader: Reader, place: FatbinLocation, open_member: Callable[[str], Bytes]) -> None:
        inside = 0
        with self._recording_damage():
            for member in archive.iter_members(reader):
                artifact = f"{reader.artifact}({member.name})"
                with self._recording_damage():
                    if member.offset is None:
                        window = Reader(open_member(member.name), artifact)
                    else:
                        window = reader.window(member.offset, member.size, "member", artifact)
                        inside += member.size
                    own = FatbinLocation(window.start, len(window), member=member.name, library=place.library)
                    with self._accounting_for(len(window), "other files"):
                        self._binary(window, own, kinds.kind_of(window.peek(window.start, kinds.HEAD)))
        self.other_bytes["headers"] += len(reader) - inside

    def _host(self, host: HostFile, reader: Reader, place: FatbinLocation) -> None:
        self.hosts.append(host)
        is_linked = host.is_linked and any(section.name == LOADABLE for section in host.sections)
        with self._recording_damage():
            place = replace(place, lacks_device_link=_lacks_device_link(host))
        done = 0
        with self._accounting_for(len(reader), "padding"):
            for section in sorted(host.sections, key=lambda section: section.offset):
                start, end = max(done, section.offset), section.offset + section.size  # in case two overlap
                if section.name in (LOADABLE, RELOCATABLE):
                    with self._recording_damage():
                        reader.window(reader.start + section.offset, section.size, f"section {section.name}")
                end = min(end, len(reader))
                if start < end:
                    window = reader.window(reader.start + start, end - start, "section")
                    self._section(section, window, replace(place, section=section.name), is_linked)
                    done = end

    def _section(self, section: HostSection, window: Reader, place: FatbinLocation, is_linked: bool) -> None:
        if section.name == LOADABLE:
            self._fatbins(window, place)
        elif section.name == RELOCATABLE:
            self._fatbins(window, replace(place, role="prelinked" if is_linked else "relocatable"))
        else:
            with self._accounting_for(len(window), section.content):
                if not (self.everywhere and section.name):
                    return
                for code in iter_embedded(window):
                    elsewhere = replace(place, offset=code.offset, size=code.size, role="elsewhere")
                    self.fatbins.append(LocatedFatbin(elsewhere, window, code.entries))
                    self.other_bytes["device code among the data"] += code.size

    def _fatbins(self, reader: Reader, place: FatbinLocation) -> None:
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
        if place.is_apart:
            self.other_bytes["device code from before the link"] += len(reader)
        else:
            self.device_bytes += len(reader)
            self.overhead += overhead

    def _fatbin(self, reader: Reader, place: FatbinLocation, overhead: Counter[str]) -> int:
        """Reads one fatbin, and returns the offset at which the next may start."""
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
        self.fatbins.append(LocatedFatbin(replace(place, size=offset - place.offset), reader, tuple(entries)))
        return offset

    def _next_start(self, reader: Reader, pattern: re.Pattern[bytes], offset: int) -> int:
        if len(self.damage) >= _MOST_DAMAGE:
            return reader.end
        return next(reader.iter_matches(pattern, offset), reader.end)

    @contextmanager
    def _accounting_for(self, size: int, label: str) -> Iterator[None]:
        """Gives `label` to those of `size` bytes that the body of the context does not count."""
        before = self.device_bytes + self.other_bytes.total()
        with self._recording_damage():
            yield
        self.other_bytes[label] += size - (self.device_bytes + self.other_bytes.total() - before)

    @contextmanager
    def _recording_damage(self) -> Iterator[None]:
        try:
            yield
        except (FormatError, InputError) as error:
            self.damage.append(error)


def _lacks_device_link(host: HostFile) -> bool:
    """An -rdc object registers its code at start-up, through a function that only the device link defines."""
    if not (host.is_linked and any(section.name == RELOCATABLE for section in host.sections)):
        return False
    return any(s.name.startswith("__cudaRegisterLinkedBinary") and not s.is_defined for s in host.iter_symbols())
