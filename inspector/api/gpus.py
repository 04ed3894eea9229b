"""Resolves the `--gpu` and `--driver` options of `runs-on`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.model.capture import Note
from inspector.model.loading import Version
from inspector.reference.gpus import parse_archs
from inspector.reference.releases import parse_driver
from inspector.toolchain.built.native import native_gpus


class GpuChoice(NamedTuple):
    gpus: tuple[Arch, ...]
    driver: Version | None
    notes: tuple[Note, ...] = ()


def choose_gpus(names: Sequence[str], driver: str | None) -> GpuChoice:
    """If `native` is the only GPU named, the driver defaults to this machine's."""
    words = [word for name in names for word in name.split(",")]
    others = [word for word in words if word.strip().lower() != "native"]
    named, release = parse_archs(others), None if driver is None else parse_driver(driver)
    if len(others) == len(words):
        return GpuChoice(named, release)
    found = native_gpus()
    if not (release or others):
        with suppress(InputError):  # a driver that is newer than our tables can load everything
            release = parse_driver(found[0].cuda or found[0].driver)
    listed = ", ".join(dict.fromkeys(f"{gpu.name} ({gpu.arch})" for gpu in found))
    note = Note(f"This machine has {listed}, with driver {found[0].driver}.")
    return GpuChoice((*(gpu.arch for gpu in found), *named), release, (note,))
