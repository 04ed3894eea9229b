"""Runs ptxas on PTX that was generated elsewhere."""

import re
from pathlib import Path

from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.model.capture import Assembly
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit


def assemble(ptx: str, name: str, arch: Arch, toolkit: Path | None, timeout: float) -> Assembly:
    """PTX that uses functions defined elsewhere gives a relocatable cubin."""
    command = [str(_ptxas(toolkit)), f"-arch={arch}", "-v", "input.ptx", "-o", "output.cubin"]
    if ".loc" in ptx:
        command.append("-lineinfo")
    with Workspace(timeout) as workspace:
        (workspace.path / "input.ptx").write_text(ptx, encoding="utf-8")
        result = workspace.run(command)
        if result.status and "Unresolved extern" in result.errors:
            result = workspace.run([*command, "--compile-only"])
        if result.status:
            raise InputError(f"ptxas cannot assemble {name} for {arch}: {_first_error(result.errors, name)}")
        return Assembly(arch, arch, (workspace.path / "output.cubin").read_bytes(), statistics=result.errors)


def ptxas_version(toolkit: Path | None, timeout: float) -> str:
    with Workspace(timeout) as workspace:
        version = re.search(r"\bV(\d[.\d]+)", workspace.run([_ptxas(toolkit), "--version"]).output)
    return version[1] if version else "(version unknown)"


def _ptxas(toolkit: Path | None) -> Path:
    return find_toolkit(toolkit).nvcc.with_name("ptxas")


def _first_error(printed: str, name: str) -> str:
    lines = [" ".join(line.split()) for line in printed.strip().split("\n")]
    message = next((line for line in lines if re.search(r"\b(?:error|fatal) :", line)), lines[0])
    if "is not defined for option 'gpu-name'" in message:
        return "this toolkit does not build for that GPU. Choose another with -a."
    if versions := re.search(r"Unsupported \.version (\S+); current version is '(\S+)'", message):
        return f"it is PTX {versions[1]}, and this ptxas reads up to {versions[2]}. Name a newer one with --toolkit."
    return message.removeprefix("ptxas ").replace("input.ptx", name)
