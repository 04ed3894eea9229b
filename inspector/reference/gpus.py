"""Architectures as people type them."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.model.assumptions import Assumptions
from inspector.reference import load_table

_SPELLING = re.compile(r"(?:sm|compute)?(\d{2,3})([af]?)")
_VARIANT = (
    r"[\s-]*(?:ti|super|laptop|mobile|gpu|generation|blackwell|workstation|server|edition|max-q|with|design"
    r"|pcie|nvl|sxm\d?|hbm\de?|dgxs|\(nvgpu\)|\+ptx)|[\s-]+(?:\d+\s?gb?|3e|ac|pc|ls|v2|mig\s.*)"
)
# Brand words that can be dropped. Some cannot: a Quadro 4000 is not a Quadro RTX 4000, and 750 is not a GTX 750.
_BRAND = r"nvidia|geforce|tesla|jetson|sff|quadro(?=\s*[gpt])|(?<!quadro\s)[rg]tx(?=[\s_-]*a?\d{4})"
_NOISE = re.compile(rf"^-*(?:gpu-architecture|r?arch|rch)=|{_BRAND}|(?:{_VARIANT})+\s*$|[\s_.-]")
_SEPARATOR = re.compile(r"[,;]|(?<=[\daX]) +(?=\d+\.\d)")


def parse_arch(text: str) -> Arch:
    """Read `sm_80`, `80`, `8.0`, `compute_80`, `sm_90a`, `-arch=sm_80` or `A100`."""
    key = _NOISE.sub("", text.lower())
    if match := _SPELLING.fullmatch(key):
        return Arch(int(match[1]), match[2])
    for number, names in load_table("gpus")["products"].items():
        if key in (_NOISE.sub("", name.lower()) for name in names):
            return Arch(int(number))
    raise InputError(
        f"{text!r} is not an architecture, or a GPU that cuinspect knows. Write it as sm_80, 8.0 or A100. "
        "`nvidia-smi --query-gpu=compute_cap --format=csv` prints your GPU's."
    )


def products(arch: Arch) -> list[str]:
    return list(load_table("gpus")["products"].get(str(arch.number), ()))


def with_gpus(assumptions: Assumptions, archs: Iterable[str]) -> Assumptions:
    """Notes which of the architectures were given as products."""
    parts = (part.strip() for text in archs for part in text.split(","))
    return replace(
        assumptions, gpus=tuple(part for part in parts if not _SPELLING.fullmatch(_NOISE.sub("", part.lower())))
    )


def parse_archs(texts: Iterable[str]) -> tuple[Arch, ...]:
    """Each architecture once, in the order given. An item may be a list, as in TORCH_CUDA_ARCH_LIST."""
    return tuple(dict.fromkeys(parse_arch(part) for text in texts for part in _SEPARATOR.split(text)))
