"""Finds the architectures at which a source's `__CUDA_ARCH__` conditions select different code."""

import re
from collections.abc import Iterator, Sequence

from inspector.model.architecture import Arch
from inspector.model.source import SourceFile
from inspector.reference import load_table

_COMPARISON = re.compile(r"[<>]|[=!]=")
_FLIPS_AFTER_THE_VALUE = re.compile(r">(?!=)|<=|[=!]=")
_LITERAL = re.compile(r"\b\d{3,4}\b")
_ARCH_SPECIFIC = re.compile(r"__CUDA_ARCH_(?:FEAT_SM|SPECIFIC__\s*[=>]=\s*)(\d+)(?:_ALL|0\b)")
_GENERATIONS = (600, 700, 800, 900, 1000, 1200)  # tried when the threshold is hidden in a macro


def later_branches(files: Sequence[SourceFile], default: Arch) -> list[Arch]:
    """For each threshold on `__CUDA_ARCH__` in the files, the first architecture past it, if later than `default`."""
    known = sorted(map(int, load_table("limits")["architectures"]))
    thresholds = {value for file in files for line in file.lines for value in _iter_thresholds(line.text)}
    first = {next((number for number in known if 10 * number >= value), 0) for value in thresholds}
    text = "\n".join(line.text for file in files for line in file.lines)
    specific = {Arch(int(number), "a") for number in _ARCH_SPECIFIC.findall(text) if int(number) in known}
    return sorted(arch for arch in {*map(Arch, first), *specific} if arch.number > default.number)


def _iter_thresholds(line: str) -> Iterator[int]:
    if "__CUDA_ARCH__" not in line or not _COMPARISON.search(line):
        return
    literals = list(map(int, _LITERAL.findall(line)))
    yield from literals or _GENERATIONS
    if _FLIPS_AFTER_THE_VALUE.search(line):
        yield from (value + 1 for value in literals)
