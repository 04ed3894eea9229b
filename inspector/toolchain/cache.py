"""The on-disk cache of captures with their dependencies, and of results that are derived from them.

The key leaves out the source's folder, since no capture depends on it. Entries are written atomically and carry a
checksum, so a reader gets either a valid entry or none.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from inspector.formats.nvcc.flags import iter_named
from inspector.model.capture import Capture
from inspector.model.record import Record
from inspector.toolchain.compile.dependencies import Dependencies, Stamp, stamp
from inspector.toolchain.compile.flags import Flags
from inspector.toolchain.toolkit import OPTIONAL_TOOLS, Toolkit

LARGEST_CACHE = 512 * 2**20
# Read by nvcc, its profile or the host compiler. NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS are among the flags.
_ENVIRONMENT_PREFIXES = ("NVCC_", "NVVM", "PTXAS", "CUDAFE", "CICC", "OPENCC", "GCC_", "CCC_")
_ENVIRONMENT = {"CPATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH", "INCLUDES", "SYSTEM_INCLUDES", "SOURCE_DATE_EPOCH"}
_CODE_PATTERNS = ("compile/*.py", "capture.py", "../model/capture.py", "../formats/gimple.py")
_CHECKSUM_BYTES = hashlib.sha256().digest_size

_Stored = TypeVar("_Stored", bound=Record)


class Entry(Record):
    dependencies: Dependencies
    capture: Capture


def directory() -> Path:
    return Path(os.environ.get("CUINSPECT_CACHE_DIR") or platformdirs.user_cache_dir("cuinspect")) / "captures"


def key_of(
    source: Path, flags: Flags, toolkit: Toolkit, extra_key: object = None, code_patterns: tuple[str, ...] = ()
) -> str:
    """A probe passes `extra_key`, and patterns for the modules whose changes invalidate its result."""
    own_code = [
        path for pattern in (*_CODE_PATTERNS, *code_patterns) for path in sorted(Path(__file__).parent.glob(pattern))
    ]
    # The programs that ran are among the dependencies. These are the ones that a search would find today.
    found: list[Path | str | None] = [
        toolkit.nvcc,
        *map(toolkit.tool, OPTIONAL_TOOLS),
        *map(shutil.which, _compiler_names(flags)),
    ]
    parts = (
        source.name,
        source.read_bytes(),
        flags,
        extra_key,
        [(str(path), stamp(Path(path))) for path in found if path],
        [hashlib.sha256(path.read_bytes()).digest() for path in own_code],
        sorted(
            item for item in os.environ.items() if item[0] in _ENVIRONMENT or item[0].startswith(_ENVIRONMENT_PREFIXES)
        ),
    )
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def derived_key(capture_key: str, parts: object) -> str | None:
    """The key of a result that any of cuinspect's code derives from a cached capture. None if that is not cached."""
    try:
        with (directory() / capture_key).open("rb") as file:
            checksum = file.read(_CHECKSUM_BYTES)  # it covers the capture's dependencies too
    except OSError:
        return None
    return hashlib.sha256(ascii((checksum, parts, _code_stamps())).encode()).hexdigest()


@functools.cache
def _code_stamps() -> list[tuple[str, Stamp]]:
    found = []
    for package in ("inspector", "inspector.templates"):
        for folder, folders, names in os.walk(str(files(package))):
            folders[:] = [name for name in folders if name != "__pycache__"]
            found += [(name, stamp(Path(folder, name))) for name in names]
    return sorted(found, key=ascii)


def load(key: str, source: Path) -> Entry | None:
    entry = read(key, Entry)
    return entry if entry and entry.dependencies.hold_for(source) else None


def read(key: str, kind: type[_Stored]) -> _Stored | None:
    path = directory() / key
    try:
        data = path.read_bytes()
        if hashlib.sha256(data[_CHECKSUM_BYTES:]).digest() != data[:_CHECKSUM_BYTES]:
            return None
        entry = msgspec.msgpack.decode(data[_CHECKSUM_BYTES:], type=kind)
    except (OSError, msgspec.DecodeError):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the least recently used go first
    return entry


def store(key: str, entry: Record) -> None:
    with contextlib.suppress(OSError, UnicodeEncodeError):  # the cache is optional, and a name need not be UTF-8
        data = msgspec.msgpack.encode(entry)
        directory().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=directory(), delete=False) as draft:
            draft.write(hashlib.sha256(data).digest() + data)
        Path(draft.name).replace(directory() / key)
    with contextlib.suppress(OSError):
        _trim()


def _compiler_names(flags: Flags) -> list[str]:
    chosen = [flag.value for flag in iter_named(flags.for_nvcc, "-ccbin")]
    return [*chosen, os.environ.get("NVCC_CCBIN", "gcc")]


def _trim() -> None:
    """Evicts the least recently used files, including temporary ones that a killed run left behind."""
    total = 0
    for file in sorted(os.scandir(directory()), key=lambda file: -file.stat().st_mtime):
        total += file.stat().st_size
        if total > LARGEST_CACHE:
            Path(file).unlink(missing_ok=True)
