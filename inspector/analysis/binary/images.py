"""The fatbin's entries, and the kernels in each."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.formats.binary.cubin import Cubin
from inspector.formats.binary.fatbin import Entry, iter_entries
from inspector.formats.binary.reader import Reader
from inspector.formats.binary.unpacking import Unpacker
from inspector.formats.ptx.kernels import ptx_kernels
from inspector.model.architecture import Arch
from inspector.model.code import PtxModule
from inspector.model.program import Image, Kernel


def fatbin_images(fatbin: bytes, modules: dict[Arch, PtxModule]) -> tuple[Image, ...]:
    return tuple(_iter_images(Reader(fatbin, "the fatbin"), modules))


def _iter_images(reader: Reader, modules: dict[Arch, PtxModule]) -> Iterator[Image]:
    unpacker = Unpacker()
    for entry in iter_entries(reader):
        image = unread_image(entry)
        if image and image.kind == "cubin":
            cubin = Cubin(unpacker.read(reader, entry), f"the {entry.arch} cubin")
            yield replace(with_kernels(image, cubin, cubin.kernels), sections=cubin.sections, symbols=cubin.symbols)
        elif image and image.kind == "ptx" and entry.arch in modules:
            yield replace(image, kernels=ptx_kernels(modules[entry.arch]), is_read=True)
        elif image:
            yield image


def unread_image(entry: Entry, fatbin: int = 0) -> Image | None:
    """Builds an Image from the entry's header alone. Returns None for an unknown kind."""
    if entry.kind is None:
        return None
    return Image(
        entry.kind,
        entry.arch,
        entry.version,
        entry.size if entry.form == "image" else None,
        entry.stored_size,
        entry.payload.compression,
        fatbin=fatbin,
        is_read=False,
        in_group=entry.start_in_group is not None,
    )


def with_kernels(image: Image, cubin: Cubin, kernels: tuple[Kernel, ...]) -> Image:
    return replace(image, kernels=kernels, release=cubin.origin.release, is_read=True)
