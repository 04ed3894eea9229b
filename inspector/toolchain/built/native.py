"""The GPUs of this machine, from nvidia-smi's banner and its answer to a query.

| NVIDIA-SMI 540.4.0      Driver Version: 540.4.0      CUDA Version: 12.6     |
Orin (nvgpu), 8.7, 540.4.0
"""

import re
import shutil
from contextlib import suppress

from inspector.errors import InputError, ToolkitError
from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.reference.gpus import parse_arch
from inspector.toolchain.process import Workspace

_ROW = re.compile(r"^(?P<name>[^,\n]+),(?: *(?P<capability>[^,\n]+),)? *(?P<driver>[\d.]+|\[?N/A\]?)\s*$", re.M)
_CUDA_VERSION = re.compile(r"CUDA (?:UMD )?Version *: *(\d+\.\d+)")
_NONE = "No NVIDIA GPU was found on this machine"
_INSTEAD = 'Name a GPU instead, as in --gpu sm_86 or --gpu "RTX 4090".'
_SECONDS = 60


class NativeGpu(Record):
    name: str
    arch: Arch
    driver: str
    cuda: str | None  # the newest CUDA version that the driver supports


def native_gpus() -> list[NativeGpu]:
    program = shutil.which("nvidia-smi")
    if program is None:
        raise ToolkitError(f"{_NONE}: nvidia-smi, which comes with the driver, is not on PATH. {_INSTEAD}")
    with Workspace(_SECONDS) as workspace:
        cuda = _CUDA_VERSION.search(workspace.run([program]).output)
        for fields in ("name,compute_cap,driver_version", "name,driver_version"):  # old drivers lack compute_cap
            result = workspace.run([program, f"--query-gpu={fields}", "--format=csv,noheader"])
            if rows := list(_ROW.finditer(result.output)):
                return [NativeGpu(row["name"], _arch_of(row), row["driver"], cuda[1] if cuda else None) for row in rows]
    message = (result.output + result.errors).strip().partition("\n")[0].rstrip(".")
    raise ToolkitError(f"{_NONE}: nvidia-smi says “{message}”. {_INSTEAD}")


def _arch_of(row: re.Match[str]) -> Arch:
    for text in filter(None, row.group("capability", "name")):
        with suppress(InputError):
            return parse_arch(text)
    raise ToolkitError(f"This machine has a {row['name']}, but its driver gives no compute capability. {_INSTEAD}")
