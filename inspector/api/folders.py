"""Which files of a folder `diff` compares."""

from collections.abc import Iterable
from pathlib import Path

from inspector.api.inputs import inputs_under, is_package
from inspector.toolchain.built.keep_folders import kept_units

_STORED_CODE = (".ptx", ".cubin", ".fatbin")


def holds_many_inputs(path: Path) -> bool:
    """A package is one input, and so is a folder in which `nvcc --keep` ran once."""
    return path.is_dir() and not is_package(path) and len(kept_units(path)) != 1


def files_to_compare(folder: Path) -> set[Path]:
    """Counted from the folder. What `nvcc --keep` left of a compile is compared as that compile."""
    stored = (path for path in folder.rglob("*") if path.suffix.lower() in _STORED_CODE and not kept_units(path.parent))
    found = {path.relative_to(folder) for path in (*inputs_under(folder), *stored) if not path.is_dir()}
    return set(filter(_is_visible, found))


def comparable(paths: Iterable[Path]) -> set[Path]:
    """The same choice, by name alone."""
    return {path for path in paths if path.suffix.lower() in (".cu", *_STORED_CODE) and _is_visible(path)}


def _is_visible(path: Path) -> bool:
    return not any(part.startswith(".") for part in path.parts)
