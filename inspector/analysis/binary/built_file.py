"""Reads a built file's images one at a time, to the requested depth."""

from collections import Counter
from concurrent.futures import Future
from contextlib import closing

from msgspec.structs import replace

from inspector.analysis.binary.code import CodeCollector, Disassembler
from inspector.analysis.binary.code_limit import require_within_limit
from inspector.analysis.binary.host_symbols import host_symbols
from inspector.analysis.binary.images import unread_image, with_kernels
from inspector.analysis.binary.locate import Inventory, LocatedFatbin
from inspector.errors import FormatError, InputError, InspectorError
from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.dump import Listing
from inspector.formats.binary.fatbin import Entry
from inspector.formats.binary.unpacking import iter_unpacked
from inspector.formats.ptx.kernels import ptx_kernels
from inspector.formats.ptx.outline import decode_ptx, parse_outline
from inspector.model.architecture import Arch
from inspector.model.capture import Depth, Note, ReadOptions
from inspector.model.program import Binary, BinaryFormat, HostSymbols, Image, Inspection

# Up to these, a file is read in full and carries all its code. Beyond them, only that of the kernels selected.
SMALL_BYTES = 4 << 20
SMALL_IMAGES = 64
_DAMAGE_LISTED = 20
_DUMP_ALL = "`cuobjdump -ptx -sass -res-usage` prints all the code, with registers."
_TILE_IR = Note("The file contains Tile IR, which cuinspect cannot read. The driver may compile it for other GPUs.")


def analyse_binary(
    name: str,
    format: BinaryFormat,
    size: int,
    inventory: Inventory,
    options: ReadOptions,
    disassemble: Disassembler,
) -> Inspection:
    _require_archs(name, inventory, options.archs)
    reader = _ImageReader(inventory, options, is_one_text=format == "PTX file")
    reader.require_within_limit(name)
    images, apart = reader.read_all(apart=False), reader.read_all(apart=True)
    host = reader.host(images) if inventory.hosts and reader.depth >= Depth.KERNELS else None
    damage = [*inventory.damage, *reader.damage]
    if damage and all(image.damage for image in images):
        raise damage[0]
    targets = reader.code.targets(images, disassemble)
    entries = [entry for located in inventory.fatbins for entry in located.entries]
    binary = Binary(
        format=format,
        size=size,
        places=tuple(located.place for located in inventory.fatbins),
        device_bytes=inventory.device_bytes,
        overhead=tuple((inventory.overhead + reader.skipped_bytes).items()),
        other_bytes=tuple((+inventory.other_bytes).most_common()),
        files=tuple(inventory.files),
        is_searched=inventory.everywhere,
        apart=apart,
        host=host,
        archs=options.archs,
        has_code=reader.has_code,
        has_parameters=reader.depth >= Depth.KERNELS,
        is_cut_short=bool(inventory.damage),
        has_tile_ir=any(entry.is_tile_ir for entry in entries),
    )
    notes = (*_damage_notes(damage), *reader.code.notes)
    if unlisted := sum(entry.form == "heading" for entry in entries):
        notes += (Note(f"The listing has no code for {unlisted:,} of its {len(entries):,} images.", _DUMP_ALL),)
    if binary.has_tile_ir:
        notes += (_TILE_IR,)
    return Inspection(name=name, targets=targets, images=images, notes=notes, binary=binary)


def _gives_code(located: LocatedFatbin, entry: Entry) -> bool:
    """A device link produces no PTX, so the PTX of the objects before the link is used."""
    return not located.place.is_apart or (located.place.role == "prelinked" and entry.kind == "ptx")


def _skipped_label(entry: Entry) -> str:
    if entry.is_tile_ir:
        return "Tile IR"
    return "other architectures" if entry.kind else "entries of unknown kinds"


def _require_archs(name: str, inventory: Inventory, wanted: tuple[Arch, ...]) -> None:
    present = sorted({entry.arch for located in inventory.fatbins for entry in located.entries if entry.kind})
    for arch in wanted:
        if present and not any(other.is_among((arch,)) for other in present):
            raise InputError(
                f"{name} has no image for {arch}, only for {', '.join(map(str, present))}. "
                f"`cuinspect runs-on --gpu {arch}` checks whether one of them is compatible."
            )


def _damage_notes(damage: list[InspectorError]) -> list[Note]:
    notes = [Note(f"Damaged: {str(error).rstrip('.')}.") for error in damage[:_DAMAGE_LISTED]]
    more = len(damage) - len(notes)
    return [*notes, Note(f"Damaged in {more:,} more places.")] if more else notes


