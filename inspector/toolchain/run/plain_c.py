"""Checks a source with the host C compiler, to which nvcc passes every `.c` file."""

import shutil
from collections.abc import Sequence

from inspector.toolchain.process import Workspace

_SOURCE = "source.c"
_STRICTNESS = ("-Werror=implicit-function-declaration", "-Werror=implicit-int")  # as C has been since 1999


def is_valid_c(text: str, folders: Sequence[str], timeout: float) -> bool:
    """`folders` are searched for its headers."""
    if not (compiler := shutil.which("gcc") or shutil.which("cc")):
        return False
    with Workspace(timeout) as workspace:
        (workspace.path / _SOURCE).write_text(text, encoding="utf-8", errors="replace")
        includes = (f"-I{folder}" for folder in folders)
        return not workspace.run([compiler, "-fsyntax-only", *_STRICTNESS, *includes, _SOURCE]).status
