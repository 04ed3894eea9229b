"""The marks beside the source, as data for the page. A mark that kernels or architectures share is stored once."""

from collections.abc import Iterable

from msgspec.structs import replace

from inspector.render.blocks import Block, Mark
from inspector.render.html.program import Program


class Margin:
    def __init__(self, marks: Iterable[Mark], program: Program) -> None:
        self.details: dict[Block, int] = {}  # each distinct block's index; many lines have the same picture
        archs_by_mark: dict[tuple[Mark, frozenset[int]], list[str]] = {}
        for mark, kernels in _kernels_by_mark(marks, program).items():
            archs = archs_by_mark.setdefault((replace(mark, arch=None), frozenset(kernels)), [])
            if mark.arch:
                archs.append(str(mark.arch))
        self.marks = [
            {
                "key": program.source.key_of(mark.at),
                "text": mark.text,
                "title": mark.title,
                "tone": mark.tone,
                "kernels": sorted(kernels),
                "archs": archs,
                "details": [self.details.setdefault(block, len(self.details)) for block in mark.blocks],
            }
            for (mark, kernels), archs in archs_by_mark.items()
        ]


def _kernels_by_mark(marks: Iterable[Mark], program: Program) -> dict[Mark, set[int]]:
    """Merges marks that differ only in their kernel, and drops those whose line or kernel is not on the page."""
    merged: dict[Mark, set[int]] = {}
    for mark in marks:
        if program.source.key_of(mark.at) and (mark.symbol is None or mark.symbol in program.numbers):
            kernels = merged.setdefault(replace(mark, symbol=None), set())
            if mark.symbol:
                kernels.add(program.numbers[mark.symbol])
    return merged
