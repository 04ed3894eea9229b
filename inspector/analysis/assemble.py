"""Runs the analyses in order, to turn a Capture into an Inspection."""

import time
from functools import cache, partial

from msgspec.structs import replace

from inspector.analysis.binary.images import fatbin_images
from inspector.analysis.conclusions import run_source_analyses
from inspector.analysis.device.targets import KernelNamer, build_targets
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.types.risks import find_layout_risks
from inspector.analysis.launch.callees import CalleeFinder
from inspector.analysis.launch.checks import iter_disagreements
from inspector.analysis.launch.null_launches import iter_null_launches
from inspector.analysis.launch.sites import LaunchFinder
from inspector.analysis.source.evidence import DeviceEvidence, HostEvidence
from inspector.analysis.source.functions import settle_functions
from inspector.analysis.source.messages import collect_diagnostics
from inspector.analysis.source.split import split_files
from inspector.analysis.source.variables import settle_variables
from inspector.errors import FormatError
from inspector.formats.binary.fatbin import HEADER
from inspector.formats.nvcc.flags import iter_named
from inspector.formats.nvcc.stub import parse_stub_file
from inspector.formats.ptx.kernels import ptx_kernels
from inspector.formats.ptx.module import parse_ptx
from inspector.model.architecture import Arch
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.capture import DEFAULT_TIMEOUT, Capture, Note
from inspector.model.code import PtxModule
from inspector.model.program import Fatbin, Image, Inspection, Target
from inspector.source.loops import find_source_loops
from inspector.source.outline import Outline

_TILE_CODE = Note(
    "Tile code is in a separate fatbin, which is not shown. The kernels, images and GPUs here cover only the rest.",
    "For a tile kernel's machine code, compile with `nvcc -c` and inspect the object.",
)
_NO_GIMPLE = Note(
    "The host code was not analysed, because gcc did not compile it. Computed launch sizes and the timeline are "
    "unknown, and pointers and copies were not checked.",
    "Use gcc as the host compiler. For a --keep folder, name the toolkit that built it with --toolkit.",
)


def read_outlines(capture: Capture) -> list[Outline]:
    """Parses each pass's preprocessed source, the host's first. With large headers, this takes most of the time."""
    passes = [(capture.host_preprocessed, None), *((p.preprocessed, p.arch) for p in capture.passes)]
    # Kept files have no flags, but their stub registers the tile code.
    reads_tiles = any(iter_named(capture.flags, "--enable-tile")) or "BinaryAlt(" in (capture.stub or "")
    read = cache(partial(Outline, arch=None, reads_tiles=reads_tiles))  # the passes often have the same text
    return [read(text).of_pass(arch) for text, arch in passes if text is not None]


def analyse(
    capture: Capture,
    assumptions: Assumptions = NO_ASSUMPTIONS,
    outlines: list[Outline] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Inspection:
    """A caller that has already parsed the capture's `outlines` can pass them in."""
    deadline = time.monotonic() + timeout
    modules = _parse_modules(capture)
    outlines = outlines or read_outlines(capture)
    host = HostEvidence(capture)
    devices = [
        DeviceEvidence(p.arch, p.front_end, modules[p.arch], capture.sources)
        for p in capture.passes
        if p.front_end is not None and p.arch in modules
    ]
    is_relaxed = any(iter_named(capture.flags, "--expt-relaxed-constexpr"))
    functions = settle_functions(outlines, host, devices, is_relaxed=is_relaxed)
    namer = KernelNamer(functions.values(), next((p.front_end for p in capture.passes if p.front_end), ""))
    kernels = {kernel.symbol: kernel for module in modules.values() for kernel in ptx_kernels(module)}
    host_side = None
    if capture.stub and capture.stub_name:
        host_side = parse_stub_file(capture.stub_name, capture.stub, capture.stub_expanded, host.imports)
    stubs = host_side.stubs if host_side else ()
    # A tile kernel has a stub, but no PTX.
    entries = list(dict.fromkeys(each.symbol for group in (namer.name(kernels.values()), stubs) for each in group))
    null_launches = tuple(iter_null_launches(host, entries, outlines[0].scopes)) if outlines else ()
    callees = CalleeFinder(entries, stubs, null_launches, host)
    finder = LaunchFinder(capture.sources, functions, callees, host)
    images = fatbin_images(capture.fatbin, modules) if capture.fatbin else ()
    order = {name: index for index, name in enumerate(capture.sources)}
    targets = build_targets(capture, modules, namer)
    inspection = Inspection(
        name=capture.name,
        compiler=capture.compiler,
        flags=capture.flags,
        failed=capture.failed,
        files=split_files(capture.sources, outlines, functions, host.rows),
        functions=tuple(sorted(functions.values(), key=lambda f: (order[f.at.file], f.at.line))),
        variables=settle_variables(outlines, devices, capture.stub or ""),
        launches=finder.find(outlines),
        targets=targets,
        images=tuple(_with_named_kernels(image, targets, namer) for image in images),
        fatbin=Fatbin(len(capture.fatbin), HEADER.size, capture.fatbin_listing) if capture.fatbin else None,
        host=host_side and replace(host_side, null_launches=null_launches),
        diagnostics=collect_diagnostics(capture, modules),
        steps=capture.steps,
        source_loops=find_source_loops(outlines),
        assumptions=assumptions,
        has_host_facts=capture.host_gimple is not None,
    )
    tile_code = {symbol for device in devices for symbol in device.tile_code}
    if outlines and outlines[0].arch is None and not capture.failed:
        facts = HostFacts(inspection, capture, outlines[0], host, callees.kernel_functions(), deadline)
        inspection = run_source_analyses(inspection, outlines, facts, tile_code)
    inspection = replace(inspection, layout_risks=find_layout_risks(capture, outlines, inspection.kernels))
    notes = [*capture.notes, *inspection.notes, *iter_disagreements(inspection)]
    if capture.host_code and capture.host_gimple is None and not (capture.failed or capture.is_device_only):
        notes.append(_NO_GIMPLE)
    if tile_code:
        notes.append(_TILE_CODE)
    return replace(inspection, notes=tuple(notes))


def _with_named_kernels(image: Image, targets: tuple[Target, ...], namer: KernelNamer) -> Image:
    """A cubin's kernels are taken from its target, which has their spill counts."""
    own = (target.kernels for target in targets if image.kind == "cubin" and target.arch == image.arch)
    return replace(image, kernels=next(own, None) or namer.name(image.kernels))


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
