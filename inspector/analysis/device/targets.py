"""Each architecture's PTX, SASS and kernels, in the user's names."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from inspector.analysis.device.spills import iter_kernels_with_spills
from inspector.formats.binary.cubin import Cubin
from inspector.formats.names import parse_name
from inspector.formats.nvcc.struct_parameters import StructParameters
from inspector.formats.ptx.kernels import ptx_kernels
from inspector.formats.sass import parse_sass
from inspector.model.architecture import Arch
from inspector.model.capture import Capture
from inspector.model.code import PtxModule
from inspector.model.program import Kernel, Target
from inspector.model.source import Function

_SET_BY_LINKER = ("registers", "shared_bytes", "stack_bytes", "barriers")


class KernelNamer:
    """Gives each kernel its source location, and its parameters their names."""

    def __init__(self, functions: Iterable[Function], front_end: str = "") -> None:
        """`front_end` is the device front end's C, which gives the members of struct parameters."""
        self._structs = StructParameters(front_end)
        self.functions = {
            symbol: function for function in functions for fate in function.device for symbol in fate.symbols
        }

    def name(self, kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
        """Returns the kernels in source order, which the toolkit's files do not keep."""
        named = map(self._named, kernels)
        return tuple(sorted(named, key=lambda k: (k.at is None, k.at or (), k.title, k.symbol)))

    def _named(self, kernel: Kernel) -> Kernel:
        function = self.functions.get(kernel.symbol)
        params = (
            replace(param, members=self._structs.members(kernel.symbol, index, param.size))
            for index, param in enumerate(named_parameters(kernel, function).params)
        )
        return replace(kernel, params=tuple(params), at=function.at if function else None)


def named_parameters(kernel: Kernel, function: Function | None) -> Kernel:
    count = len(kernel.params)
    names = _parameter_names(function, count) if function else []
    # The symbol has a template's real types; the source has the user's spelling.
    if function and not function.is_template:
        types = tuple(parameter.type for parameter in function.parameters)
    else:
        types = parse_name(kernel.symbol).parameters or ()
    params = tuple(
        replace(
            param,
            name=names[index] if len(names) == count else None,
            type=types[index] if len(types) == count else None,
        )
        for index, param in enumerate(kernel.params)
    )
    return replace(kernel, params=params)


def _parameter_names(function: Function, count: int) -> list[str | None]:
    """A parameter pack expands so that there are `count` names in all."""
    pack_size = count - len(function.parameters) + 1
    names: list[str | None] = []
    for parameter in function.parameters:
        if parameter.is_pack:
            names += [f"{parameter.name or ''}[{index}]" for index in range(pack_size)]
        else:
            names.append(parameter.name)
    return names


def build_targets(capture: Capture, modules: dict[Arch, PtxModule], namer: KernelNamer) -> tuple[Target, ...]:
    texts = {device_pass.arch: device_pass.ptx for device_pass in capture.passes}
    targets: dict[Arch, Target] = {}
    for assembly in capture.assemblies:
        cubin, ptx = Cubin(assembly.cubin, f"the {assembly.arch} cubin"), modules.get(assembly.source)
        kernels = tuple(iter_kernels_with_spills(cubin, assembly.statistics, ptx))
        if assembly.linked:
            kernels = _as_linked(kernels, Cubin(assembly.linked, f"the linked {assembly.arch} cubin"))
        if assembly.sass is None:  # machine code can then be compared only by its bytes
            kernels = tuple(replace(k, code_digest=d) for k, d in zip(kernels, cubin.code_digests, strict=True))
        targets[assembly.arch] = Target(
            arch=assembly.arch,
            ptx=ptx,
            sass=None if assembly.sass is None else cubin.complete(parse_sass(assembly.sass)),
            kernels=namer.name(kernels),
            has_cubin=True,
            ptx_text=texts.get(assembly.source),
            is_relocatable=cubin.elf.is_relocatable,
        )
    for arch in modules.keys() - {assembly.source for assembly in capture.assemblies} - targets.keys():
        kernels = namer.name(ptx_kernels(modules[arch]))
        targets[arch] = Target(arch, modules[arch], sass=None, kernels=kernels, has_cubin=False, ptx_text=texts[arch])
    return tuple(targets[arch] for arch in sorted(targets))


def _as_linked(kernels: Iterable[Kernel], linked: Cubin) -> tuple[Kernel, ...]:
    """Two sources of one name may have `static` kernels of one symbol. Those keep their unlinked figures."""
    counts = Counter(kernel.symbol for kernel in linked.kernels)
    finals = {kernel.symbol: kernel for kernel in linked.kernels if counts[kernel.symbol] == 1}
    return tuple(
        replace(kernel, **{name: getattr(finals.get(kernel.symbol, kernel), name) for name in _SET_BY_LINKER})
        for kernel in kernels
    )
