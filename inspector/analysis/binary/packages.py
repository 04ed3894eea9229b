"""Pairs the files of two packages."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from inspector.model.capture import Note
from inspector.model.program import Binary, Image, Inspection, PackageFile

# What a new release changes in a file's name: numbers, and the hash that auditwheel adds.
_VERSION = re.compile(r"-[0-9a-f]{8}\b|[-_.]?\d+")
_KEYS: tuple[Callable[[str], str], ...] = (
    str,
    lambda path: _VERSION.sub("", path),
    lambda path: path.rpartition("/")[2],
    lambda path: _VERSION.sub("", path.rpartition("/")[2]),
)
_LISTED = 8

Pair = tuple[PackageFile | None, PackageFile | None]


def pair_files(old: Iterable[PackageFile], new: Iterable[PackageFile]) -> list[Pair]:
    """Pairs by path, then by path without version numbers, then by file name, wherever the match is unique."""
    olds, news, pairs = list(old), list(new), list[Pair]()
    for key in _KEYS:
        before, after = _unique(olds, key), _unique(news, key)
        both = before.keys() & after.keys()
        pairs += [(before[name], after[name]) for name in sorted(both)]
        olds, news = ([file for file in side if key(file.name) not in both] for side in (olds, news))
    return [*pairs, *((file, None) for file in olds), *((None, file) for file in news)]


def iter_library_notes(old: Inspection, new: Inspection) -> Iterator[Note]:
    """Names the libraries whose machine code differs, since a kernel diff covers the whole package."""
    if not (old.binary and new.binary and old.binary.files and new.binary.files):
        return
    before, after = _machine_code(old.images, old.binary), _machine_code(new.images, new.binary)
    names = [
        file.name
        for one, other in pair_files(old.binary.files, new.binary.files)
        if (file := other or one) and before.get(one.name if one else None) != after.get(other.name if other else None)
    ]
    if names:
        more = f", and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
        yield Note(f"Machine code or architectures differ in {', '.join(names[:_LISTED])}{more}.")


def _machine_code(images: Iterable[Image], binary: Binary) -> dict[str | None, set[object]]:
    found: defaultdict[str | None, set[object]] = defaultdict(set)
    for image in images:
        library = binary.places[image.fatbin].library
        found[library].update((image.kind, image.arch, kernel.title, kernel.code_digest) for kernel in image.kernels)
    return found


def _unique(files: list[PackageFile], key: Callable[[str], str]) -> dict[str, PackageFile]:
    counts = Counter(key(file.name) for file in files)
    return {key(file.name): file for file in files if counts[key(file.name)] == 1}
