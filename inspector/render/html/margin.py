"""Marks as the page holds them. One that many kernels or architectures share is there once."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from inspector.render.blocks import Block, Mark
from inspector.render.html.program import Program


class Margin:
    def __init__(self, marks: Iterable[Mark], program: Program) -> None:
        kernels: defaultdict[Mark, set[int]] = defaultdict(set)
        for mark in marks:
            if program.source.key_of(mark.at) and (mark.symbol is None or mark.symbol in program.numbers):
                kernels[replace(mark, symbol=None)].update([program.numbers[mark.symbol]] if mark.symbol else [])
        archs: defaultdict[tuple[Mark, frozenset[int]], list[str]] = defaultdict(list)
        for mark, numbers in kernels.items():
            archs[replace(mark, arch=None), frozenset(numbers)] += [str(mark.arch)] if mark.arch else []

        self.details: dict[Block, int] = {}  # many lines have the same picture
        self.marks = [
            {
                "key": program.source.key_of(mark.at),
                "text": mark.text,
                "title": mark.title,
                "tone": mark.tone,
                "kernels": sorted(numbers),
                "archs": names,
                "details": [self.details.setdefault(block, len(self.details)) for block in mark.blocks],
            }
            for (mark, numbers), names in archs.items()
        ]
