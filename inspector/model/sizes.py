"""The size differences between two builds. Lists are sorted by largest change, and a size of 0 means absent."""

from inspector.model.program import ImageKind
from inspector.model.record import Record


class SizeChange(Record):
    name: str
    old: int
    new: int

    @property
    def growth(self) -> int:
        return self.new - self.old


class FileChange(SizeChange):
    """One file of a package, unpacked."""

    stored_growth: int
    old_name: str | None


class ImageChange(SizeChange):
    """The images of one kind for the architecture of that name, as stored."""

    kind: ImageKind


class FamilyChange(SizeChange):
    """The machine code of a template's instantiations, unpacked."""

    old_kernels: int
    new_kernels: int
    shared_growth: int  # on the architectures that both builds have


class SizeComparison(Record):
    old: str
    new: str
    size: SizeChange
    unpacked: SizeChange
    contents: tuple[SizeChange, ...]  # their growth adds up to that of `unpacked`
    files: tuple[FileChange, ...]
    images: tuple[ImageChange, ...]  # all of them, by architecture
    families: tuple[FamilyChange, ...]
    kernels: tuple[SizeChange, ...]
    compressed: SizeChange  # the percent of the images' bytes that is stored compressed
    shares_all_archs: bool

    @property
    def differs(self) -> bool:
        return bool(self.contents or self.files or self.kernels) or any(c.growth for c in (self.size, *self.images))
