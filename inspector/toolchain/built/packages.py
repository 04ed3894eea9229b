"""The files of a wheel, a zip file or a package's folder."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.errors import InputError
from inspector.formats.binary import archive, elf
from inspector.formats.binary.kinds import HEAD, kind_of
from inspector.formats.binary.reader import MEBIBYTE, Bytes
from inspector.model.program import PackageFile
from inspector.toolchain.built.binaries import BUILT_SUFFIXES, FileBytes

LARGEST_MEMBER = 8 << 30
LARGEST_UNPACKED = 32 << 30
HIGHEST_RATIO = 200  # NVIDIA's libraries stay under 10
MOST_FILES = 500_000
_ANY_RATIO = 16 * MEBIBYTE  # up to this size
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # for the others, zipfile sets no bound on what one read unpacks
_ENCRYPTED = 0x1
_LIBRARY = re.compile(r".*\.(?:so(?:\.\d+)*|dll|pyd)", re.I)

Contents = list[tuple[PackageFile, Bytes | None]]  # the bytes of those that may hold device code


def has_library(folder: Path) -> bool:
    return any(_LIBRARY.fullmatch(path.name) for path in _iter_paths(folder))


def has_built_file(folder: Path) -> bool:
    return any(_has_built_name(path.name) or path.suffix == ".ptx" for path in _iter_paths(folder))


def folder_contents(folder: Path) -> Contents:
    """Lists a folder's files. A library that has several names through links is listed once."""
    files: dict[tuple[int, int], Path] = {}
    for path in sorted(filter(Path.is_file, _iter_paths(folder)), key=lambda path: (path.is_symlink(), path)):
        status = path.stat()
        files.setdefault((status.st_dev, status.st_ino), path)
    contents: Contents = []
    for path in sorted(files.values()):
        data, name = FileBytes(path), path.relative_to(folder).as_posix()
        contents.append((PackageFile(name, len(data), len(data)), data if _is_supported(data[:HEAD]) else None))
    return contents


@contextmanager
def zip_contents(path: Path) -> Iterator[Contents]:
    """Unpacks built members for the duration of the context, under numbers instead of their untrusted paths."""
    with tempfile.TemporaryDirectory(prefix="cuinspect-") as folder:
        try:
            with zipfile.ZipFile(path) as zipped:
                contents = _unpacked(zipped, path, Path(folder))
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise InputError(f"{path.name} is a damaged or incomplete zip file: {error}.") from error
        except OSError as error:
            raise InputError(f"Cannot unpack {path.name} into {Path(folder).parent}: {error.strerror}.") from error
        yield contents


def _unpacked(zipped: zipfile.ZipFile, path: Path, folder: Path) -> Contents:
    members = [member for member in zipped.infolist() if not member.filename.endswith("/")]
    _require_few(len(members), path)
    built = [member for member in members if _is_built_member(zipped, member, path)]
    _require_within(path.name, sum(member.file_size for member in built), path.stat().st_size, LARGEST_UNPACKED)
    files = {}
    for number, member in enumerate(built):
        with zipped.open(member) as packed, (folder / str(number)).open("wb") as file:
            shutil.copyfileobj(packed, file, MEBIBYTE)  # zipfile stops at the declared size
        files[member] = FileBytes(folder / str(number))
    return [(PackageFile(m.filename, m.file_size, m.compress_size), files.get(m)) for m in members]


def _is_built_member(zipped: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> bool:
    name = f"{member.filename} in {path.name}"
    if member.flag_bits & _ENCRYPTED or member.compress_type not in _METHODS:
        raise InputError(
            f"{name} is encrypted, or uses a compression other than deflate. Unzip the file, and name the folder."
        )
    with zipped.open(member) as packed:
        is_built = _is_supported(packed.read(HEAD))
    if is_built or _has_built_name(member.filename):
        _require_within(name, member.file_size, member.compress_size, LARGEST_MEMBER)
    return is_built


def _require_within(name: str, size: int, packed_size: int, largest: int) -> None:
    if size > largest:
        raise InputError(f"{name} would unpack to {size:,} bytes. The limit is {largest >> 30} GiB.")
    if size > max(_ANY_RATIO, HIGHEST_RATIO * packed_size):
        raise InputError(
            f"{name} would unpack from {packed_size:,} bytes to {size:,}. The limit is {HIGHEST_RATIO} to 1. "
            "If you trust it, unzip it and name the folder."
        )


def _require_few(files: int, path: Path) -> None:
    if files > MOST_FILES:
        raise InputError(f"{path} contains more than the limit of {MOST_FILES:,} files. Name one package or library.")


def _has_built_name(name: str) -> bool:
    return bool(_LIBRARY.fullmatch(name)) or Path(name).suffix.lower() in BUILT_SUFFIXES


def _is_supported(head: bytes) -> bool:
    """Whether a member is inspected. Nested zip files, thin archives and 32-bit files are not."""
    kind = kind_of(head)
    if kind == "elf":
        return elf.is_64_bit(head)
    return kind not in (None, "zip", "dump") and not head.startswith(archive.THIN_MAGIC)


def _iter_paths(folder: Path) -> Iterator[Path]:
    seen = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name == ".libs" or not name.startswith(".")]  # old wheels have .libs
        _require_few(seen := seen + len(names), folder)
        yield from (Path(parent, name) for name in names)
