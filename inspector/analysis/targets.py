"""Each architecture's PTX, SASS and kernels, in the user's names."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.analysis.images import ptx_kernels
from inspector.formats.cubin import Cubin
from inspector.formats.diagnostics import parse_spills
from inspector.formats.names import parse_name
from inspector.formats.sass import parse_sass
from inspector.model.architecture import Arch
from inspector.model.capture import Capture
from inspector.model.code import PtxModule
from inspector.model.program import Kernel, Target
from inspector.model.source import Function


class KernelNamer:
    """Gives kernels their place in the source, and their parameters the names that they have there."""

    def __init__(self, functions: Iterable[Function]) -> None:
        self.functions = {
            symbol: function for function in functions for fate in function.device for symbol in fate.symbols
        }

    def name(self, kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
        """In source order, which the toolkit's files do not keep."""
        named = map(self._named, kernels)
        return tuple(sorted(named, key=lambda k: (k.at is None, k.at or (), k.title, k.symbol)))

    def _named(self, kernel: Kernel) -> Kernel:
        function = self.functions.get(kernel.symbol)
        count = len(kernel.params)
        names: list[str | None] = []
        written: list[str] = []
        for parameter in function.parameters if function else ():
            extent = count - len(function.parameters) + 1 if function and parameter.is_pack else None
            names += [parameter.name] if extent is None else [f"{parameter.name or ''}[{i}]" for i in range(extent)]
            written.append(parameter.type)
        # The symbol has a template's real types; the source has the user's spelling.
        types = written if function and not function.is_template else parse_name(kernel.symbol).parameters or ()
        params = tuple(
            replace(
                param,
                name=names[index] if len(names) == count else None,
                type=types[index] if len(types) == count else None,
            )
            for index, param in enumerate(kernel.params)
        )
        return replace(kernel, params=params, at=function.at if function else None)


def build_targets(capture: Capture, modules: dict[Arch, PtxModule], namer: KernelNamer) -> tuple[Target, ...]:
    texts = {device_pass.arch: device_pass.ptx for device_pass in capture.passes}
    targets: dict[Arch, Target] = {}
    for assembly in capture.assemblies:
        spills = parse_spills(assembly.statistics)
        kernels = [
            replace(kernel, spill_stores=spill[0], spill_loads=spill[1])
            if (spill := spills.get(kernel.symbol))
            else kernel
            for kernel in Cubin(assembly.cubin, f"the {assembly.arch} cubin").kernels
        ]
        sass = None if assembly.sass is None else parse_sass(assembly.sass)
        ptx, text = modules.get(assembly.source), texts.get(assembly.source)
        targets[assembly.arch] = Target(assembly.arch, ptx, sass, namer.name(kernels), True, text)
    for arch in modules.keys() - {assembly.source for assembly in capture.assemblies} - targets.keys():
        targets[arch] = Target(arch, modules[arch], None, namer.name(ptx_kernels(modules[arch])), False, texts[arch])
    return tuple(targets[arch] for arch in sorted(targets))
