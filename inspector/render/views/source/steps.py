"""The commands that ran, and the files between them."""

from collections import defaultdict

from inspector.model.capture import Step
from inspector.model.program import Inspection
from inspector.render.blocks import Block, Diagram, Lane, Text, Tone


def steps_view(inspection: Inspection) -> list[Block]:
    return [
        Text("nvcc is a compiler driver. `nvcc --dryrun --keep -c` listed these commands, and cuinspect ran them."),
        Diagram(_lanes(inspection.steps)),
        Text(
            "All sizes come from the build with your own flags. cuinspect adds `-lineinfo` to link code to source "
            "lines, `ptxas -v` to count spills, and gcc's `-fdump-tree-ssa` to trace launches. None of these "
            "changes an instruction. If the host code is optimised, it is compiled again without inlining to trace "
            "its calls. The module id, which nvcc derives from the file's path, is set to zeros.",
            "muted",
        ),
    ]


def _lanes(steps: tuple[Step, ...]) -> tuple[Lane, ...]:
    lanes: defaultdict[tuple[str, Tone], list[Step]] = defaultdict(list)
    for step in steps:
        lanes[_lane_of(step)].append(step)
    return tuple(Lane(title, tone, tuple(members)) for (title, tone), members in lanes.items())


def _lane_of(step: Step) -> tuple[str, Tone]:
    if step.purpose:
        return "Added by cuinspect", "muted"
    if step.arch:
        return f"Device, {step.arch}", "device"
    if step.program == "nvcc":
        return "Dry run", "muted"
    return ("Host", "host") if step.stage in ("preprocess", "split") else ("Host and device combined", "plain")
