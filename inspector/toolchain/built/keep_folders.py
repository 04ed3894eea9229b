"""Recognises the folders that `nvcc --keep` leaves, by the preprocessed file of each compile."""

import re
from pathlib import Path

_PREPROCESSED = re.compile(r"(?P<unit>.+?)(?:\.compute_\w+)?\.cpp[14]\.ii")


def kept_units(folder: Path) -> list[Path]:
    """Returns one preprocessed file for each source that was compiled into the folder."""
    units: dict[str, Path] = {}
    for path in sorted(folder.glob("*.cpp[14].ii"), key=lambda path: (path.name.endswith("4.ii"), path.name)):
        if name := _PREPROCESSED.fullmatch(path.name):
            units[name["unit"]] = path
    return [units[name] for name in sorted(units)]


def unit_name(path: Path) -> str | None:
    """Returns the source's stem if `path` is a preprocessed file from `nvcc --keep`, and None otherwise."""
    name = _PREPROCESSED.fullmatch(path.name)
    return name["unit"] if name else None
