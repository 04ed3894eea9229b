"""The folder that a chapter belongs to. Nothing outside it is included or searched."""

import os
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from inspector.errors import InputError
from inspector.teach.read.site_config import iter_strings, load_config, setting

SOURCE_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".cpp", ".cc", ".c")
NOT_CONTENT = re.compile(r"\..*|node_modules|site-packages|_build|_site")

_SETTINGS = ("conf.py", "book.toml", "mkdocs.yml", "mkdocs.yaml", "_config.yml", "_quarto.yml", "myst.yml")
_LANGUAGE = re.compile(r"""(?m)^\s*lang(?:uage)?\s*[:=]\s*["']?([a-z]{2,3}(?:[-_][A-Za-z]+)?)["']?\s*$""")
_LEVELS_ABOVE = 3
_LONGEST_NAME = 80
_MAX_ENTRIES = 20_000  # a chapter may lie in a home folder
_LARGEST_SOURCE = 256 * 1024


class NoSuchFileError(InputError):
    pass


class Course:
    def __init__(self, folder: Path, named: Path | None = None) -> None:
        """`folder` contains the document. `named` is the folder above it that is on the command line, if any."""
        folder = folder.resolve()
        named = named.resolve() if named and folder.is_relative_to(named.resolve()) else folder
        depth = len(folder.parts) - len(named.parts)
        nearby = (folder, *folder.parents[: depth + _LEVELS_ABOVE])
        self.site = next((above for above in nearby if _has_any(above, *_SETTINGS)), None)
        self.top = self.site or named
        project = _project_around(self.site) if self.site else named
        self.root = project if named.is_relative_to(project) else named

    def find(self, name: str, *folders: Path) -> Path:
        """Resolves `name` in the first of `folders` that has it. `/name` is relative to the site's root."""
        if name.startswith("/"):
            folders = (self.top,)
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

    @cached_property
    def navigation(self) -> list[Path]:
        """The pages that the configuration of MkDocs, Quarto or Jupyter Book lists, in order."""
        docs = self.top / str(setting(self._mkdocs, "docs_dir") or "docs")
        quarto = load_config(self.top / "_quarto.yml")
        others = [
            setting(quarto, "book"),
            setting(quarto, "website"),
            setting(load_config(self.top / "myst.yml"), "project", "toc"),
            load_config(self.top / "_toc.yml"),
        ]
        pages = [docs / name for name in iter_strings(setting(self._mkdocs, "nav"))]
        pages += [self.top / name for name in iter_strings(others) if name]
        return [page for page in pages if len(page.name) < _LONGEST_NAME]  # some strings are descriptions

    @cached_property
    def snippet_folders(self) -> list[Path]:
        base_path = setting(self._mkdocs, "markdown_extensions", "pymdownx.snippets", "base_path")
        return [*(self.top / name for name in iter_strings(base_path)), self.top]

    def hidden_line_prefix(self, language: str) -> str:
        """What starts a line that mdBook hides in listings of that language."""
        return str(setting(self._mdbook, "output", "html", "code", "hidelines", language) or "")

    @cached_property
    def _mkdocs(self) -> object:
        return load_config(self.top / "mkdocs.yml") or load_config(self.top / "mkdocs.yaml")

    @cached_property
    def _mdbook(self) -> object:
        return load_config(self.top / "book.toml")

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


def _project_around(site: Path) -> Path:
    """A site in `docs/` or `docs/source/` includes examples from elsewhere in its repository."""
    for folder in (site, *site.parents[:_LEVELS_ABOVE]):
        if Path.home().is_relative_to(folder):  # a repository of dotfiles is not part of a course
            break
        if _has_any(folder, ".git"):
            return folder
    return site.parent if _has_any(site.parent, *_SETTINGS) else site


def _has_any(folder: Path, *names: str) -> bool:
    return any(os.access(folder / name, os.R_OK) for name in names)
