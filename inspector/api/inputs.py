"""What kind of input a path is, and which inputs a folder holds."""

import os
from pathlib import Path

from inspector.toolchain.binaries import is_built
from inspector.toolchain.kept import kept_units, unit_name


def is_source(path: Path) -> bool:
    """Whether inspecting it means compiling it."""
    return not (path.is_dir() or unit_name(path) or is_built(path))


def inputs_under(folder: Path) -> list[Path]:
    """The compiles kept in the folder itself, and the other `.cu` files anywhere under it."""
    kept = kept_units(folder)
    covered = {folder / f"{unit_name(unit)}.cu" for unit in kept}
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if name.lower().endswith(".cu") and not name.startswith(".")]
    return sorted({*kept, *found} - covered)


def input_stem(path: Path) -> str:
    return unit_name(path) or path.stem
