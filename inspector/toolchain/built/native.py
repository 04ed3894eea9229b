"""The GPUs of this machine, from nvidia-smi's output.

NVIDIA H100 80GB HBM3, 9.0, 580.65.06
"""

import re
import shutil

from inspector.errors import ToolkitError
from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.toolchain.process import Workspace

_ROW = re.compile(r"^(?P<name>.+), *(?P<major>\d{1,2})\.(?P<minor>\d), *(?P<driver>\S+) *$", re.M)
_NONE = "No NVIDIA GPU was found on this machine"
_INSTEAD = 'Name a GPU instead, as in --gpu sm_86 or --gpu "RTX 4090".'
_SECONDS = 60


class NativeGpu(Record):
    name: str
    arch: Arch
    driver: str


def native_gpus() -> list[NativeGpu]:
    program = shutil.which("nvidia-smi")
    if program is None:
        raise ToolkitError(f"{_NONE}: nvidia-smi, which comes with the driver, is not on PATH. {_INSTEAD}")
    with Workspace(_SECONDS) as workspace:
        result = workspace.run([program, "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"])
    gpus = [
        NativeGpu(row["name"], Arch(int(row["major"] + row["minor"])), row["driver"])
        for row in _ROW.finditer(result.output)
    ]
    if not gpus:
        message = (result.output + result.errors).strip().partition("\n")[0].rstrip(".")
        raise ToolkitError(f"{_NONE}: nvidia-smi says “{message}”. {_INSTEAD}")
    return gpus
