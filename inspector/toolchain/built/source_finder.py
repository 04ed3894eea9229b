"""Finds the sources that a built file's line tables name. Those paths are untrusted, so each one is checked."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from inspector.errors import InputError
from inspector.model.capture import NamedSource, Note, SourceText
from inspector.toolchain.sources import read_source, require_shallow

_SUFFIXES = re.compile(r"\.(?:cuh?|[ch](?:[ch]|pp|xx|\+\+)?|in[cl]|[it]pp|cl|py)", re.I)
_INSTALLED = ("site-packages", "dist-packages")
_MOST_FILES, _MOST_PARTS = 1000, 16

Mismatch = Callable[[NamedSource, SourceText], str | None]  # why the text cannot be what was compiled


class SourceFinder:
    """Reads only under the built file's folder, the working folder and each `--source-dir`."""

    def __init__(self, built: Path, given: Sequence[Path], mismatch: Mismatch) -> None:
        self._mismatch = mismatch
        self.notes: list[Note] = []
        self._built = built
        self._edited: set[str] = set()
        own = built if built.is_dir() else built.parent
        self._roots = [[folder.resolve() for folder in group] for group in (given, (own, Path.cwd()))]

    def find(self, named: Sequence[NamedSource]) -> dict[str, SourceText]:
        """Returns the sources by their recorded path. `named` lists the files that define kernels first."""
        found: dict[str, SourceText] = {}
        taken: set[Path] = set()
        kernel_folders = {tuple(_parts(source.path)[:-1]) for source in named if source.has_kernel}
        for source in named[:_MOST_FILES]:
            # In other folders the file name alone is ambiguous: a library header may share its name with the user's.
            shortest = 1 if tuple(_parts(source.path)[:-1]) in kernel_folders else 2
            tried: set[Path] = set()
            for root, path, is_exact in self._iter_candidates(source.path, shortest):
                if path in taken or path in tried:
                    continue
                tried.add(path)
                if (text := self._text(path, source, is_exact)) is not None:
                    name = path.relative_to(root).as_posix()
                    found[source.path] = SourceText(
                        str(path) if name in (f.name for f in found.values()) else name, text
                    )
                    taken.add(path)
                    if source.has_kernel and not is_exact:
                        self.notes.append(Note(f"{path} is assumed to be the source {source.path}: the names match."))
                    break
        if missing := [
            source.path for source in named if source.has_kernel and source.path not in (*found, *self._edited)
        ]:
            more = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
            self.notes.append(
                Note(
                    f"The source {missing[0]}{more} is not shown. Sources are read only under the file's own folder, "
                    "the working folder and each --source-dir.",
                    "If you have it, name its folder with --source-dir.",
                )
            )
        return found

    def _iter_candidates(self, recorded: str, shortest: int) -> Iterator[tuple[Path, Path, bool]]:
        """Yields the recorded path, then shorter suffixes of it, since the build may have run on another machine."""
        parts = _parts(recorded)[-_MOST_PARTS:]
        ends = ["/".join(parts[start:]) for start in range(len(parts) - shortest + 1)]
        for roots in self._roots:
            for spelling in (recorded, *ends):
                for root in roots:
                    with suppress(OSError, ValueError):  # such as a name that is too long, or holds a NUL
                        path = Path(os.path.realpath(root / spelling))
                        if _may_be_read(path, root):
                            yield root, path, spelling == recorded

    def _text(self, path: Path, source: NamedSource, is_exact: bool) -> str | None:
        try:
            text = read_source(path)
            require_shallow(text, path)
        except InputError as error:
            self.notes.append(Note(str(error)))
            return None
        if reason := self._mismatch(source, SourceText(path.name, text)):
            note = Note(f"{path} is not shown, because it is not the source that was compiled: {reason}.")
        elif is_exact and self._may_be_edited(path):
            note = Note(
                f"{path.name} is not shown, because it is newer than {self._built.name}.",
                "Build again or, if its text is unchanged, name its folder with --source-dir.",
            )
        else:
            return text
        self.notes.append(note)
        self._edited.add(source.path)
        return None

    def _may_be_edited(self, path: Path) -> bool:
        is_newer = path.stat().st_mtime > self._built.stat().st_mtime + 1  # a copy of both may take a moment
        return is_newer and not any(map(path.is_relative_to, self._roots[0]))


def _parts(recorded: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", recorded) if part not in ("", ".", "..")]


def _may_be_read(path: Path, root: Path) -> bool:
    """Allows only the user's own code. The working folder may be a home folder, with keys and packages in it."""
    if not (path.is_relative_to(root) and _SUFFIXES.fullmatch(path.suffix)):
        return False
    return not any(p.startswith(".") or p in _INSTALLED for p in path.relative_to(root).parts) and path.is_file()
