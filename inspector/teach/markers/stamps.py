"""The comment that records a block's inputs. It explains why a block is stale, but never makes it stale.

<!-- made with nvcc 13.4.92, source 5e1c07aa, options 91b2c3d4, text 0c4f7e19 -->
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.render.words import join
from inspector.teach.compile.units import Unit
from inspector.toolchain.sources import read_source

_STAMP = re.compile(r"(?m)<!-- made with nvcc (\S+), source (\w+), options (\w+)(?:, text (\w+))?.*? -->$")


class Stamp(Record):
    version: str
    source: str  # digests
    options: str
    text: str | None = None  # of the block as it was written; earlier releases did not record it

    def __str__(self) -> str:
        return f"<!-- made with nvcc {self.version}, source {self.source}, options {self.options}, text {self.text} -->"

    def describe_change(self, earlier: "Stamp") -> str:
        moved = []
        if self.source != earlier.source:
            moved.append("the source changed")
        if self.options != earlier.options:
            moved.append("the options changed")
        if self.version != earlier.version:
            moved.append(f"the toolkit changed from nvcc {earlier.version} to {self.version}")
        sentence = join(moved) or "the block was edited by hand, or filled by another release of cuinspect"
        return f"{sentence[0].upper()}{sentence[1:]}."


def split_stamp(block: str) -> tuple[str, Stamp | None]:
    """Splits a block into its visible text and its stamp. Any text below the stamp keeps its line."""
    if found := max(_STAMP.finditer(block), key=re.Match.start, default=None):
        return (block[: found.start()] + block[found.end() :]).rstrip(), Stamp(*found.groups())
    return block, None


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:8]


def source_digest(source: Unit | Path, inspection: Inspection) -> str:
    """Hashes the source and its headers as text, because git may check a file out with either line ending."""
    if isinstance(source, Path) and source.suffix.lower() not in (".cu", ".cuh", ".ptx"):
        files = sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source]
        return digest(map(_file_digest, files))
    text = source.text if isinstance(source, Unit) else read_source(source)
    return digest([text, *(line.text for header in inspection.files[1:] for line in header.lines)])


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
