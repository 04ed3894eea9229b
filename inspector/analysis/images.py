"""The fatbin's entries, and the kernels in each."""

import math
import re

from inspector.formats.binary import Reader
from inspector.formats.cubin import parse_cubin
from inspector.formats.fatbin import Entry, iter_entries, read_payload
from inspector.formats.names import parse_name
from inspector.formats.ptx import parameter_offsets
from inspector.model.architecture import Arch
from inspector.model.code import PtxFunction, PtxModule
from inspector.model.program import Image, Kernel, Param


def fatbin_images(fatbin: bytes, modules: dict[Arch, PtxModule]) -> tuple[Image, ...]:
    reader = Reader(fatbin, "the fatbin")
    return tuple(_image(reader, entry, modules) for entry in iter_entries(reader))


def _image(reader: Reader, entry: Entry, modules: dict[Arch, PtxModule]) -> Image:
    head = (entry.kind, entry.arch, entry.version, entry.size, entry.stored_size, entry.compression)
    if entry.kind == "cubin":
        cubin = parse_cubin(read_payload(reader, entry), f"the {entry.arch} cubin")
        return Image(*head, cubin.kernels, cubin.sections, cubin.symbols)
    module = modules.get(entry.arch) if entry.kind == "ptx" else None
    return Image(*head, ptx_kernels(module) if module else ())


def ptx_kernels(module: PtxModule) -> tuple[Kernel, ...]:
    return tuple(map(_ptx_kernel, module.entries))


def _ptx_kernel(entry: PtxFunction) -> Kernel:
    def numbers(directive: str) -> tuple[int, ...] | None:
        text = next((text for text in entry.directives if text.split()[0] == directive), None)
        return tuple(map(int, re.findall(r"\d{1,9}", text))) if text else None

    name, bound = parse_name(entry.symbol), numbers(".maxntid")
    offsets = parameter_offsets(entry.parameters)
    return Kernel(
        symbol=entry.symbol,
        name=name.base,
        title=name.title,
        params=tuple(Param(offset, p.size or 0) for offset, p in zip(offsets, entry.parameters, strict=True)),
        launch_bound=math.prod(bound) if bound else None,
        required_block=numbers(".reqntid"),
        cluster=numbers(".reqnctapercluster"),
    )
