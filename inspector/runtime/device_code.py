"""The device code of a program's compiled sources, ready to be loaded."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.analysis.binary.joined_modules import JoinedModules
from inspector.analysis.device.targets import KernelNamer, build_targets
from inspector.analysis.source.messages import collect_diagnostics
from inspector.errors import InputError
from inspector.formats.nvcc.device_front_end import parse_parameters
from inspector.formats.nvcc.diagnostics import iter_spills
from inspector.formats.ptx.module import parse_ptx
from inspector.model.architecture import Arch
from inspector.model.capture import Capture, Request
from inspector.model.code import PtxModule
from inspector.model.program import Kernel, Target
from inspector.model.record import Record
from inspector.model.source import SourceFile, SourceLine

_DEFAULT_ARCH = Arch(75)  # for a program without CUDA sources


class DeviceCode(Record):
    """What one source, or several that are linked with -rdc, give the device."""

    fatbins: tuple[bytes, ...]  # by which the host identifies it
    ptx: PtxModule
    kernels: tuple[Kernel, ...]
    frame_bytes: dict[str, int]  # of each function's stack frame, as ptxas reported them


class ProgramCode:
    """If a source is built for several GPUs, the newest is simulated."""

    def __init__(self, captures: Sequence[Capture], request: Request) -> None:
        texts = {name: text for capture in captures for name, text in capture.sources.items()}
        self.sources = [SourceFile(name, tuple(map(SourceLine, text.split("\n")))) for name, text in texts.items()]
        self.diagnostics = tuple(
            dict.fromkeys(each for capture in captures for each in collect_diagnostics(capture, {}))
        )
        self.modules: list[DeviceCode] = []
        compiled = [(capture, _newest_target(capture)) for capture in captures if capture.passes and not capture.failed]
        self.arch = max((target.arch for _, target in compiled), default=next(iter(request.archs), _DEFAULT_ARCH))
        linked = JoinedModules()
        fatbins: list[bytes] = []
        kernels: list[Kernel] = []
        linked_frames: dict[str, int] = {}
        for capture, target in compiled:
            assert target.ptx
            named = [_with_declared_parameters(kernel, capture) for kernel in target.kernels]
            statistics = "".join(each.statistics for each in capture.assemblies if each.arch == target.arch)
            frames = {each.symbol: each.frame for each in iter_spills(statistics)}
            if any("--device-c" in step.command for step in capture.steps):
                linked.add(target.ptx_text or "", capture.name)
                fatbins.append(capture.fatbin or b"")
                kernels += named
                linked_frames |= frames
            else:
                self.modules.append(DeviceCode((capture.fatbin or b"",), target.ptx, tuple(named), frames))
        if module := linked.module():
            self.modules.append(DeviceCode(tuple(fatbins), module, tuple(kernels), linked_frames))


def _newest_target(capture: Capture) -> Target:
    modules = {each.arch: parse_ptx(each.ptx, f"the {each.arch} PTX") for each in capture.passes if each.ptx}
    if not modules:
        raise InputError(f"These flags generate no PTX for {capture.name}, so it cannot be simulated. Leave out -dlto.")
    return build_targets(capture, modules, KernelNamer(()))[-1]


def _with_declared_parameters(kernel: Kernel, capture: Capture) -> Kernel:
    """Adds the parameters' names, and the types that an `extern "C"` symbol does not give."""
    declared = parse_parameters(capture.passes[-1].front_end or "", kernel.symbol)
    if len(declared) != len(kernel.params):
        return kernel
    pairs = zip(kernel.params, declared, strict=True)
    return replace(
        kernel, params=tuple(replace(param, name=name, type=param.type or kind) for param, (kind, name) in pairs)
    )
