"""Writes the C source of the shim: `shim.c`, and a forwarding function for each CUDA symbol that a program imports."""

import re
from collections.abc import Iterable
from importlib.resources import files

from inspector.runtime import host
from inspector.runtime.calls.registry import find_export

HOST_MEMORY_BYTES = 16 << 30

# The runtime, the driver API, and NVIDIA's libraries.
_NEEDS_GPU = re.compile(
    r"_{0,2}cuda[A-Z]\w+|cu[A-Z]\w+|(?:cu(?:blas|fft|rand|sparse|solver|dnn|tensor|pti|File)|nv(?:rtc|ml|jpeg|JitLink)|nccl)"
    r"[A-Z]\w+|npp[is]?[A-Z]\w+"
)
_FROM_LIBCUDART = {"cudaGetErrorName", "cudaGetErrorString", "cudaCreateChannelDesc", "cudaRuntimeGetVersion"}
_CONSTANTS = {
    "NAME_BYTES": host.NAME_BYTES,
    "ARGUMENT_BYTES": host.ARGUMENT_BYTES,
    "FRAMES": host.FRAMES,
    "SHARED_START": host.SHARED_START,
    "SHARED_BYTES": host.SHARED_BYTES,
    "STAGING_BYTES": host.STAGING_BYTES,
    "HOST_MEMORY_BYTES": HOST_MEMORY_BYTES,
    "FAULT": f'"{host.FAULT}"',
    "STEPPED": f'"{host.STEPPED}"',
    **{each.name: each.value for each in (*host.Command, *host.FaultAnswer)},
}


def shim_source(undefined_symbols: Iterable[str]) -> str:
    defines = [f"#define {name} {value}" for name, value in _CONSTANTS.items()]
    forwarded = sorted(name for name in undefined_symbols if _NEEDS_GPU.fullmatch(name) and name not in _FROM_LIBCUDART)
    fixed_part = files(__package__).joinpath("shim.c").read_text(encoding="utf-8")
    return "\n".join([*defines, fixed_part, *map(_forwarder, forwarded)])


def _forwarder(name: str) -> str:
    """An unsupported call is forwarded too, without its arguments, so that it stops the run only if it is reached."""
    export = find_export(name)
    parameters = [f"{kind.c_type} a{n}" for n, kind in enumerate(export.parameters)] if export else []
    fields = "".join(f"{parameter}; " for parameter in parameters)
    values = ", ".join(f"a{n}" for n in range(len(parameters)))
    return (
        f"word {name}({', '.join(parameters)}) {{\n"
        f"    struct __attribute__((packed)) {{ {fields}}} arguments = {{{values}}};\n"
        f'    return forward("{name}", &arguments, sizeof arguments);\n'
        "}"
    )
