"""Replacing a file whole or not at all, so that a full disk cannot cost the one that was there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write. It then takes the place, the mode and the owner of the file that `path` leads to."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():  # a pipe or a device is written to, and never replaced
            yield target
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".cuinspect-") as folder:
            draft = Path(folder, path.name)
            yield draft
            if target.exists():
                if os.geteuid() == 0:  # as in a container, where the file would otherwise become root's
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
