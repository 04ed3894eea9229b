"""Machine code for PTX that was made elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit


@contextmanager
def assembled(ptx: str, name: str, arch: Arch, toolkit: Path | None, timeout: float) -> Iterator[Path]:
    """The cubin, which lasts as long as the context."""
    ptxas = find_toolkit(toolkit).nvcc.with_name("ptxas")
    with Workspace(timeout) as workspace:
        (workspace.path / "input.ptx").write_text(ptx, encoding="utf-8")
        result = workspace.run([ptxas, f"-arch={arch}", "input.ptx", "-o", "output.cubin"])
        if result.status:
            said = result.errors.strip().partition("\n")[0].replace("input.ptx", name)
            raise InputError(f"ptxas cannot assemble {name} for {arch}: {said}")
        yield workspace.path / "output.cubin"
