"""Groups the images in cuobjdump's output into fatbins, whose boundaries it does not print."""

from collections.abc import Iterable, Iterator

from inspector.formats.binary.dump import DumpedImage
from inspector.formats.binary.fatbin import Entry
from inspector.model.program import FatbinLocation


def iter_fatbins(images: Iterable[DumpedImage]) -> Iterator[tuple[FatbinLocation, list[Entry]]]:
    group: list[DumpedImage] = []
    for image in images:
        if any(_are_apart(image, other) for other in group):
            yield _fatbin(group)
            group = []
        group.append(image)
    if group:
        yield _fatbin(group)


def _are_apart(one: DumpedImage, other: DumpedImage) -> bool:
    is_repeat = (one.entry.kind, one.entry.arch) == (other.entry.kind, other.entry.arch)
    return is_repeat or one.member != other.member or len({one.source, other.source} - {None}) > 1


def _fatbin(group: list[DumpedImage]) -> tuple[FatbinLocation, list[Entry]]:
    entries = [image.entry for image in group]
    return FatbinLocation(
        entries[0].offset, sum(entry.stored_size for entry in entries), member=group[0].member
    ), entries
