"""Builds Kernel records from the entries of a PTX module."""

import math
import re

from inspector.formats.kernel_names import kernel_names
from inspector.formats.ptx.module import parameter_offsets
from inspector.model.code import PtxFunction, PtxModule
from inspector.model.program import Kernel, Param


def ptx_kernels(module: PtxModule) -> tuple[Kernel, ...]:
    return tuple(map(_ptx_kernel, module.entries))


def _ptx_kernel(entry: PtxFunction) -> Kernel:
    def numbers(directive: str) -> tuple[int, ...] | None:
        text = next((text for text in entry.directives if text.split()[0] == directive), None)
        return tuple(map(int, re.findall(r"\d{1,9}", text))) if text else None

    bound = numbers(".maxntid")
    offsets = parameter_offsets(entry.parameters)
    return Kernel(
        *kernel_names(entry.symbol),
        params=tuple(Param(offset, p.size or 0) for offset, p in zip(offsets, entry.parameters, strict=True)),
        launch_bound=math.prod(bound) if bound else None,
        required_block=numbers(".reqntid"),
        cluster=numbers(".reqnctapercluster"),
    )
