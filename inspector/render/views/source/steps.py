"""The commands that ran, and the files between them."""

from collections import defaultdict

from inspector.model.capture import Step
from inspector.model.program import Inspection
from inspector.render.blocks import Block, Diagram, Lane, Text, Tone


def steps_view(inspection: Inspection) -> list[Block]:
    return [
        Text("nvcc is a driver. `nvcc --dryrun --keep -c` named these commands, and cuinspect ran them."),
        Diagram(_lanes(inspection.steps)),
        Text(
            "Every size comes from the build with your own flags. For line links the device code is also built "
            "with `-lineinfo`, and for spills with `ptxas -v`; gcc is given `-fcallgraph-info`. None of these "
            "changes an instruction. An optimised host compile is repeated without inlining, to follow its calls. "
            "The module id, which nvcc makes from a hash of the path, is set to zeros.",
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
        return "The plan", "muted"
    return ("Host", "host") if step.stage in ("preprocess", "split") else ("Both sides join", "plain")
