"""The part of an Inspection that needs no host compile and no simulation: the source and its device code."""

from functools import cache, partial

from inspector.analysis.device.targets import KernelNamer, build_targets
from inspector.analysis.source.evidence import DeviceEvidence, HostEvidence
from inspector.analysis.source.fixed_locals import with_fixed_locals
from inspector.analysis.source.functions import settle_functions
from inspector.analysis.source.messages import collect_diagnostics
from inspector.analysis.source.split import split_files
from inspector.analysis.source.variables import settle_variables
from inspector.errors import FormatError
from inspector.formats.nvcc.flags import iter_named
from inspector.formats.ptx.module import parse_ptx
from inspector.model.architecture import Arch
from inspector.model.capture import Capture
from inspector.model.code import PtxModule
from inspector.model.program import Inspection
from inspector.source.loops import find_source_loops
from inspector.source.outline import Outline


def read_outlines(capture: Capture) -> list[Outline]:
    """Parses each pass's preprocessed source, the host's first. With large headers, this takes most of the time."""
    passes = [(capture.host_preprocessed, None), *((p.preprocessed, p.arch) for p in capture.passes)]
    # Kept files have no flags, but their stub registers the tile code.
    reads_tiles = any(iter_named(capture.flags, "--enable-tile")) or "BinaryAlt(" in (capture.stub or "")
    read = cache(partial(Outline, arch=None, reads_tiles=reads_tiles))  # the passes often have the same text
    return [read(text).of_pass(arch) for text, arch in passes if text is not None]


class DeviceSide:
    def __init__(self, capture: Capture, outlines: list[Outline]) -> None:
        self.modules = modules = _parse_modules(capture)
        self.host = host = HostEvidence(capture)
        devices = [
            DeviceEvidence(p.arch, p.front_end, modules[p.arch], capture.sources)
            for p in capture.passes
            if p.front_end is not None and p.arch in modules
        ]
        is_relaxed = any(iter_named(capture.flags, "--expt-relaxed-constexpr"))
        self.functions = functions = settle_functions(outlines, host, devices, is_relaxed=is_relaxed)
        self.namer = KernelNamer(functions.values(), next((p.front_end for p in capture.passes if p.front_end), ""))
        self.tile_code = {symbol for device in devices for symbol in device.tile_code}
        order = {name: index for index, name in enumerate(capture.sources)}
        in_order = tuple(sorted(functions.values(), key=lambda f: (order[f.at.file], f.at.line)))
        self.inspection = Inspection(
            name=capture.name,
            compiler=capture.compiler,
            flags=capture.flags,
            failed=capture.failed,
            files=split_files(capture.sources, outlines, functions, host.rows),
            functions=in_order if capture.failed else with_fixed_locals(in_order, outlines),
            variables=settle_variables(outlines, devices, capture.stub or ""),
            targets=build_targets(capture, modules, self.namer),
            diagnostics=collect_diagnostics(capture, modules),
            steps=capture.steps,
            source_loops=find_source_loops(outlines),
        )


def _parse_modules(capture: Capture) -> dict[Arch, PtxModule]:
    modules = {}
    for device_pass in capture.passes:
        try:
            if device_pass.ptx_with_lines:
                modules[device_pass.arch] = parse_ptx(device_pass.ptx_with_lines, f"the {device_pass.arch} PTX")
        except FormatError:
            if not capture.failed:  # else it is broken inline assembly, and ptxas has said so
                raise
    return modules
