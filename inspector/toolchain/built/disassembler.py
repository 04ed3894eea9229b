"""SASS for cubins that were built elsewhere."""

import hashlib
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inspector.errors import ToolkitError
from inspector.model.capture import CubinPart, Note
from inspector.toolchain.process import WORKERS, Workspace
from inspector.toolchain.toolkit import find_toolkit

_NO_NVDISASM = Note(
    "SASS is not available, because nvdisasm was not found.",
    "On Linux, install cuinspect with its cuda extra, or put nvdisasm on PATH.",
)


def disassemble(parts: Sequence[CubinPart], toolkit: Path | None, timeout: float) -> list[str | Note]:
    """Returns each part's listing, or a note that says why it has none."""
    if not parts:
        return []
    nvdisasm = _find_nvdisasm(toolkit)
    if nvdisasm is None:
        return [_NO_NVDISASM] * len(parts)
    # The workspace is left first, so that an interrupt ends the programs which the pool waits for.
    with ThreadPoolExecutor(WORKERS) as pool, Workspace(timeout) as workspace:
        distinct = list(dict.fromkeys(parts))
        listings = dict(zip(distinct, pool.map(lambda one: _listing(one, nvdisasm, workspace), distinct), strict=True))
    return [listings[part] for part in parts]


def _listing(part: CubinPart, nvdisasm: Path, workspace: Workspace) -> str | Note:
    name = hashlib.sha256(repr((part.symbols, part.with_ptx_lines)).encode() + part.cubin).hexdigest() + ".cubin"
    (workspace.path / name).write_bytes(part.cubin)
    only = ["-fun", ",".join(map(str, part.symbols))] if part.symbols else []
    result = workspace.run([nvdisasm, "-c", "-gp" if part.with_ptx_lines else "-gi", "-ndf", *only, name])
    if result.status:
        message = " ".join(result.errors.replace(name, "cubin").split()) or f"it ended with status {result.status}"
        return Note(f"SASS is not available for {part.arch}: {message}.", "Try another toolkit with --toolkit.")
    return result.output


def _find_nvdisasm(chosen: Path | None) -> Path | None:
    """The cubin was built elsewhere, so any nvdisasm will do, even one without an nvcc beside it."""
    beside = [str(folder) for folder in (chosen, chosen / "bin")] if chosen else []
    if found := shutil.which("nvdisasm", path=":".join(beside)):
        return Path(found).absolute()
    try:
        own = find_toolkit(chosen).tool("nvdisasm")
    except ToolkitError:
        if chosen:
            raise
        own = None
    return own or (Path(found).absolute() if (found := shutil.which("nvdisasm")) else None)
