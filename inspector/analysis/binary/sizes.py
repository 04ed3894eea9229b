"""Where a built file's bytes go."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from inspector.model.architecture import Arch
from inspector.model.program import Image, ImageKind, Inspection, PackageFile
from inspector.model.record import Record

_LABELS = {"cubin": "cubins", "ptx": "PTX", "ltoir": "LTO-IR"}


class ImageShare(Record):
    """The images of one kind for one architecture."""

    arch: Arch
    kind: ImageKind
    images: int
    kernels: int | None
    stored_size: int
    size: int | None


class Family(Record):
    """A template with its instantiations, or a plain kernel. Sizes are of machine code, over all architectures."""

    name: str
    size: int
    members: tuple[tuple[str, int], ...]  # the largest first


class Library(Record):
    """A package's file that holds device code."""

    file: PackageFile
    device_bytes: int
    images: tuple[tuple[ImageKind, Arch], ...]  # the kinds that it has


def by_label(inspection: Inspection) -> list[tuple[str, int]]:
    """Splits all of a built file's bytes into categories, largest first."""
    sizes: Counter[str] = Counter()
    for image in inspection.images:
        sizes[_LABELS[image.kind]] += image.stored_size
    if binary := inspection.binary:
        for label, size in (*binary.overhead, *binary.other_bytes):
            sizes[label] += size
    return sizes.most_common()


def libraries(inspection: Inspection) -> list[Library]:
    """Lists a package's libraries. The empty cubin that a link adds, often for another GPU, is ignored."""
    binary = inspection.binary
    if binary is None:
        return []
    sizes: Counter[str | None] = Counter()
    for place in binary.places:
        sizes[place.library] += 0 if place.is_apart else place.size
    groups: defaultdict[str | None, list[Image]] = defaultdict(list)
    for image in inspection.images:
        groups[binary.places[image.fatbin].library].append(image)
    used = {image.fatbin for image in inspection.images if image.kernels}
    kinds = {
        name: {(i.kind, i.arch) for i in [image for image in group if image.fatbin in used] or group}
        for name, group in groups.items()
    }
    return [Library(f, sizes[f.name], tuple(sorted(kinds[f.name]))) for f in binary.files if f.name in kinds]


def by_architecture(images: Iterable[Image]) -> list[ImageShare]:
    groups: defaultdict[tuple[Arch, ImageKind], list[Image]] = defaultdict(list)
    for image in images:
        groups[image.arch, image.kind].append(image)
    return [
        ImageShare(
            arch,
            kind,
            len(group),
            sum(len(image.kernels) for image in group) if all(image.is_read for image in group) else None,
            sum(image.stored_size for image in group),
            None if any(image.size is None for image in group) else sum(image.size or 0 for image in group),
        )
        for (arch, kind), group in sorted(groups.items())
    ]


def by_family(images: Iterable[Image]) -> list[Family]:
    """Groups kernels by template, largest first."""
    sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for kernel in (kernel for image in images for kernel in image.kernels):
        if kernel.code_bytes:
            sizes[kernel.title.partition("<")[0]][kernel.title] += kernel.code_bytes
    families = (Family(name, members.total(), tuple(members.most_common())) for name, members in sizes.items())
    return sorted(families, key=lambda family: (-family.size, family.name))


def amount(size: int) -> str:
    """A size to three figures, in decimal units."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= 0.9995 * scale:
            return f"{size / scale:.3g} {unit}"
    return f"{size} bytes"
