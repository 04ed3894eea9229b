"""Runs the analyses in order, to turn a Capture into an Inspection."""

import time

from msgspec.structs import replace

from inspector.analysis.binary.images import fatbin_images
from inspector.analysis.conclusions import run_source_analyses
from inspector.analysis.device.targets import KernelNamer
from inspector.analysis.device_side import DeviceSide, read_outlines
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.types.risks import find_layout_risks
from inspector.analysis.launch.callees import CalleeFinder
from inspector.analysis.launch.checks import iter_disagreements
from inspector.analysis.launch.null_launches import iter_null_launches
from inspector.analysis.launch.sites import LaunchFinder
from inspector.formats.binary.fatbin import HEADER
from inspector.formats.nvcc.stub import parse_stub_file
from inspector.formats.ptx.kernels import ptx_kernels
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.capture import DEFAULT_TIMEOUT, Capture, Note
from inspector.model.program import Fatbin, Image, Inspection, Target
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


def analyse(
    capture: Capture,
    assumptions: Assumptions = NO_ASSUMPTIONS,
    outlines: list[Outline] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Inspection:
    """A caller that has already parsed the capture's `outlines` can pass them in."""
    deadline = time.monotonic() + timeout
    outlines = outlines or read_outlines(capture)
    side = DeviceSide(capture, outlines)
    modules, host, namer = side.modules, side.host, side.namer
    kernels = {kernel.symbol: kernel for module in modules.values() for kernel in ptx_kernels(module)}
    host_side = None
    if capture.stub and capture.stub_name:
        host_side = parse_stub_file(capture.stub_name, capture.stub, capture.stub_expanded, host.imports)
    stubs = host_side.stubs if host_side else ()
    # A tile kernel has a stub, but no PTX.
    entries = list(dict.fromkeys(each.symbol for group in (namer.name(kernels.values()), stubs) for each in group))
    null_launches = tuple(iter_null_launches(host, entries, outlines[0].scopes)) if outlines else ()
    callees = CalleeFinder(entries, stubs, null_launches, host)
    finder = LaunchFinder(capture.sources, side.functions, callees, host)
    images = fatbin_images(capture.fatbin, modules) if capture.fatbin else ()
    inspection = replace(
        side.inspection,
        launches=finder.find(outlines),
        images=tuple(_with_named_kernels(image, side.inspection.targets, namer) for image in images),
        fatbin=Fatbin(len(capture.fatbin), HEADER.size, capture.fatbin_listing) if capture.fatbin else None,
        host=host_side and replace(host_side, null_launches=null_launches),
        assumptions=assumptions,
        has_host_facts=capture.host_gimple is not None,
    )
    if outlines and outlines[0].arch is None and not capture.failed:
        facts = HostFacts(inspection, capture, outlines[0], host, callees.kernel_functions(), deadline)
        inspection = run_source_analyses(inspection, outlines, facts, side.tile_code)
    inspection = replace(inspection, layout_risks=find_layout_risks(capture, outlines, inspection.kernels))
    notes = [*capture.notes, *inspection.notes, *iter_disagreements(inspection)]
    if capture.host_code and capture.host_gimple is None and not capture.failed:
        notes.append(_NO_GIMPLE)
    if side.tile_code:
        notes.append(_TILE_CODE)
    return replace(inspection, notes=tuple(notes))


def _with_named_kernels(image: Image, targets: tuple[Target, ...], namer: KernelNamer) -> Image:
    """A cubin's kernels are taken from its target, which has their spill counts."""
    own = (target.kernels for target in targets if image.kind == "cubin" and target.arch == image.arch)
    return replace(image, kernels=next(own, None) or namer.name(image.kernels))
