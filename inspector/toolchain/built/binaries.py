"""Opening files that are already built."""

import codecs
from pathlib import Path

from inspector.errors import FormatError, InputError
from inspector.formats.binary.kinds import HEAD, kind_of

LARGEST_FILE = 64 << 30
BUILT_SUFFIXES = {".cubin", ".fatbin", ".o", ".a", ".so", ".obj", ".lib", ".dll", ".pyd", ".exe", ".whl", ".zip"}
_SOURCE_SUFFIXES = {".cu", ".cuh", ".cpp", ".cc", ".cxx", ".c", ".h", ".hpp"}


class FileBytes:
    """A file that is read one slice at a time, so that a library needs no more memory than its largest image."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"Cannot read {path}: there is no such file.")
        self._path = path
        self._size = path.stat().st_size
        if self._size > LARGEST_FILE:
            raise InputError(f"{path} has {self._size:,} bytes; the limit is {LARGEST_FILE >> 30} GiB.")

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        try:
            # Opened for each read, which is cheap: a thin archive may name more files than can be open at once.
            with self._path.open("rb") as file:
                file.seek(start)
                data = file.read(stop - start)
        except OSError as error:
            raise InputError(f"Cannot read {self._path}: {error.strerror}.") from error
        if len(data) != stop - start:
            raise InputError(f"{self._path} shrank while it was being read.")
        return data


def is_built(path: Path) -> bool:
    """Decides by content. A file that is neither a known binary format nor text raises FormatError."""
    if not path.is_file():
        return False
    head, suffix = FileBytes(path)[:HEAD], path.suffix.lower()
    if kind_of(head):
        return True
    if suffix in _SOURCE_SUFFIXES or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    if suffix in BUILT_SUFFIXES or b"\0" in head:
        found = f"the bytes {head[:4].hex(' ')}" if head else "an empty file"
        kinds = "an ELF file, a Windows DLL, EXE or OBJ, a fatbin, a static archive or a zip file"
        raise FormatError(str(path), "offset 0x0", f"the start of {kinds}, not {found}")
    return suffix == ".ptx"
