"""Inspects a built file, or a package of built files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.binary.built_file import analyse_binary
from inspector.analysis.binary.code_limit import MOST_BYTES
from inspector.analysis.binary.locate import Inventory
from inspector.api import completing
from inspector.errors import InputError
from inspector.formats.binary.kinds import HEAD, kind_of
from inspector.formats.binary.reader import Reader
from inspector.model.capture import Depth, ReadOptions
from inspector.model.program import BinaryFormat, Inspection
from inspector.toolchain.built.binaries import FileBytes
from inspector.toolchain.built.disassembler import disassemble
from inspector.toolchain.built.packages import folder_contents, zip_contents

_TEXTS = ("PTX file", "cuobjdump listing")


def inspect_built(path: Path, options: ReadOptions, toolkit: Path | None, timeout: float) -> Inspection:
    inventory = Inventory(options.everywhere)
    name = path.resolve().name if path.is_dir() else path.name
    with _open_input(path, inventory) as (format, size):
        assembles = options.assembles and format in _TEXTS
        own = replace(options, depth=max(options.depth, Depth.PTX)) if assembles else options
        if assembles and format == "PTX file":  # -a then sets ptxas's target, and filters nothing
            own = replace(own, archs=())
        inspection = analyse_binary(
            name, format, size, inventory, own, lambda parts: disassemble(parts, toolkit, timeout)
        )
    if not (inspection.binary and inspection.binary.has_code and inspection.targets):
        return inspection

    if assembles:
        wanted = options if format == "PTX file" else replace(options, archs=())
        inspection = completing.with_machine_code(inspection, wanted, toolkit, timeout)
    if options.source_dirs is None:
        return inspection
    if format == "cubin" and size <= MOST_BYTES:
        cubin = FileBytes(path)[inventory.fatbins[0].place.offset :]
        inspection = completing.with_kept_ptx(inspection, cubin, toolkit, timeout)
    return completing.with_named_sources(inspection, path, options.source_dirs)


@contextmanager
def _open_input(path: Path, inventory: Inventory) -> Iterator[tuple[BinaryFormat, int]]:
    """Fills `inventory`, and yields the input's format and size. Images can be read until the context ends."""
    if not path.is_dir() and kind_of((file := FileBytes(path))[:HEAD]) != "zip":
        yield inventory.add_file(Reader(file, path.name), lambda member: FileBytes(path.parent / member)), len(file)
        return

    if path.is_dir():
        inventory.add_package(folder_contents(path))
        if not (inventory.fatbins or inventory.damage or inventory.other_bytes.keys() - {"other files"}):
            raise InputError(
                f"{path} contains no built files and no `nvcc --keep` output. "
                "Name one file, or pass a folder of sources to `show` or `report`."
            )
        yield "folder", sum(member.size for member in inventory.files)
        return
    with zip_contents(path) as contents:
        inventory.add_package(contents)
        is_wheel = any(member.name.endswith(".dist-info/WHEEL") for member in inventory.files)
        yield "wheel" if is_wheel or path.suffix.lower() == ".whl" else "zip file", path.stat().st_size
