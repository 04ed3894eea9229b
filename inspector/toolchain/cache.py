"""Captures kept on disk. An entry is used only while every file that went into it is unchanged."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec
import platformdirs

from inspector.model.capture import Capture, Request
from inspector.model.record import Record
from inspector.toolchain.flags import Flags
from inspector.toolchain.toolkit import OPTIONAL_TOOLS, Toolkit

_ENVIRONMENT = (
    "PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "NVCC_CCBIN",
    "PTXAS_FLAGS",
    "CUDAFE_FLAGS",
    "INCLUDES",
)

_Stamp = tuple[int, int, int] | None


class _Entry(Record):
    dependencies: dict[bytes, _Stamp]
    capture: Capture


def directory() -> Path:
    return Path(os.environ.get("CUINSPECT_CACHE_DIR") or platformdirs.user_cache_dir("cuinspect"))


def key_of(request: Request, source: str, flags: Flags, toolkit: Toolkit) -> str:
    programs = [toolkit.nvcc, *map(toolkit.tool, OPTIONAL_TOOLS), shutil.which("gcc")]
    own_code = sorted(Path(__file__).parent.glob("*.py"))
    parts = (
        request.path.absolute(),
        source,
        flags,
        [(path, _stamp(path)) for path in (*programs, *own_code) if path],
        [os.environ.get(name) for name in _ENVIRONMENT],
    )
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def load(key: str) -> Capture | None:
    try:
        entry = msgspec.msgpack.decode((directory() / key).read_bytes(), type=_Entry)
    except (OSError, msgspec.DecodeError):
        return None
    return entry.capture if all(_stamp(path) == stamp for path, stamp in entry.dependencies.items()) else None


def store(key: str, capture: Capture, dependencies: Iterable[Path]) -> None:
    entry = _Entry({bytes(path): _stamp(path) for path in dependencies}, capture)
    with contextlib.suppress(OSError):  # the result stands without a cache
        directory().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=directory(), delete=False) as file:
            file.write(msgspec.msgpack.encode(entry))
        Path(file.name).replace(directory() / key)


def _stamp(path: Path | str | bytes) -> _Stamp:
    try:
        status = Path(os.fsdecode(path)).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
