"""The caption under a filled block, which names its source and toolkit and says how the output was edited."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.render.words import join
from inspector.teach.markers.requests import MarkerRequest

_EDITS = {
    "ptx": ("reformatted", "commented"),
    "sass": ("reformatted", "commented"),
    "stub": ("reformatted",),
    "launch": ("reformatted", "abridged"),
}


def show_caption(request: MarkerRequest, inspection: Inspection, toolkit: str) -> str:
    showing = request.args.showing
    source = "the listing above" if request.listing and not request.listing.name else f"`{inspection.name}`"
    if showing.lines:
        source = _all_of(
            f"{_line_numbers([each.lines for each in ranges])} of {f'`{file}`' if file else source}"
            for file, ranges in groupby(showing.lines, key=lambda each: each.file)
        )
    parts = [f"From {source}", _toolkit_clause(inspection, toolkit)]
    if extras := _extras(request):
        parts.append(f"with {join(extras)}")
    caption = ", ".join(parts) + "."
    edits = [way for view in showing.views for way in _EDITS.get(view, ())]
    return f"{caption} Output {join(edits)} by cuinspect." if edits and not request.args.options["as_json"] else caption


def diff_caption(request: MarkerRequest, comparison: Comparison, toolkit: str) -> str:
    builds = [build for step in comparison.steps for build in (step.old, step.new)]
    names, archs = _all_of(f"`{build.name}`" for build in builds), _all_of(build.arch for build in builds)
    caption = f"From {names}, compiled by {toolkit} for {archs}."
    if request.args.options["raw"]:
        return caption
    return f"{caption} The two sides are aligned, and unchanged lines are omitted."


def _line_numbers(ranges: Sequence[range]) -> str:
    spans = (f"{lines[0]}–{lines[-1]}" if len(lines) > 1 else lines[0] for lines in ranges)
    noun = "lines" if sum(map(len, ranges)) > 1 else "line"
    return f"{noun} {_all_of(spans)}"


def _toolkit_clause(inspection: Inspection, toolkit: str) -> str:
    # A failed compile has no targets.
    archs = _all_of(
        [target.arch for target in inspection.targets] or [step.arch for step in inspection.steps if step.arch]
    )
    if inspection.steps:
        return f"compiled by {toolkit} for {archs}" if archs else f"compiled by {toolkit}"
    return f"read with the tools of {toolkit}, for {archs}" if archs else f"read with the tools of {toolkit}"


def _extras(request: MarkerRequest) -> list[str]:
    extras = []
    if request.args.flags:
        extras.append(f"`{' '.join(request.args.flags)}`")
    if assumed := request.args.assumptions.words:
        extras.append(f"`{' '.join(assumed)}`")
    if request.listing and request.listing.setup:
        extras.append("hidden setup code")
    return extras


def _all_of(items: Iterable[object]) -> str:
    names = list(map(str, items))
    return join(names, limit=len(names))
