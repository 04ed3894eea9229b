"""A kernel whose whole body is compiled out for an architecture, as by `#if __CUDA_ARCH__ >= 800`."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from inspector.formats.graph import reachable
from inspector.model.architecture import Arch
from inspector.model.findings import EmptyKernel, Finding
from inspector.model.program import Inspection, Target
from inspector.model.source import Function, Location, SourceLine
from inspector.source.conditionals import WrittenLine, read_lines

_ARCH = "__CUDA_ARCH"  # also starts the names of the feature macros, such as __CUDA_ARCH_FEAT_SM90_ALL
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(.*)")
_CAPABILITY_QUERY = re.compile(r"\bcudaDevAttrComputeCapabilityMajor\b|(?:\.|->)major\b")


def iter_empty_kernels(inspection: Inspection) -> Iterator[Finding]:
    source = _Source(inspection)
    empty = {target.arch: _empty_entries(target) for target in inspection.targets}
    for function in inspection.functions:
        # A template may have instantiations that are empty on purpose, so all of them have to be.
        fates = [fate for fate in function.device if fate.kind == "entry"]
        fates = [fate for fate in fates if empty.get(fate.arch, set()).issuperset(fate.symbols)]
        excluded = {fate.arch: at for fate in fates if (at := source.first_excluded_line(function, fate.arch))}
        if excluded:
            yield EmptyKernel(
                kernel=function.title,
                archs=tuple(excluded),
                excluded_at=next(iter(excluded.values())),
                is_gpu_queried=source.queries_compute_capability,
                at=function.at,
                symbols=tuple(symbol for fate in fates for symbol in fate.symbols),
            )


def _empty_entries(target: Target) -> set[str]:
    if target.ptx is None:
        return set()
    return {entry.symbol for entry in target.ptx.entries if all(each.opcode == "ret" for each in entry.instructions)}


class _Source:
    def __init__(self, inspection: Inspection) -> None:
        self._files = {file.name: file.lines for file in inspection.files}
        self._device_functions = [each for each in inspection.functions if each.space in ("device", "host_device")]
        self._written = cache(lambda file: read_lines("\n".join(line.text for line in self._files[file])))

    def first_excluded_line(self, kernel: Function, arch: Arch) -> Location | None:
        """A line of the kernel, or of a function that it calls, that a test of the architecture removes."""
        for function in reachable([kernel], self._callees):
            for at, line in self._lines_of(function):
                is_excluded = line.role == "skipped" or (line.role == "code" and arch not in dict(line.device_text))
                if is_excluded and not self._arch_macros.isdisjoint(
                    _tested_macros(self._written(at.file)[at.line - 1])
                ):
                    return at
        return None

    @cached_property
    def queries_compute_capability(self) -> bool:
        return any(_CAPABILITY_QUERY.search(line.host_text) for lines in self._files.values() for line in lines)

    @cached_property
    def _arch_macros(self) -> set[str]:
        """`__CUDA_ARCH__`, and every macro whose definition depends on it."""
        users: dict[str, list[str]] = {}
        for file, lines in self._files.items():
            for line, written in zip(lines, self._written(file), strict=False):
                if define := _DEFINE.match(line.text):
                    for macro in {*_macros_in(define[2]), *_tested_macros(written)}:
                        users.setdefault(macro, []).append(define[1])
        return set(reachable([_ARCH], lambda macro: users.get(macro, ())))

    def _lines_of(self, function: Function) -> Iterator[tuple[Location, SourceLine]]:
        lines = self._files[function.at.file][function.first_line - 1 : function.last_line]
        for number, line in enumerate(lines, start=function.first_line):
            yield Location(function.at.file, number), line

    def _callees(self, caller: Function) -> list[Function]:
        words = {word for _, line in self._lines_of(caller) for word in re.findall(r"\w+", line.text)}
        return [function for function in self._device_functions if function.name in words]


def _tested_macros(line: WrittenLine) -> set[str]:
    """The macros in the conditions of the `#if` blocks around a line."""
    return {macro for block in line.block.iter_outwards() for macro in _macros_in(block.condition)}


def _macros_in(text: str) -> set[str]:
    words = re.findall(r"\b[A-Z_][A-Z\d_]*\b", text)
    return {_ARCH if word.startswith(_ARCH) else word for word in words}
