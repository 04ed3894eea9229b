"""A PTX file by itself."""

from inspector.analysis.images import ptx_kernels
from inspector.analysis.targets import KernelNamer
from inspector.formats.ptx import parse_ptx
from inspector.model.program import Image, Inspection, Target


def analyse_ptx(name: str, text: str) -> Inspection:
    module = parse_ptx(text, name)
    kernels = KernelNamer(()).name(ptx_kernels(module))
    size = len(text.encode())
    return Inspection(
        name=name,
        targets=(Target(module.arch, module, None, kernels, False, text),),
        images=(Image("ptx", module.arch, module.version, size, size, None, kernels),),
    )
