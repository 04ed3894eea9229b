"""Reading the user's files."""

import codecs
import re
import stat
from itertools import accumulate
from pathlib import Path

from inspector.errors import InputError

LARGEST_SOURCE = 32 * 2**20
DEEPEST_NESTING = 10_000


def read_source(path: Path) -> str:
    """The text with line ends as `\\n` and no BOM. Compilers take any bytes in a comment, so this does too."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a regular file'}. Name a .cu file.")
        if status.st_size > LARGEST_SOURCE:
            raise InputError(
                f"{path} has {status.st_size:,} bytes. The limit for a source is {LARGEST_SOURCE >> 20} MB."
            )
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if "\0" in text:
        is_wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        cause = "is UTF-16" if is_wide else "holds NUL bytes, as UTF-16 and binary files do"
        raise InputError(f"{path} {cause}, which neither nvcc nor cuinspect can read. Save it as UTF-8.")
    return text


def why_not_utf8(path: Path) -> str | None:
    """Describes the first byte that is not valid UTF-8, or returns None."""
    try:
        path.read_bytes().decode()
    except UnicodeDecodeError as error:
        lines = error.object[: error.start + 1].splitlines()
        column = len(lines[-1].decode("utf-8-sig", "replace"))
        return (
            f"{path}:{len(lines)}: this file is not UTF-8: column {column} has the byte "
            f"0x{error.object[error.start]:02X}. Save it as UTF-8."
        )
    return None


def require_shallow(text: str, path: Path) -> None:
    """Rejects extreme bracket nesting, which makes the compilers use gigabytes of memory."""
    steps = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", text))
    if max(accumulate(steps), default=0) > DEEPEST_NESTING:
        raise InputError(f"{path} nests brackets deeper than the limit of {DEEPEST_NESTING:,}.")
