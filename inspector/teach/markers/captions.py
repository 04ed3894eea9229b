"""The line under a filled block: where it comes from, and how it was tidied."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from inspector.model.changes import Comparison
from inspector.model.program import Inspection
from inspector.render.words import join
from inspector.teach.markers.requests import MarkerRequest

_TIDYING = {
    "ptx": ("laid out anew", "commented"),
    "sass": ("laid out anew", "commented"),
    "stub": ("laid out anew",),
    "launch": ("laid out anew", "abridged"),
}


def show_caption(request: MarkerRequest, inspection: Inspection, toolkit: str) -> str:
    showing = request.words.showing
    source = "the listing above" if request.listing and not request.listing.name else f"`{inspection.name}`"
    if showing.lines:
        source = _all_of(
            f"{_line_numbers([each.lines for each in ranges])} of {f'`{file}`' if file else source}"
            for file, ranges in groupby(showing.lines, key=lambda each: each.file)
        )
    parts = [f"From {source}", _maker(inspection, toolkit)]
    if extras := _extras(request):
        parts.append(f"with {join(extras)}")
    caption = ", ".join(parts) + "."
    tidied = [way for view in showing.views for way in _TIDYING.get(view, ())]
    return f"{caption} Tidied: {join(tidied)}." if tidied and not request.words.options["as_json"] else caption


def diff_caption(request: MarkerRequest, comparison: Comparison, toolkit: str) -> str:
    builds = [build for step in comparison.steps for build in (step.old, step.new)]
    names, archs = _all_of(f"`{build.name}`" for build in builds), _all_of(build.arch for build in builds)
    caption = f"From {names}, by {toolkit} for {archs}."
    if request.words.options["raw"]:
        return caption
    return f"{caption} Tidied: the sides are aligned, and what did not change is folded."


def _line_numbers(ranges: Sequence[range]) -> str:
    spans = (f"{lines[0]}–{lines[-1]}" if len(lines) > 1 else lines[0] for lines in ranges)
    noun = "lines" if sum(map(len, ranges)) > 1 else "line"
    return f"{noun} {_all_of(spans)}"


def _maker(inspection: Inspection, toolkit: str) -> str:
    # A failed compile has no targets.
    archs = _all_of(
        [target.arch for target in inspection.targets] or [step.arch for step in inspection.steps if step.arch]
    )
    if inspection.steps:
        return f"by {toolkit} for {archs}" if archs else f"by {toolkit}"
    return f"read with the tools of {toolkit}, for {archs}" if archs else f"read with the tools of {toolkit}"


def _extras(request: MarkerRequest) -> list[str]:
    extras = []
    if request.words.flags:
        extras.append(f"`{' '.join(request.words.flags)}`")
    if assumed := request.words.assumptions.words:
        extras.append(f"`{' '.join(assumed)}`")
    if request.listing and request.listing.set_up:
        extras.append("hidden set-up lines")
    return extras


def _all_of(items: Iterable[object]) -> str:
    names = list(map(str, items))
    return join(names, limit=len(names))
