"""Which lines of each file a report shows. From a library's headers, only the code that the kernels use is shown.

A report is meant to be passed on, so a header outside the project gives only the functions that produced instructions.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from inspector.model.program import Inspection
from inspector.model.source import Location

_SMALL_HEADER = 150  # lines
_FEW_HEADERS = 5
_CONTEXT = 2  # lines on each side of a line that is outside any function


def shown_lines(inspection: Inspection, wanted: Iterable[Location] = ()) -> dict[str, list[range]]:
    """The line ranges to show, by file. `wanted` are further lines that the page links to."""
    lengths = {file.name: len(file.lines) for file in inspection.files}
    outside = inspection.outside_files
    used = _by_file((*_iter_origins(inspection), *_iter_launches_and_kernels(inspection)), lengths)
    mentioned = _by_file(_iter_mentioned(inspection), lengths)
    marked = _by_file((at for at in wanted if at.file not in outside), lengths)
    needed = {name: used[name] | mentioned[name] | marked[name] for name in {*used, *mentioned, *marked}}
    whole = lengths.keys() - inspection.library_files
    small = [name for name in needed.keys() - whole - outside if lengths[name] <= _SMALL_HEADER]
    if len(small) <= _FEW_HEADERS:
        whole.update(small)

    spans = defaultdict(list)
    for function in inspection.functions:
        name, lines = function.at.file, range(function.first_line, function.last_line + 1)
        if not (used[name] if name in outside else needed.get(name, set())).isdisjoint(lines):
            spans[name].append(lines)
    return {
        name: [range(1, length + 1)]
        if name in whole
        else _covering(needed[name], spans[name], length, 0 if name in outside else _CONTEXT)
        for name, length in lengths.items()
        if length and (name in whole or name in needed)
    }


def _by_file(places: Iterable[Location], lengths: dict[str, int]) -> defaultdict[str, set[int]]:
    lines = defaultdict(set)
    for at in places:
        if 0 < at.line <= lengths.get(at.file, 0):
            lines[at.file].add(at.line)
    return lines


def _iter_origins(inspection: Inspection) -> Iterator[Location]:
    for target in inspection.targets:
        functions = target.ptx.functions if target.ptx else ()
        for routine in (*functions, *(target.sass or ())):
            for origin in {instruction.origin for instruction in routine.instructions}:
                yield from (frame.at for frame in origin)


def _iter_launches_and_kernels(inspection: Inspection) -> Iterator[Location]:
    yield from (launch.at for launch in inspection.launches if launch.has_code)
    yield from (kernel.at for kernel in inspection.kernels if kernel.at)


def _iter_mentioned(inspection: Inspection) -> Iterator[Location]:
    yield from (at for finding in inspection.findings for at in finding.locations)
    yield from (diagnostic.at for diagnostic in inspection.diagnostics if diagnostic.at)


def _covering(needed: set[int], functions: list[range], length: int, context: int) -> list[range]:
    lines = {line for function in functions for line in function}
    lines |= {near for line in needed - lines for near in range(line - context, line + context + 1)}
    spans: list[range] = []
    for line in sorted(line for line in lines if 0 < line <= length):
        if spans and line <= spans[-1].stop + context:
            spans[-1] = range(spans[-1].start, line + 1)
        else:
            spans.append(range(line, line + 1))
    return spans
