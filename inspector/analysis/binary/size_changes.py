"""Two builds by size: what grew, and what shrank."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from inspector.analysis.binary.packages import pair_files
from inspector.analysis.binary.sizes import by_architecture, by_family, by_label
from inspector.analysis.selection import is_named
from inspector.model.architecture import Arch
from inspector.model.program import Image, Inspection, PackageFile
from inspector.model.sizes import FamilyChange, FileChange, ImageChange, SizeChange, SizeComparison


def compare_sizes(old: Inspection, new: Inspection, patterns: Sequence[str] = ()) -> SizeComparison:
    """For a source, only the images are counted. `patterns` select the kernels and families to list."""
    shared = _cubin_archs(old) & _cubin_archs(new)
    families, kernels = _code_changes(_narrowed(old, patterns), _narrowed(new, patterns), shared)
    labels = [dict(by_label(side)) for side in (old, new)]
    unpacked = [sum(own.values()) for own in labels]
    sizes = [side.binary.size if side.binary else total for side, total in zip((old, new), unpacked, strict=True)]
    return SizeComparison(
        old=old.name,
        new=new.name,
        size=SizeChange("size", *sizes),
        unpacked=SizeChange("unpacked", *unpacked),
        contents=_changes(*labels),
        files=_file_changes(*(side.binary.files if side.binary else () for side in (old, new))),
        images=_image_changes(old.images, new.images),
        families=families,
        kernels=kernels,
        compressed=SizeChange("compressed", *(_compressed_percent(side.images) for side in (old, new))),
        shares_all_archs=_cubin_archs(old) == _cubin_archs(new),
    )


def _narrowed(inspection: Inspection, patterns: Sequence[str]) -> Sequence[Image]:
    if not patterns:
        return inspection.images
    is_wanted = cache(lambda symbol: any(is_named(symbol, pattern) for pattern in patterns))
    return [replace(i, kernels=tuple(k for k in i.kernels if is_wanted(k.symbol))) for i in inspection.images]


def _changes(old: Mapping[str, int], new: Mapping[str, int]) -> tuple[SizeChange, ...]:
    changes = (SizeChange(name, old.get(name, 0), new.get(name, 0)) for name in {**old, **new})
    return tuple(sorted((change for change in changes if change.growth), key=_largest_first))


def _largest_first(change: SizeChange) -> tuple[int, str]:
    return -abs(change.growth), change.name


def _compressed_percent(images: Sequence[Image]) -> int:
    total = sum(image.size or 0 for image in images)
    return round(100 * sum(image.size or 0 for image in images if image.compression) / (total or 1))


def _cubin_archs(inspection: Inspection) -> set[Arch]:
    return {image.arch for image in inspection.images if image.kind == "cubin" and image.kernels}


def _image_changes(old: Iterable[Image], new: Iterable[Image]) -> tuple[ImageChange, ...]:
    before, after = ({(s.arch, s.kind): s.stored_size for s in by_architecture(images)} for images in (old, new))
    return tuple(
        ImageChange(str(arch), before.get((arch, kind), 0), after.get((arch, kind), 0), kind)
        for arch, kind in sorted(before | after)
    )


def _code_changes(
    old: Collection[Image], new: Collection[Image], shared: set[Arch]
) -> tuple[tuple[FamilyChange, ...], tuple[SizeChange, ...]]:
    before, after = ({family.name: family for family in by_family(images)} for images in (old, new))
    common = Counter({f.name: f.size for f in by_family([image for image in new if image.arch in shared])})
    common.subtract({f.name: f.size for f in by_family([image for image in old if image.arch in shared])})
    sizes = ({name: family.size for name, family in side.items()} for side in (before, after))
    families = tuple(
        FamilyChange(
            change.name,
            change.old,
            change.new,
            len(before[change.name].members) if change.old else 0,
            len(after[change.name].members) if change.new else 0,
            common[change.name],
        )
        for change in _changes(*sizes)
    )
    members = (dict(member for family in side.values() for member in family.members) for side in (before, after))
    return families, _changes(*members)


def _file_changes(old: Iterable[PackageFile], new: Iterable[PackageFile]) -> tuple[FileChange, ...]:
    changes = (_file_change(*pair) for pair in pair_files(old, new))
    return tuple(sorted((change for change in changes if change.growth or change.stored_growth), key=_largest_first))


def _file_change(old: PackageFile | None, new: PackageFile | None) -> FileChange:
    before, after = (file or PackageFile("", 0, 0) for file in (old, new))
    name = after.name or before.name
    return FileChange(name, before.size, after.size, after.stored_size - before.stored_size, before.name or None)
