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

from inspector.formats.nvcc.flags import Flag, is_searched_for, make_flag, parse_flags, words_of
from inspector.formats.nvcc.table import INCLUDE_PATH, OPTIONS, PRE_INCLUDE, Value
from inspector.toolchain.git import Blob, Revision

_NAME = re.compile(r"[\w.+@-]+")
_QUOTED_NAME = re.compile(r'[^"<>/\\\n]+(?=[">])')  # which may have spaces
_DIRECTIVE = re.compile(r"^.*(?:#|\\\r?\n).*", re.M)
_PLAIN_PATH = re.compile(r"[\w./+-]+", re.A)


class Snapshot:
    def __init__(self, revision: Revision, folder: Path, source: Path, flags: Iterable[str]) -> None:
        """`source` is a path of the work tree, with no link among its folders."""
        self._revision, self._folder, self._original = revision, folder, source
        self.source = self._moved(source)
        self._flags = [each for flag in parse_flags(flags) for each in _itemised(flag)]
        self._write({source.name, *_names_in(" ".join(words_of(self._flags)))})

    @property
    def flags(self) -> tuple[str, ...]:
        """The revision's headers come first. Those that git does not track are then found in the work tree."""
        moved, fallbacks = [], [make_flag(INCLUDE_PATH, str(self._original.parent))]
        outside = [self._original.parent]
        for flag in self._flags:
            if flag.option.value is not Value.PATHS or flag.lacks_value:
                moved.append(flag)
                continue
            path = Path(realpath(flag.items[0]))
            if not is_searched_for(flag.option, Path(flag.items[0])):
                outside.append(path.parent if flag.option is PRE_INCLUDE else path)
            if self._moved(path) != path and self._moved(path).exists():
                if flag.option is not PRE_INCLUDE:
                    fallbacks.append(flag)
                flag = make_flag(flag.option, str(self._moved(path)))
            moved.append(flag)
        return words_of([*moved, *fallbacks, *self._iter_renamings(outside)])

    def taken_from_work_tree(self, names: Iterable[str]) -> list[str]:
        """Returns those of a compile's files that came from the work tree instead of the revision."""
        root, paths = self._revision.root, (Path(realpath(self.source.parent / name)) for name in names)
        return [str(path.relative_to(root)) for path in paths if path.is_relative_to(root) and self._is_outside(path)]

    def _is_outside(self, path: Path) -> bool:
        return not path.is_relative_to(self._folder)

    def _iter_renamings(self, folders: list[Path]) -> Iterator[Flag]:
        """Yields flags that keep header paths the same as in the work tree, since `assert` embeds them."""
        for folder in dict.fromkeys(folders):
            here, there = (relpath(folder, source.parent) for source in (self.source, self._original))
            there = "" if there == "." else f"{there}/"
            if _PLAIN_PATH.fullmatch(here + there):
                yield make_flag(OPTIONS["-Xcompiler"], f"-fmacro-prefix-map={here}/={there}")

    def _moved(self, path: Path) -> Path:
        root = self._revision.root
        return self._folder / path.relative_to(root) if path.is_relative_to(root) else path

    def _write(self, names: set[str]) -> None:
        unwritten: defaultdict[str, list[Blob]] = defaultdict(list)
        for blob in self._revision.blobs.values():
            if not blob.is_link:
                unwritten[blob.path.name].append(blob)
        links = list(self._revision.iter_contents([blob for blob in self._revision.blobs.values() if blob.is_link]))
        names |= {Path(os.fsdecode(target)).name for _, target in links}
        while wanted := [blob for name in names for blob in unwritten.pop(name, ())]:
            names = set()
            for blob, content in self._revision.iter_contents(wanted):
                self._moved(blob.path).parent.mkdir(parents=True, exist_ok=True)
                self._moved(blob.path).write_bytes(content)
                names |= _names_in("\n".join(_DIRECTIVE.findall(os.fsdecode(content))))
        # Links come last, and after all their folders, so that nothing is written through one.
        for blob, _ in links:
            self._moved(blob.path).parent.mkdir(parents=True, exist_ok=True)
        for blob, target in links:
            if not os.path.lexists(self._moved(blob.path)):
                end = Path(os.path.normpath(blob.path.parent / os.fsdecode(target)))
                self._moved(blob.path).symlink_to(self._moved(end))


def _itemised(flag: Flag) -> list[Flag]:
    return flag.itemised(Path()) if flag.option.value is Value.PATHS else [flag]


def _names_in(text: str) -> set[str]:
    return {*_NAME.findall(text), *_QUOTED_NAME.findall(text)}
