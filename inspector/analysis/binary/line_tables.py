"""The sources behind a built file's code, as its line tables give them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from inspector.analysis.binary.named_sources import read_source_text
from inspector.analysis.source.libraries import own_files
from inspector.model.capture import NamedSource, SourceText
from inspector.model.code import Frame, Instruction, Routine
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Location, SourceFile, SourceLine

_Routine = TypeVar("_Routine", bound=Routine)


def named_sources(inspection: Inspection) -> list[NamedSource]:
    """Lists the files that the line tables name, starting with those that define kernels."""
    kernels: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
    for target in inspection.targets:
        places = _kernel_places(target)
        for kernel in target.kernels:
            if at := places.get(kernel.symbol):
                kernels[at.file].add((kernel.name, at.line))
    named = (
        NamedSource(path, frozenset(lines), tuple(sorted(kernels[path])))
        for path, lines in _lines_with_code(inspection).items()
    )
    return sorted(named, key=lambda source: not source.has_kernel)


def why_not_compiled(named: NamedSource, source: SourceText) -> str | None:
    """Line tables have no checksum, so an edit shows only in lines that cannot have made the code."""
    read = read_source_text(source)
    if max(named.lines) > len(read.code_lines):
        return f"it has no line {max(named.lines):,}"
    if blank := [line for line in named.lines if line and not read.code_lines[line - 1].strip()]:
        return f"line {min(blank):,} has instructions, but no code"
    for name, line in named.kernels:
        if (spans := read.spans_of(name)) and not any(line in span for span in spans):
            return f"`{name}` is no longer on line {line:,}"
    return None


def with_sources(inspection: Inspection, found: Mapping[str, SourceText]) -> Inspection:
    """Attaches the sources. `found` maps each recorded path to the file that replaces it."""
    lines = _lines_with_code(inspection)

    @cache
    def renamed(origin: tuple[Frame, ...]) -> tuple[Frame, ...]:
        return tuple(
            replace(frame, at=Location(found[frame.at.file].name, frame.at.line)) if frame.at.file in found else frame
            for frame in origin
        )

    def named(kernel: Kernel, at: Location | None, target: Target) -> Kernel:
        return replace(read[at.file].named(kernel, at.line, target.ptx), at=at) if at and at.file in read else kernel

    def located(target: Target) -> Target:
        target = _with_origins(target, lambda instruction: renamed(instruction.origin))
        places = _kernel_places(target)
        return replace(target, kernels=tuple(named(k, places.get(k.symbol), target) for k in target.kernels))

    texts = {source.name: source.text for source in found.values()}
    read = {source.name: read_source_text(source) for source in found.values()}
    return replace(
        inspection,
        files=tuple(_file(source, lines[path]) for path, source in found.items()),
        library_files=frozenset(texts.keys() - own_files(texts, ())),
        targets=tuple(map(located, inspection.targets)),
        source_loops=tuple(loop for source in read.values() for loop in source.loops),
    )


def with_origins(routine: _Routine, origin_of: Callable[[Instruction], tuple[Frame, ...]]) -> _Routine:
    body = (replace(each, origin=origin_of(each)) if isinstance(each, Instruction) else each for each in routine.body)
    return replace(routine, body=tuple(body))


def _with_origins(target: Target, origin_of: Callable[[Instruction], tuple[Frame, ...]]) -> Target:
    ptx, sass = target.ptx, target.sass
    return replace(
        target,
        ptx=ptx and replace(ptx, functions=tuple(with_origins(function, origin_of) for function in ptx.functions)),
        sass=sass and tuple(with_origins(function, origin_of) for function in sass),
    )


def _file(source: SourceText, with_code: set[int]) -> SourceFile:
    """Marks the lines that produced device code. The line tables say nothing about the other lines."""
    numbered = enumerate(source.text.removesuffix("\n").split("\n"), start=1)
    lines = (SourceLine(text, "device", "code") if n in with_code else SourceLine(text) for n, text in numbered)
    return SourceFile(source.name, tuple(lines))


def _iter_routines(target: Target) -> Iterator[Routine]:
    yield from target.sass or ()
    if target.ptx:
        yield from target.ptx.functions


def _lines_with_code(inspection: Inspection) -> dict[str, set[int]]:
    lines: defaultdict[str, set[int]] = defaultdict(set)
    for routine in (routine for target in inspection.targets for routine in _iter_routines(target)):
        for origin in dict.fromkeys(instruction.origin for instruction in routine.instructions):
            for frame in origin:
                lines[frame.at.file].add(frame.at.line)
    return lines


def _kernel_places(target: Target) -> dict[str, Location]:
    """A kernel's first instruction belongs to the line that defines it."""
    kernels, places = {kernel.symbol for kernel in target.kernels}, dict[str, Location]()
    for routine in _iter_routines(target):
        first = next((instruction.origin for instruction in routine.instructions if instruction.origin), None)
        if first and routine.symbol in kernels:
            places.setdefault(routine.symbol, first[-1].at)
    return places
