"""Runs nvlink on the relocatable cubins of several sources."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from inspector.errors import ToolkitError
from inspector.model.architecture import Arch
from inspector.model.capture import Request
from inspector.model.record import Record
from inspector.toolchain import cache
from inspector.toolchain.compile.dependencies import stamp
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.compile.plan import ask_nvcc
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit

OUTPUT = "linked.cubin"
_LIBRARIES = ("lib*/libcudadevrt.a", "targets/*/lib/libcudadevrt.a", "lib/*-linux-gnu/libcudadevrt.a")


class DeviceLink(Record):
    cubin: bytes | None  # None if the link failed
    messages: str  # in which each input has its `input_name`


def input_name(index: int) -> str:
    return f"{index}.cubin"


def device_link(cubins: Sequence[bytes], arch: Arch, request: Request, *, use_cache: bool) -> DeviceLink:
    """The device runtime is linked too, as nvcc does, for launches from device code."""
    nvlink = _find_nvlink(request)
    digests = [hashlib.sha256(cubin).digest() for cubin in cubins]
    key = hashlib.sha256(ascii((nvlink, stamp(nvlink), arch, digests)).encode()).hexdigest()
    if use_cache and (known := cache.read(key, DeviceLink)):
        return known
    runtimes = [path for pattern in _LIBRARIES for path in nvlink.parent.parent.glob(pattern)]
    libraries = [f"-L{runtimes[0].parent}", "-lcudadevrt"] if runtimes else []
    with Workspace(request.timeout) as workspace:
        for index, cubin in enumerate(cubins):
            (workspace.path / input_name(index)).write_bytes(cubin)
        inputs = map(input_name, range(len(cubins)))
        result = workspace.run([nvlink, f"--arch={arch}", *inputs, *libraries, "-o", OUTPUT])
        if result.status and "nvlink" not in result.errors:
            raise ToolkitError(f"nvlink ended with status {result.status}.")
        linked = None if result.status else (workspace.path / OUTPUT).read_bytes()
    link = DeviceLink(linked, result.errors.replace(str(nvlink.parent.parent), "$CUDA"))
    if use_cache:
        cache.store(key, link)
    return link


def _find_nvlink(request: Request) -> Path:
    toolkit = find_toolkit(request.toolkit)
    if beside := toolkit.tool("nvlink"):
        return beside
    with Workspace(request.timeout) as workspace:  # nvcc may be a script that starts the real one elsewhere
        plan = ask_nvcc(toolkit, workspace, "empty.cu", prepare_flags(request))
    return Path(plan.environment.get("_HERE_", toolkit.nvcc.parent), "nvlink")