class _ImageReader:
    def __init__(self, inventory: Inventory, options: ReadOptions, is_one_text: bool) -> None:
        self.inventory = inventory
        self.archs = options.archs
        self.damage: list[InspectorError] = []
        self.skipped_bytes: Counter[str] = Counter()
        self._with_code = [
            (located.reader, entry)
            for located in inventory.fatbins
            for entry in located.entries
            if _gives_code(located, entry) and entry.arch.is_among(options.archs)
        ]
        sizes = [entry.size for _, entry in self._with_code]
        is_small = is_one_text or (sum(sizes) <= SMALL_BYTES and len(sizes) <= SMALL_IMAGES)
        self.depth = max(options.depth, Depth.KERNELS) if is_small or options.kernels else options.depth
        self.has_code = self.depth >= Depth.PTX and (is_small or bool(options.kernels))
        self.code = CodeCollector(() if is_small else options.kernels, with_sass=self.depth >= Depth.SASS)

    def require_within_limit(self, name: str) -> None:
        if self.has_code and not self.code.takes_all:
            kinds = ("ptx", "cubin") if self.depth >= Depth.SASS else ("ptx",)
            entries = [
                (reader, entry) for reader, entry in self._with_code if entry.kind in kinds and entry.form == "image"
            ]
            require_within_limit(name, entries, self.code.is_wanted)

    def read_all(self, *, apart: bool) -> tuple[Image, ...]:
        listed: list[tuple[Image, LocatedFatbin, Entry]] = []
        for index, located in enumerate(self.inventory.fatbins):
            if located.place.is_apart != apart:
                continue
            for entry in located.entries:
                image = unread_image(entry, index)
                if image and entry.arch.is_among(self.archs):
                    listed.append((image, located, entry))
                elif not apart:
                    self.skipped_bytes[_skipped_label(entry)] += entry.stored_size
        payloads = iter_unpacked([(h.reader, entry) for _, h, entry in listed if self._is_opened(h, entry)])
        with closing(payloads):
            return tuple(
                self._read(image, located, entry, next(payloads)) if self._is_opened(located, entry) else image
                for image, located, entry in listed
            )

    def host(self, images: tuple[Image, ...]) -> HostSymbols | None:
        try:
            return host_symbols(self.inventory.hosts, images)
        except FormatError as error:
            self.damage.append(error)
            return None

    def _is_opened(self, located: LocatedFatbin, entry: Entry) -> bool:
        if entry.form == "heading":
            return False
        if self.depth == Depth.FIGURES and entry.kind == "ptx":
            return all(other.kind != "cubin" or other.form == "heading" for other in located.entries)
        return self.depth > Depth.HEADERS and entry.kind != "ltoir"

    def _read(self, image: Image, located: LocatedFatbin, entry: Entry, payload: Future[memoryview]) -> Image:
        file = located.reader.artifact
        is_whole_file = entry.size == len(located.reader.data) and not entry.offset
        artifact = file if is_whole_file else f"{file}: the {entry.arch} image at offset {entry.offset:#x}, within it"
        with_code = self.has_code and _gives_code(located, entry)
        try:
            data = payload.result()
            if entry.form == "listing":
                return self._listing(image, Listing(data, entry.arch), with_code)
            if image.kind == "cubin":
                return self._cubin(image, Cubin(data, artifact), with_code)
            text = decode_ptx(data)
            module = self.code.add_ptx(image, text, artifact) if with_code else parse_outline(text, artifact)
            kernels = ptx_kernels(module)
            return replace(image, kernels=self.code.named(kernels) if with_code else kernels, is_read=True)
        except FormatError as error:
            if located.place.role != "elsewhere":  # there, a library is free to scramble its own data
                self.damage.append(error)
            return replace(image, damage=str(error))

    def _listing(self, image: Image, listing: Listing, with_code: bool) -> Image:
        if with_code:
            self.code.add_listing(image, listing)
        return replace(image, kernels=tuple(listing.iter_kernels()), is_read=True)

    def _cubin(self, image: Image, cubin: Cubin, with_code: bool) -> Image:
        kernels = cubin.kernels if self.depth >= Depth.KERNELS else cubin.kernel_figures
        if self.depth >= Depth.PTX:
            kernels = tuple(replace(k, code_digest=d) for k, d in zip(kernels, cubin.code_digests, strict=True))
        if with_code and self.code.add_cubin(image, cubin):
            image = replace(image, sections=cubin.sections, symbols=cubin.symbols)
            kernels = self.code.named(kernels)
        return with_kernels(image, cubin, kernels)
