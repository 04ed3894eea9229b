"""Records the files that a build read, to decide whether its cached result is still valid."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from inspector.model.record import Record

_PROBED = re.compile(r'(?:__has_include(?:_next)?\s*\(|#\s*include)\s*["<]([^">\n]+)')
_DEEPEST_FOLDER = 4

Stamp = tuple[int, int, int] | None


class Dependencies(Record):
    """Paths are as the compiler spelled them, so a relative one starts at the source's folder."""

    stamps: dict[bytes, Stamp]  # programs and system headers
    digests: dict[bytes, bytes | None]  # the user's headers
    # A new file can hide a header that was found further along the search path, or satisfy __has_include.
    # So for each folder that is searched first, the entries that bear a name of interest are recorded.
    names: frozenset[bytes]
    searched: dict[bytes, tuple[bytes, ...]]

    def hold_for(self, source: Path) -> bool:
        def at(name: bytes) -> Path:
            return source.parent / os.fsdecode(name)

        return (
            all(_digest(at(name)) == digest for name, digest in self.digests.items())
            and all(stamp(at(name)) == known for name, known in self.stamps.items())
            and all(_named(at(name), self.names) == known for name, known in self.searched.items())
        )


def record_dependencies(
    source: Path, system: Iterable[str], headers: Iterable[str], include_path: Iterable[str], texts: Iterable[str]
) -> Dependencies:
    system, headers, folder = list(system), list(headers), source.parent
    probed = [name for text in texts for name in _PROBED.findall(text)]
    names = frozenset(os.fsencode(part) for name in (*system, *headers, *probed) for part in name.split("/"))
    searched = {".", *include_path, *(str(Path(header).parent) for header in headers)}
    searched |= {str(Path(start, name).parent) for start in searched for name in probed if name.startswith(("..", "/"))}
    return Dependencies(
        {os.fsencode(name): stamp(folder / name) for name in system},
        {os.fsencode(name): _digest(folder / name) for name in headers},
        names,
        {os.fsencode(name): _named(folder / name, names) for name in searched},
    )


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(path: Path) -> bytes | None:
    try:
        return hashlib.sha256(path.read_bytes()).digest()
    except OSError:
        return None


def _named(folder: Path, names: frozenset[bytes]) -> tuple[bytes, ...]:
    """Lists the files under `folder` whose path components are all in `names`."""
    return tuple(_iter_named(os.fsencode(folder), names, _DEEPEST_FOLDER))


def _iter_named(folder: bytes, names: frozenset[bytes], depth: int) -> Iterator[bytes]:
    try:
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(folder) if entry.name in names)
    except OSError:
        return
    for name, is_folder in entries:
        if not is_folder:
            yield name
        elif depth:
            yield from (name + b"/" + inner for inner in _iter_named(folder + b"/" + name, names, depth - 1))
