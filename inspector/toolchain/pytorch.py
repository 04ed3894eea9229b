"""The flags with which PyTorch builds an extension, found without importing it.

Source: `torch.utils.cpp_extension`, whose macros have been the same since PyTorch 1.8.
"""

import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from inspector.formats.nvcc.flags import iter_named, make_flag, words_of
from inspector.formats.nvcc.preprocessed import iter_includes
from inspector.formats.nvcc.table import OPTIONS
from inspector.model.capture import Capture
from inspector.reference.hints import missing_header

_HEADER = re.compile(r"(?:torch|ATen|c10)/")
_BUNDLED_HEADER = re.compile(r"pybind11/|Python\.h")
_MACROS = (
    "__CUDA_NO_HALF_OPERATORS__",
    "__CUDA_NO_HALF_CONVERSIONS__",
    "__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "__CUDA_NO_HALF2_OPERATORS__",
    "TORCH_API_INCLUDE_EXTENSION_H",
    "TORCH_EXTENSION_NAME=extension",
)
# The wheels of the CUDA libraries whose headers PyTorch's include: one folder for CUDA 13, and one each for CUDA 12.
_CUDA_WHEELS = ("cu13", "cublas", "cusparse", "cusolver", "curand", "cufft", "cudnn", "nccl", "nvtx")


def lacks_pytorch(capture: Capture) -> bool:
    """Whether the compile stopped at a header that PyTorch's flags would supply."""
    missing = next(filter(None, (missing_header(step.messages) for step in capture.steps if step.status)), "")
    if _BUNDLED_HEADER.match(missing):
        return any(_HEADER.match(name) for name, _ in iter_includes(capture.sources[capture.name]))
    return bool(_HEADER.match(missing))


def find_pytorch() -> Path | None:
    """Returns the package's folder."""
    return next((folder / "torch" for folder in _iter_site_folders() if (folder / "torch/include").is_dir()), None)


def extension_flags(package: Path, given: tuple[str, ...]) -> tuple[str, ...]:
    """The flags to put before those `given`. As system headers, PyTorch's are neither analysed nor shown."""
    headers = package / "include"
    folders = [
        headers,
        headers / "torch/csrc/api/include",
        Path(sysconfig.get_path("include")),
        *(package.parent / "nvidia" / name / "include" for name in _CUDA_WHEELS),
    ]
    macros = list(_MACROS)
    if not (headers / "c10/cuda/impl/cuda_cmake_macros.h").exists():  # a CPU build lacks this generated file
        macros.append("C10_CUDA_NO_CMAKE_CONFIGURE_FILE")
    # nvcc puts every -U after every -D, so the user can still undefine these.
    own = {macro.partition("=")[0] for flag in iter_named(given, "-D") for macro in flag.items}
    return (
        *words_of(make_flag(OPTIONS["-isystem"], str(folder)) for folder in folders if folder.is_dir()),
        *(f"-D{macro}" for macro in macros if macro.partition("=")[0] not in own),
        "--expt-relaxed-constexpr",
        *(() if any(iter_named(given, "-std")) else (_standard(package),)),
    )


def _iter_site_folders() -> Iterator[Path]:
    """cuinspect's own environment, then the active one, which differs if cuinspect was installed by pipx or uv."""
    yield from (Path(entry).absolute() for entry in sys.path)
    for prefix in filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
        yield from sorted(Path(prefix).glob("lib/python3*/site-packages"))


def _standard(package: Path) -> str:
    builder = package / "utils/cpp_extension.py"
    named = re.findall(rb"-std=c\+\+(\d\d)", builder.read_bytes()) if builder.is_file() else []
    return f"-std=c++{max(map(int, named), default=17)}"
