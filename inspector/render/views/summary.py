"""The first thing to read."""

import shlex

from inspector.model.program import Inspection
from inspector.model.source import Space
from inspector.render.blocks import Block, Text
from inspector.render.views.binary.built import assembly_remark, built_headline, built_summary, file_line
from inspector.render.views.binary.runs_on import runs_on_sentence
from inspector.render.views.device.resources import resources_view
from inspector.render.views.findings import findings_view
from inspector.render.views.launch.chain import launch_table
from inspector.render.views.source.diagnostics import diagnostics_view
from inspector.render.views.source.split import functions_view
from inspector.render.words import count, quoted


def headline(inspection: Inspection) -> str:
    """One sentence on what runs where."""
    if inspection.binary:
        return built_headline(inspection, inspection.binary)
    if inspection.failed:
        return f"This file does not compile: {count(len(inspection.errors), 'error')}."

    def names(space: Space) -> list[str]:
        found = (f for f in inspection.functions if f.space == space and f.name)
        return list(dict.fromkeys(f.title for f in sorted(found, key=lambda f: f.name != "main")))

    # LTO-IR and tile code are opaque, so there the source has to say.
    opaque = (f.title for f in inspection.functions if f.space == "kernel" and not f.device)
    kernels = list(dict.fromkeys((*(kernel.name for kernel in inspection.kernels), *opaque)))
    clauses = [
        f"{quoted(found, 3)} {one if len(found) == 1 else many} {where}"
        for found, one, many, where in (
            (names("host"), "is", "are", "host code, for the CPU"),
            (kernels, "is a kernel", "are kernels", "for the GPU"),
            (names("device"), "is", "are", "device code"),
            (names("host_device"), "is", "are", "written for both"),
        )
        if found
    ]
    sentence = "; ".join(clauses) + ". " if clauses else ""
    return (sentence if kernels else f"{sentence}This file has no kernels.").strip()


def build_line(inspection: Inspection) -> str:
    if inspection.binary:
        return file_line(inspection.binary)
    return " ".join(["nvcc", inspection.compiler or "(version unknown)", shlex.join(inspection.flags)]).strip()


def notes_view(inspection: Inspection) -> list[Block]:
    blocks: list[Block] = [Text(str(note), "warning") for note in inspection.notes]
    blocks += assembly_remark(inspection.binary) if inspection.binary else ()
    if inspection.selection:
        blocks.append(Text(f"Code is shown only for the kernels that match {quoted(inspection.selection)}.", "muted"))
    return blocks


def summary_view(inspection: Inspection) -> list[Block]:
    if inspection.binary:
        return built_summary(inspection, inspection.binary)
    return [
        Text(f"{inspection.name}: {build_line(inspection)}", "muted"),
        Text(headline(inspection), "error" if inspection.failed else "plain"),
        *findings_view(inspection),
        *(diagnostics_view(inspection) if inspection.diagnostics else ()),
        *(functions_view(inspection) if inspection.functions else ()),
        *([launch_table(inspection)] if inspection.launches else ()),
        *(resources_view(inspection) if inspection.kernels else ()),
        *(runs_on_sentence(inspection) if inspection.kernels else ()),
    ]
