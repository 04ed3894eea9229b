"""Where a built file's bytes go."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from inspector.model.architecture import Arch
from inspector.model.program import Image, ImageKind
from inspector.model.record import Record


class ImageShare(Record):
    """The images of one kind for one architecture."""

    arch: Arch
    kind: ImageKind
    images: int
    kernels: int | None
    stored_size: int
    size: int


class Family(Record):
    """A template with its instantiations, or a plain kernel. Sizes are of machine code, over all architectures."""

    name: str
    size: int
    members: tuple[tuple[str, int], ...]  # the largest first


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
            sum(image.size or 0 for image in group),
        )
        for (arch, kind), group in sorted(groups.items())
    ]


def by_family(images: Sequence[Image]) -> list[Family]:
    """The largest first."""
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
