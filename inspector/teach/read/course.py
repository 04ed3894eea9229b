"""The folder that a chapter belongs to. No file outside it may reach a page or a filled block."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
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
    def __init__(self, folder: Path, named: Path | None = None, allowed: Sequence[Path] = ()) -> None:
        """`folder` contains the document. `named` is the folder above it that is on the command line, if any.

        `allowed` are the command line's other folders, whose files may be read too.
        """
        folder = folder.resolve()
        named = named.resolve() if named and folder.is_relative_to(named.resolve()) else folder
        depth = len(folder.parts) - len(named.parts)
        nearby = (folder, *folder.parents[: depth + _LEVELS_ABOVE])
        self.site = next((above for above in nearby if _has_any(above, *_SETTINGS)), None)
        self.top = self.site or named
        project = _repository_around(folder) or self.top
        if project == self.site and _has_any(project.parent, *_SETTINGS):
            project = project.parent
        self.root = project if named.is_relative_to(project) else named
        self._readable = [self.root, *(other.resolve() for other in allowed)]

    def holds(self, path: Path) -> bool:
        """Whether the file may be read, after following symbolic links."""
        real = Path(os.path.realpath(path))
        return ".git" not in real.parts and any(map(real.is_relative_to, self._readable))

    def require_held(self, path: Path, name: str) -> None:
        if not self.holds(path):
            raise InputError(f"{name} is outside the course's folder. To allow it, name its folder with -I.")

    def find(self, name: str, *folders: Path) -> Path:
        """Resolves `name` in the first of `folders` that has it. `/name` is relative to the site's root."""
        if name.startswith("/"):
            folders = (self.top,)
        paths = [Path(os.path.realpath(folder / name.lstrip("/").replace("\0", ""))) for folder in folders]
        if found := next(filter(os.path.isfile, filter(self.holds, paths)), None):
            return found
        self.require_held(paths[0], name)
        raise NoSuchFileError(f"{name} cannot be included: there is no such file.")

    def name_of(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    @cached_property
    def sources(self) -> list[Path]:
        """The course's C++ files, breadth first, starting with those of its site."""
        entries = islice(self._iter_entries(), _MAX_ENTRIES)
        files = (e for e in entries if e.name.lower().endswith(SOURCE_SUFFIXES) and e.is_file(follow_symlinks=False))
        return list(dict.fromkeys(Path(file) for file in files if file.stat().st_size <= _LARGEST_SOURCE))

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
        pending = deque(dict.fromkeys([str(self.top), str(self.root)]))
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


def _repository_around(folder: Path) -> Path | None:
    """A repository that contains the home folder holds dotfiles, and is not a course."""
    candidates = (above for above in (folder, *folder.parents) if not Path.home().is_relative_to(above))
    return next((above for above in candidates if _has_any(above, ".git")), None)


def _has_any(folder: Path, *names: str) -> bool:
    return any(os.access(folder / name, os.R_OK) for name in names)
