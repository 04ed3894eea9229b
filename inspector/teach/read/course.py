"""The folder that a chapter belongs to. Nothing outside it is included or searched."""

import os
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from inspector.errors import InputError

SOURCE_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".cpp", ".cc", ".c")
NOT_CONTENT = re.compile(r"\..*|node_modules|site-packages|_build|_site")

_SETTINGS = ("conf.py", "book.toml", "mkdocs.yml", "mkdocs.yaml", "_config.yml", "_quarto.yml", "myst.yml")
_LANGUAGE = re.compile(r"""(?m)^\s*lang(?:uage)?\s*[:=]\s*["']?([a-z]{2,3}(?:[-_][A-Za-z]+)?)["']?\s*$""")
_LEVELS_ABOVE = 3
_MAX_ENTRIES = 20_000  # a chapter may lie in a home folder
_LARGEST_SOURCE = 256 * 1024


class NoSuchFileError(InputError):
    pass


class Course:
    def __init__(self, folder: Path) -> None:
        """`folder` is the folder on the command line, or the one that contains the document."""
        folder = folder.resolve()
        nearby = (folder, *folder.parents[:_LEVELS_ABOVE])
        self.site = next((above for above in nearby if _has_any(above, *_SETTINGS)), None)
        self.root = self.site or folder
        if self.site and _has_any(self.site.parent, *_SETTINGS, ".git"):  # docs/ quotes the repository's examples
            self.root = self.site.parent

    def find(self, name: str, *folders: Path) -> Path:
        """Resolves `name` in the first of `folders` that has it. `/name` is relative to the site's root."""
        if name.startswith("/"):
            folders = (self.site or self.root,)
        paths = [Path(os.path.realpath(folder / name.lstrip("/").replace("\0", ""))) for folder in folders]
        inside = [path for path in paths if path.is_relative_to(self.root)]
        if found := next(filter(os.path.isfile, inside), None):
            return found
        if paths[0] not in inside:
            raise InputError(f"{name} is outside the course's folder, so it is not included.")
        raise NoSuchFileError(f"{name} cannot be included: there is no such file.")

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    @cached_property
    def sources(self) -> list[Path]:
        """The course's C++ files, breadth first."""
        entries = islice(self._iter_entries(), _MAX_ENTRIES)
        files = (e for e in entries if e.name.lower().endswith(SOURCE_SUFFIXES) and e.is_file(follow_symlinks=False))
        return [Path(file) for file in files if file.stat().st_size <= _LARGEST_SOURCE]

    @cached_property
    def language(self) -> str | None:
        """The natural language that the site generator's configuration declares."""
        files = [self.site / name for name in _SETTINGS if _has_any(self.site, name)] if self.site else []
        return declared_language("\n".join(file.read_text(encoding="utf-8", errors="replace") for file in files))

    def _iter_entries(self) -> Iterator[os.DirEntry[str]]:
        pending = deque([str(self.root)])
        while pending:
            folder = pending.popleft()
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name) if os.access(folder, os.R_OK) else []
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and not NOT_CONTENT.fullmatch(entry.name):
                    pending.append(entry.path)
                yield entry


def declared_language(settings: str) -> str | None:
    found = _LANGUAGE.search(settings)
    return found[1].replace("_", "-") if found else None


def _has_any(folder: Path, *names: str) -> bool:
    return any(os.access(folder / name, os.R_OK) for name in names)
