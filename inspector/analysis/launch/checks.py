"""Witnesses held against each other. Where they disagree, the report says so."""

from collections.abc import Iterator

from inspector.analysis.launch.sites import PUSH
from inspector.formats.binary.fatbin import parse_listing
from inspector.model.capture import Note
from inspector.model.program import Inspection


def iter_disagreements(inspection: Inspection) -> Iterator[Note]:
    listing = inspection.fatbin and inspection.fatbin.listing
    listed = [entry.arch.number if entry.arch else None for entry in parse_listing(listing or "")]
    read = [image.arch.number for image in inspection.images]
    if listing and listed != read:
        yield Note("cuobjdump and the fatbin's headers list different images.")
    user_lines = (line for file in inspection.files for line in file.lines)
    rewritten = sum(line.host_text.count(PUSH) for line in user_lines)
    found = sum(launch.kind in ("host", "indirect") for launch in inspection.launches)
    if rewritten > found:
        yield Note(
            f"nvcc rewrote {rewritten} launches, but cuinspect could parse only {found} of them.",
            "The host compiler's view of the source shows them all.",
        )
