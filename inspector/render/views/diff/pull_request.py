"""A short summary of a Comparison, for a pull request."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.model.changes import Comparison, Transition
from inspector.render.blocks import Block, Group, Table, Text
from inspector.render.views.diff.changes import (
    file_row,
    has_section,
    is_notable,
    iter_summaries,
    lead_view,
    occupancy_notes,
    stats_view,
    with_short_titles,
)
from inspector.render.views.diff.consequences import nvvm_notes
from inspector.render.words import count, join

_MOST_STEPS = 10
_MOST_ROWS = 20  # of a table
_MOST_SUMMARIES = 6  # over all steps


def pull_request_view(comparison: Comparison, gate_messages: Sequence[str] = ()) -> list[Block]:
    """A pull request shows no stderr, so the notes and the reasons for failing are part of the summary."""
    comparison = with_short_titles(comparison)
    blocks: list[Block] = [Text(text) for text in nvvm_notes(comparison)]
    failed = [step for step in comparison.steps if step.error]
    steps = [step for step in comparison.steps if not step.error and has_section(step)]
    if failed:
        blocks.append(Table(("File", "Could not be compared"), tuple(file_row(s)[::2] for s in failed[:_MOST_ROWS])))
    shown = sorted(
        steps, key=lambda step: not (step.new_findings or any(k.is_broken or k.worse for k in step.kernels))
    )[:_MOST_STEPS]
    blocks += (_section(step, max(1, _MOST_SUMMARIES // len(shown))) for step in shown)
    if left_out := len(steps) - len(shown) + max(0, len(failed) - _MOST_ROWS):
        blocks.append(
            Text(f"{count(left_out, 'more comparison')} with changes omitted. Run `cuinspect diff` to see all.")
        )
    mentioned = {step.file for step in (*steps, *failed)}
    if unchanged := {step.file for step in comparison.steps} - mentioned:
        files = count(len(unchanged), "other file" if mentioned else "file")
        archs = join((str(step.new.arch) for step in comparison.steps if step.file in unchanged), _MOST_STEPS)
        blocks.append(Text(f"The code is identical in {files}, on {archs}."))
    notes = (f"Note: {note}" for note in (*occupancy_notes(comparison), *comparison.notes))
    return [*blocks, *(Text(message, "error") for message in gate_messages), *map(Text, notes)]


def _section(step: Transition, most_summaries: int) -> Group:
    kernels = sorted(filter(is_notable, step.kernels), key=lambda k: (not k.is_broken, not k.worse))
    blocks = [*lead_view(step), *stats_view(kernels[:_MOST_ROWS])]
    if len(kernels) > _MOST_ROWS:
        blocks.append(Text(f"The table omits {count(len(kernels) - _MOST_ROWS, 'more kernel')}."))
    changed = tuple(kernel for kernel in kernels if kernel.verdict == "changed")
    blocks += iter_summaries(replace(step, kernels=changed[:most_summaries]))
    return Group(step.title, tuple(blocks))
