"""Atomic file replacement, so that a full disk cannot destroy the previous file."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.errors import InputError


@contextmanager
def replacing(path: Path, *, keep_hard_links: bool = False) -> Iterator[Path]:
    """Yields a temporary path to write. It then replaces the file at `path`, keeping its mode and owner."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():  # a pipe or a device is written to, and never replaced
            yield target
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cuinspect-") as folder:
            draft = Path(folder, path.name)
            yield draft
            if keep_hard_links and target.stat().st_nlink > 1:
                _overwrite(target, draft.read_bytes())
                return
            if target.exists():
                # As root, which is usual in a container, the file would otherwise change its owner.
                if hasattr(os, "geteuid") and os.geteuid() == 0:
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _overwrite(target: Path, content: bytes) -> None:
    """Writes in place, which is not atomic. The space is reserved first, so a full disk still changes nothing."""
    with target.open("r+b") as file:
        os.posix_fallocate(file.fileno(), 0, len(content))
        file.write(content)
        file.truncate()
