"""Finds the chapters under a set of paths, and reads them within the size limits."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.api.file_kinds import why_not_cuda
from inspector.errors import InputError
from inspector.teach.read.course import NOT_CONTENT, Course
from inspector.teach.read.document import Document
from inspector.teach.read.formats import NOTEBOOK, SUFFIXES
from inspector.teach.read.includes import LARGEST_DOCUMENT
from inspector.toolchain.sources import read_source

LONGEST_LINE = 100_000

_NOT_CHAPTERS = re.compile(
    rf"(?i){NOT_CONTENT.pattern}|_.*\.qmd|CMake(?:Lists|Cache)\.txt|(?:requirements|licen[sc]e).*\.txt"
)


def read_document(path: Path, course: Course | None = None) -> Document:
    if course:
        course.require_held(path, f"The target of the link {path}")
    return Document(path, _read_text(path), course)


def _read_text(path: Path) -> str:
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if path.suffix and path.suffix.lower() not in SUFFIXES:
        raise InputError(
            why_not_cuda(path)
            or f"{path} is not a Markdown or text file, nor a notebook. For CUDA sources, use `cuinspect report`."
        )
    if path.suffix.lower() == NOTEBOOK:  # exempt from the size limits, since it is mostly images
        return read_source(path)
    if (size := path.stat().st_size) > LARGEST_DOCUMENT:
        raise InputError(
            f"{path} has {size:,} bytes. The limit for a document is {LARGEST_DOCUMENT >> 20} MB: split it."
        )
    text = read_source(path)
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > LONGEST_LINE and "data:image/" not in line:
            raise InputError(f"{path}:{number}: this line is longer than the limit of {LONGEST_LINE:,} characters.")
    return text


def find_documents(paths: Sequence[Path], include_folders: Sequence[Path] = ()) -> dict[Path, Course]:
    """Lists each chapter once, with its course.

    A file on the command line must be readable text, because an unreadable one may be an output path with a forgotten
    -o.
    """
    found: dict[Path, tuple[Path, Course]] = {}
    courses: dict[tuple[Path, Path], Course] = {}
    allowed = [*filter(Path.is_dir, paths), *include_folders]
    for path in paths:
        if path.is_dir():
            files = sorted(_iter_chapters(path), key=_reading_order)
        else:
            _read_text(path)
            files = [path]
        for file in files:
            course = (
                Course(file.parent, path, allowed) if path.is_dir() else Course(path.resolve().parent, None, allowed)
            )
            course = courses.setdefault((course.root, course.top), course)
            found.setdefault(Path(os.path.realpath(file)), (file, course))
    if not found:
        raise InputError(f"{paths[0]} contains no Markdown file, text file or notebook.")
    return dict(found.values())


def _iter_chapters(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _NOT_CHAPTERS.fullmatch(name)]
        for name in names:
            if name.lower().endswith(SUFFIXES) and not _NOT_CHAPTERS.fullmatch(name):
                yield Path(parent, name)


def _reading_order(path: Path) -> str:
    """A sort key that puts chapter 2 before chapter 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), str(path).lower())
