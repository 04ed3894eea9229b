"""Copies the part of a git revision that one compile can need into a folder.

Only the preprocessor knows what a source includes, and a repository may be huge. So a file is copied if its name
appears in a directive of a file that was already copied.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import realpath, relpath
from pathlib import Path

from msgspec.structs import replace

from inspector.formats.nvcc.flags import Flag, make_flag, words_of
from inspector.formats.nvcc.table import HOST_OPTIONS
from inspector.model.capture import Relocation, Request
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.git import Blob, Revision

_NAME = re.compile(r"[\w.+@-]+")
_QUOTED_NAME = re.compile(r'[^"<>/\\\n]+(?=[">])')  # which may have spaces
_DIRECTIVE = re.compile(r"^.*(?:#|\\\r?\n).*", re.M)
_PLAIN_PATH = re.compile(r"[\w./+-]+", re.A)


class Snapshot:
    """The folder mirrors the whole file system, so that a search path above the repository has a place in it too."""

    def __init__(self, revision: Revision, folder: Path, request: Request) -> None:
        """`request.path` is a path of the work tree, with no link among its folders."""
        self._revision, self._folder, self._request = revision, folder, request
        self._flags = prepare_flags(request)
        self._unwritten: defaultdict[str, list[Blob]] = defaultdict(list)
        for blob in revision.blobs.values():
            if not blob.is_link:
                self._unwritten[blob.path.name].append(blob)
        links = list(revision.iter_contents([blob for blob in revision.blobs.values() if blob.is_link]))
        targets = (Path(os.fsdecode(target)).name for _, target in links)
        self._write_named({request.path.name, *targets, *_names_in(" ".join(self._flags.shown))})
        self._write_links(links)

    @property
    def request(self) -> Request:
        """Compiles the copy. Headers that git does not track are still found in the work tree."""
        original = self._request
        return replace(
            original,
            path=self._moved(original.path),
            flags=(*original.flags, *words_of(self._iter_renamings())),
            relocation=Relocation(Path(self._folder.anchor), self._folder, also=(original.path.parent,)),
        )

    def taken_from_work_tree(self, names: Iterable[str]) -> list[Path]:
        """Those of a compile's files that came from the work tree instead of the copy."""
        folder = self._moved(self._request.path).parent
        paths = (Path(realpath(folder / os.path.expanduser(name))) for name in names)  # noqa: PTH111 - never raises
        return [p for p in paths if p.is_relative_to(self._revision.root) and not p.is_relative_to(self._folder)]

    def adopt(self, untracked: Iterable[Path]) -> None:
        """Copies files of the work tree, so that the headers beside them come from the revision."""
        self._write_named({name for path in untracked for name in self._write(path, path.read_bytes())})

    def _iter_renamings(self) -> Iterator[Flag]:
        """Yields flags that keep header paths the same as in the work tree, since `assert` embeds them."""
        source = self._request.path
        prefixes = {f"{self._folder}/": "/"}
        for name in (".", *self._flags.paths):
            path = Path(realpath(source.parent / name))
            folder = path if path.is_dir() else path.parent
            here, there = relpath(folder, self._moved(source).parent), relpath(folder, source.parent)
            prefixes[f"{here}/"] = "" if there == "." else f"{there}/"
        for here, there in prefixes.items():
            if _PLAIN_PATH.fullmatch(here + there):
                yield make_flag(HOST_OPTIONS, f"-fmacro-prefix-map={here}={there}")

    def _moved(self, path: Path) -> Path:
        return self._folder / path.relative_to(path.anchor)

    def _write_named(self, names: set[str]) -> None:
        while wanted := [blob for name in names for blob in self._unwritten.pop(name, ())]:
            contents = self._revision.iter_contents(wanted)
            names = {name for blob, content in contents for name in self._write(blob.path, content)}

    def _write(self, path: Path, content: bytes) -> set[str]:
        """Returns the names that the file may include. An absolute `#include` is pointed at the copy."""
        moved, root = self._moved(path), self._revision.root
        if Path(realpath(moved)).is_relative_to(self._folder):  # never write through a link that leaves the copy
            moved.parent.mkdir(parents=True, exist_ok=True)
            absolute = re.compile(rb'(#\s*include\s*["<])(' + re.escape(os.fsencode(root)) + rb'/[^">\n]+)')
            moved.write_bytes(absolute.sub(self._moved_include, content))
        return _names_in("\n".join(_DIRECTIVE.findall(os.fsdecode(content))))

    def _moved_include(self, directive: re.Match[bytes]) -> bytes:
        path = Path(os.path.normpath(os.fsdecode(directive[2])))
        return directive[1] + os.fsencode(self._moved(path)) if path in self._revision.blobs else directive[0]

    def _write_links(self, links: list[tuple[Blob, bytes]]) -> None:
        """All their folders come first, so that none is made through a link."""
        for blob, _ in links:
            self._moved(blob.path).parent.mkdir(parents=True, exist_ok=True)
        for blob, target in links:
            if not os.path.lexists(self._moved(blob.path)):
                end = Path(os.path.normpath(blob.path.parent / os.fsdecode(target)))
                self._moved(blob.path).symlink_to(self._moved(end) if end.is_relative_to(self._revision.root) else end)


def _names_in(text: str) -> set[str]:
    return {*_NAME.findall(text), *_QUOTED_NAME.findall(text)}
