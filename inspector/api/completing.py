"""Adds what can be derived from a built file: SASS for its PTX, the PTX embedded in its cubin, and its sources."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.binary.assembled import with_assemblies, with_figures
from inspector.analysis.binary.kept_ptx import with_source_lines
from inspector.analysis.binary.line_tables import named_sources, why_not_compiled, with_sources
from inspector.analysis.selection import is_named
from inspector.errors import FormatError, InputError, TimeLimitError, ToolkitError
from inspector.formats.binary.cubin import Cubin
from inspector.formats.ptx.module import parse_ptx
from inspector.formats.ptx.outline import keep_entries
from inspector.formats.sass import parse_sass
from inspector.model.architecture import Arch
from inspector.model.capture import CubinPart, Depth, Note, ReadOptions
from inspector.model.program import Inspection, Target
from inspector.toolchain.built.assembler import assemble, ptxas_version
from inspector.toolchain.built.disassembler import disassemble
from inspector.toolchain.built.source_finder import SourceFinder

_MODULE_START = re.compile(r"^(?=[ \t]*\.version\s)", re.M)


def with_machine_code(inspection: Inspection, options: ReadOptions, toolkit: Path | None, timeout: float) -> Inspection:
    """Assembles the PTX for each of `options.archs`, or for its own target. A ptxas failure becomes a note."""
    notes: list[Note] = []

    def assembled(target: Target, arch: Arch) -> Target | None:
        try:
            done, remarks = assembled_target(inspection.name, target, arch, options, toolkit, timeout)
        except (InputError, ToolkitError, TimeLimitError) as error:
            done, remarks = None, [Note("Register counts, spills and SASS are not available.", str(error))]
        notes.extend(remarks)
        return done

    targets: list[Target] = []
    made: list[Target] = []
    for target in inspection.targets:
        wanted = [target.arch if target.arch.is_among((arch,)) else arch for arch in options.archs or (target.arch,)]
        is_bare = target.ptx_text and target.kernels and not target.has_cubin
        own = [done for arch in sorted(set(wanted)) if (done := assembled(target, arch))] if is_bare else []
        made += own
        targets += own or [target]
    inspection = replace(inspection, notes=(*inspection.notes, *dict.fromkeys(notes)))
    if not (made and inspection.binary):
        return inspection
    return replace(
        inspection,
        targets=tuple(targets),
        images=tuple(with_figures(image, made) for image in inspection.images),
        binary=replace(inspection.binary, assembler=ptxas_version(toolkit, timeout)),
    )


def assembled_target(
    name: str, target: Target, arch: Arch, options: ReadOptions, toolkit: Path | None, timeout: float
) -> tuple[Target | None, list[Note]]:
    """Runs ptxas on the target's PTX. Returns the new target and the disassembler's notes."""

    def is_wanted(symbol: str) -> bool:
        return not options.kernels or any(is_named(symbol, pattern) for pattern in options.kernels)

    texts = [keep_entries(text, is_wanted) for text in _modules(target.ptx_text or "")]
    runs = [assemble(text, name, arch, toolkit, timeout) for text in texts]
    notes = []
    if options.depth >= Depth.SASS:
        listings = disassemble([CubinPart(arch, run.cubin) for run in runs], toolkit, timeout)
        notes = [listing for listing in listings if isinstance(listing, Note)]
        runs = [replace(r, sass=s if isinstance(s, str) else None) for r, s in zip(runs, listings, strict=True)]
    return with_assemblies(target, runs) if runs else None, notes


def _modules(text: str) -> list[str]:
    """Splits joined PTX into modules. The first keeps the leading comments, so that line numbers match the file."""
    before, *modules = _MODULE_START.split(text)
    return [before + "".join(modules[:1]), *modules[1:]]


def with_kept_ptx(inspection: Inspection, data: bytes, toolkit: Path | None, timeout: float) -> Inspection:
    """Adds the PTX that a cubin with line tables embeds for debuggers. `data` is the cubin."""
    (target,) = inspection.targets
    try:
        text = Cubin(data).kept_ptx
        module = text and parse_ptx(text)
    except FormatError:  # the cubin is still valid without this debugging aid
        return inspection
    if not (text and module):
        return inspection
    parts = [
        CubinPart(target.arch, data, with_ptx_lines=True),
        *([] if target.sass else [CubinPart(target.arch, data)]),
    ]
    listed = [parse_sass(each) if isinstance(each, str) else () for each in disassemble(parts, toolkit, timeout)]
    module = with_source_lines(module, text, target.sass or listed[-1], listed[0])
    return replace(inspection, targets=(replace(target, ptx=module),))


def with_named_sources(inspection: Inspection, path: Path, folders: Sequence[Path]) -> Inspection:
    finder = SourceFinder(path, folders, why_not_compiled)
    named = named_sources(inspection)
    found = finder.find(named)
    notes = finder.notes
    if folders and not named:
        notes = [Note("This code has no line tables, so no source is shown.", "nvcc adds them with -lineinfo.")]
    inspection = replace(inspection, notes=(*inspection.notes, *dict.fromkeys(notes)))
    return with_sources(inspection, found) if found else inspection
