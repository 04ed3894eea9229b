"""The default view: what is wrong first, then launches, resources and functions."""

import shlex

from inspector.model.program import Inspection
from inspector.model.source import Space
from inspector.render.blocks import Block, Group, Text
from inspector.render.views.binary.built import assembly_remark, built_headline, built_summary, file_line
from inspector.render.views.binary.runs_on import runs_on_sentence
from inspector.render.views.checks import checks_view
from inspector.render.views.device.resources import resources_view
from inspector.render.views.findings import findings_view
from inspector.render.views.launch.chain import launch_table
from inspector.render.views.source.diagnostics import diagnostic_blocks
from inspector.render.views.source.split import notable_functions_view
from inspector.render.words import count, quoted, sentences


def headline(inspection: Inspection) -> str:
    """Names the kernels, the device functions and the host functions."""
    if inspection.binary:
        return built_headline(inspection, inspection.binary)
    if inspection.failed:
        stage = "link" if any(step.status and step.stage == "link" for step in inspection.steps) else "compile"
        return f"This file does not {stage}: {count(len(inspection.errors), 'error')}."

    def names(space: Space) -> list[str]:
        found = (f for f in inspection.functions if f.space == space and f.name)
        return list(dict.fromkeys(f.title for f in sorted(found, key=lambda f: f.name != "main")))

    # LTO-IR and tile code are opaque, so their kernels are taken from the source.
    opaque = (f.title for f in inspection.functions if f.space == "kernel" and not f.device)
    kernels = list(dict.fromkeys((*(kernel.name for kernel in inspection.kernels), *opaque)))
    groups = {
        "Kernel": kernels,
        "Device function": names("device"),
        "Host and device function": names("host_device"),
        "Host function": names("host"),
    }
    parts = (f"{noun}{'s' if found[1:] else ''}: {quoted(found, 3)}." for noun, found in groups.items() if found)
    return sentences("" if kernels else "This file has no kernels.", *parts)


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
    urgent = [each for each in inspection.diagnostics if each.severity == "error" or each.is_performance_warning]
    blocks = [
        Text(f"{inspection.name}: {build_line(inspection)}", "muted"),
        Text(headline(inspection), "error" if inspection.failed else "plain"),
        *diagnostic_blocks(urgent),
        *findings_view(inspection),
        *checks_view(inspection),
    ]
    if others := [each for each in inspection.diagnostics if each not in urgent]:
        blocks.append(Group("Compiler messages", tuple(diagnostic_blocks(others))))
    if inspection.launches:
        blocks += launch_table(inspection)
    if inspection.kernels:
        blocks += [*resources_view(inspection), *runs_on_sentence(inspection)]
    return [*blocks, *notable_functions_view(inspection)]
