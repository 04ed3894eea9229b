"""Which files are chapters, and reading one."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.api.file_kinds import MARKDOWN_SUFFIXES, why_not_cuda
from inspector.errors import InputError
from inspector.teach.read.document import Document
from inspector.toolchain.sources import read_source

LARGEST_DOCUMENT = 2 * 2**20
LONGEST_LINE = 100_000

_SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt", ".text", ".rst")
_NOT_CHAPTERS = re.compile(
    r"(?i)\..*|node_modules|site-packages|CMake(?:Lists|Cache)\.txt|(?:requirements|licen[sc]e).*\.txt"
)


def read_document(path: Path) -> Document:
    return Document(path, _read_text(path))


def _read_text(path: Path) -> str:
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if path.suffix and path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            why_not_cuda(path) or f"{path} is not a Markdown or text file. For CUDA sources, use `cuinspect report`."
        )
    if (size := path.stat().st_size) > LARGEST_DOCUMENT:
        raise InputError(
            f"{path} has {size:,} bytes. The limit for a document is {LARGEST_DOCUMENT >> 20} MB: split it."
        )
    text = read_source(path)
    for number, line in enumerate(text.split("\n"), start=1):
        if len(line) > LONGEST_LINE and "data:image/" not in line:
            raise InputError(f"{path}:{number}: this line is longer than the limit of {LONGEST_LINE:,} characters.")
    return text


def find_documents(paths: Sequence[Path]) -> list[Path]:
    """Each file once, however many links lead to it. One that was named must be readable: it may be a forgotten -o."""
    found: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            files = sorted(_iter_chapters(path), key=_reading_order)
        else:
            _read_text(path)
            files = [path]
        if not files:
            raise InputError(f"{path} holds no Markdown or text file.")
        for file in files:
            found.setdefault(Path(os.path.realpath(file)), file)
    return list(found.values())


def _iter_chapters(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _NOT_CHAPTERS.fullmatch(name)]
        for name in names:
            if name.lower().endswith(_SUFFIXES) and not _NOT_CHAPTERS.fullmatch(name):
                yield Path(parent, name)


def _reading_order(path: Path) -> str:
    """Chapter 2 before chapter 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), str(path).lower())
