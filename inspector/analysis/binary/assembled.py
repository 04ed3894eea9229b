"""Adds ptxas's results to a target that had only PTX."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.analysis.device.spills import iter_kernels_with_spills
from inspector.analysis.device.targets import KernelNamer
from inspector.formats.binary.cubin import Cubin
from inspector.formats.sass import parse_sass
from inspector.model.capture import Assembly
from inspector.model.program import Image, Target


def with_assemblies(target: Target, assemblies: Sequence[Assembly]) -> Target:
    """`assemblies` has one entry for each PTX module. Kernels that were not assembled are unchanged."""
    cubins = [Cubin(assembly.cubin) for assembly in assemblies]
    compiled = {
        kernel.symbol: kernel
        for cubin, assembly in zip(cubins, assemblies, strict=True)
        for kernel in KernelNamer(()).name(iter_kernels_with_spills(cubin, assembly.statistics, target.ptx))
    }
    listings = [c.complete(parse_sass(a.sass)) for c, a in zip(cubins, assemblies, strict=True) if a.sass is not None]
    return replace(
        target,
        arch=assemblies[0].arch,
        sass=tuple(dict.fromkeys(function for listing in listings for function in listing)) if listings else None,
        kernels=tuple(compiled.get(kernel.symbol, kernel) for kernel in target.kernels),
        has_cubin=True,
        is_relocatable=any(cubin.elf.is_relocatable for cubin in cubins),
    )


def with_figures(image: Image, targets: Sequence[Target]) -> Image:
    """Gives a PTX image's kernels the resource usage that ptxas reported for the same architecture."""
    figures = {kernel.symbol: kernel for target in targets if target.arch == image.arch for kernel in target.kernels}
    return replace(image, kernels=tuple(figures.get(k.symbol, k) for k in image.kernels))
