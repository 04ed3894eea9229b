"""Finding one CUDA toolkit."""

import os
import re
import shutil
import sys
from pathlib import Path

from inspector.errors import ToolkitError
from inspector.model.capture import Note
from inspector.model.record import Record
from inspector.toolchain.process import Workspace

OLDEST_SUPPORTED = 12
INSTALL_TOOLKIT = (
    "Install cuinspect with its cuda extra (pip install '.[cuda]' in its folder), "
    "or point --toolkit or CUDA_HOME at a CUDA toolkit."
)
INSTALL_HOST_COMPILER = "Install g++ (on Debian or Ubuntu: apt install g++), or name one with `-- -ccbin PATH`."
OPTIONAL_TOOLS = {"cuobjdump": "the fatbin listing", "nvdisasm": "SASS"}
_OTHER_PLATFORMS = {
    "win32": "cuinspect compiles only on Linux. On Windows, run it in WSL 2, in a Linux container or on Google Colab.",
    "darwin": "NVIDIA has no CUDA compiler for macOS. To compile, work in a Linux container or on Google Colab.",
}
_WITHOUT_TOOLKIT = "Reports open here, and `show`, `runs-on` and `diff` read built files here, without their SASS."


class Toolkit(Record):
    nvcc: Path
    found_by: str

    def tool(self, name: str) -> Path | None:
        """Finds an optional program beside nvcc. PATH is not searched, since another version may misread the files."""
        path = self.nvcc.with_name(name)
        return path if os.access(path, os.X_OK) else None

    def version(self, workspace: Workspace) -> str:
        match = re.search(r"\bV(\d+)[.\d]+", workspace.run([self.nvcc, "--version"]).output)
        if not match:
            raise ToolkitError(f"{self.nvcc} is not a working nvcc: `--version` gave no version. {INSTALL_TOOLKIT}")
        if int(match[1]) < OLDEST_SUPPORTED:
            raise ToolkitError(f"{self.nvcc} is CUDA {match[0][1:]}; 12.0 or later is needed. {INSTALL_TOOLKIT}")
        return match[0][1:]

    def architectures(self, workspace: Workspace) -> list[str]:
        names = workspace.run([self.nvcc, "--list-gpu-code"]).output.split()
        return sorted(names, key=lambda name: (len(name), name))


def missing_tool_note(name: str) -> Note:
    return Note(
        f"This toolkit has no {name}, so reports lack {OPTIONAL_TOOLS[name]}.",
        f"Install it beside nvcc (NVIDIA's package cuda-{name}), or use cuinspect's cuda extra.",
    )


def find_toolkit(chosen: Path | None = None) -> Toolkit:
    """Tries `--toolkit`, then the wheels of the cuda extra, then `CUDA_HOME`, then `PATH`."""
    if advice := _OTHER_PLATFORMS.get(sys.platform):
        raise ToolkitError(f"{advice} {_WITHOUT_TOOLKIT}")
    if chosen:
        return _toolkit_at(chosen, "--toolkit")
    for entry in sys.path:
        if (nvcc := Path(entry, "nvidia/cu13/bin/nvcc")).is_file():
            return Toolkit(nvcc.resolve(), "the cuda extra")
    if home := os.environ.get("CUDA_HOME"):
        return _toolkit_at(Path(home), "CUDA_HOME")
    if found := shutil.which("nvcc"):
        return Toolkit(Path(found).resolve(), "PATH")
    raise ToolkitError(f"No CUDA toolkit found. {INSTALL_TOOLKIT}")


def _toolkit_at(place: Path, found_by: str) -> Toolkit:
    for nvcc in (place / "bin" / "nvcc", place / "nvcc", place):
        if nvcc.name.startswith("nvcc") and nvcc.is_file():
            return Toolkit(nvcc.resolve(), found_by)
    raise ToolkitError(f"{found_by} is {place}, which has no bin/nvcc. {INSTALL_TOOLKIT}")
