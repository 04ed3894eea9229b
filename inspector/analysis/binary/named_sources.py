"""Reads loops and parameter names from the sources that a built file's line tables name.

The flags of the build are not known, so C++ is read as it is written, with no macro expanded.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from inspector.analysis.device.targets import named_parameters
from inspector.formats.comments import blank_comments
from inspector.formats.names import parse_name
from inspector.model.architecture import Arch
from inspector.model.capture import SourceText
from inspector.model.code import PtxModule
from inspector.model.program import Kernel
from inspector.model.source import Location, SourceLoop
from inspector.source.loops import find_source_loops
from inspector.source.outline import Outline

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.M)
_QUALIFIER = re.compile(r"\b__(global|device|host|shared|constant|managed|forceinline|grid_constant)__\b")
_WITH_ARGUMENTS = re.compile(r"\b__(launch_bounds|cluster_dims|maxnreg|align)__\s*(\((?:[^()]|\([^()]*\))*\))")
_NUMBA_ARRAY = re.compile(r"Array<(?P<element>[^,]+), (?P<dimensions>\d), .*>")
_TRITON_EXTRAS = 2  # pointers to scratch memory, after the kernel's own parameters. Older releases add fewer


class CppSource:
    def __init__(self, name: str, text: str) -> None:
        self.code_lines = blank_comments(text).split("\n")
        code = _DIRECTIVE.sub(lambda directive: "\n" * directive[0].count("\n"), blank_comments(text))
        code = _WITH_ARGUMENTS.sub(r"__attribute__((\1\2))", _QUALIFIER.sub(r"__attribute__((\1))", code))
        outline = Outline(f'# 1 "source"\n{code}\n', Arch(0), reads_tiles=False)
        # Both sides of an `#if` are read, so a constant may not have the value that was compiled.
        is_sure = not re.search(r"^[ \t]*#[ \t]*el(?:se|if)", text, re.M)
        self.loops = [
            replace(loop, at=Location(name, loop.at.line), step=loop.step if is_sure or loop.step == 1 else None)
            for loop in find_source_loops([outline])
        ]
        self._functions = [definition.function for definition in outline.definitions]

    def spans_of(self, name: str) -> list[range]:
        kernels = (f for f in self._functions if f.name == name and f.space == "kernel")
        return [range(kernel.first_line, kernel.last_line + 1) for kernel in kernels]

    def named(self, kernel: Kernel, line: int, ptx: PtxModule | None) -> Kernel:
        found = (f for f in self._functions if f.name == kernel.name and f.first_line <= line <= f.last_line)
        return named_parameters(kernel, next(found, None))


class PythonSource:
    """The source of a Triton or Numba kernel."""

    def __init__(self, name: str, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(text)))
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # it may be for a newer Python
            nodes = []
        loops = (_loop(name, node) for node in nodes if isinstance(node, ast.For | ast.While))
        self.loops = sorted(loops, key=lambda loop: loop.at)
        self._functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
        self.code_lines = [line.partition("#")[0] for line in text.split("\n")]

    def spans_of(self, name: str) -> list[range]:
        return [_span(function) for function in self._functions if function.name == name]

    def named(self, kernel: Kernel, line: int, ptx: PtxModule | None) -> Kernel:
        for function in self._functions:
            if function.name == kernel.name and line in _span(function):
                arguments = function.args.args
                is_numba = kernel.symbol.startswith("_ZN")
                named = list(_iter_numba(kernel, arguments) if is_numba else _iter_triton(kernel, arguments, ptx))
                if len(named) == len(kernel.params):
                    pairs = zip(kernel.params, named, strict=True)
                    return replace(kernel, params=tuple(replace(p, name=name, type=kind) for p, (name, kind) in pairs))
        return kernel


@lru_cache(maxsize=64)  # a source is read once to check it, and once to use it
def read_source_text(source: SourceText) -> CppSource | PythonSource:
    return (PythonSource if source.name.lower().endswith(".py") else CppSource)(source.name, source.text)


def _span(function: ast.FunctionDef) -> range:
    first = min([function.lineno, *(decorator.lineno for decorator in function.decorator_list)])
    return range(first, (function.end_lineno or 0) + 1)


def _loop(file: str, node: ast.For | ast.While) -> SourceLoop:
    test = node.iter if isinstance(node, ast.For) else node.test
    is_range = isinstance(test, ast.Call) and re.fullmatch(r"(?:\w+\.)?range", ast.unparse(test.func))
    step = 1 if is_range and isinstance(test, ast.Call) and len(test.args) < 3 and not test.keywords else None
    last = node.body[-1].end_lineno or node.lineno
    return SourceLoop(Location(file, node.lineno), last, (node.lineno, test.end_lineno or node.lineno), step)


def _iter_numba(kernel: Kernel, arguments: Sequence[ast.arg]) -> Iterator[tuple[str | None, str | None]]:
    """An array is passed as its fields, one after another."""
    types = parse_name(kernel.symbol).parameters or ()
    if len(types) != len(arguments):
        return
    for argument, written in zip(arguments, types, strict=True):
        name = argument.arg
        if array := _NUMBA_ARRAY.fullmatch(written):
            yield from ((f"{name}_{field}", "void*") for field in ("meminfo", "parent"))
            yield from ((f"{name}_size", "long"), (f"{name}_itemsize", "long"), (name, f"{array['element']}*"))
            axes = range(int(array["dimensions"]))
            yield from ((f"{name}_{field}{axis}", "long") for field in ("shape", "stride") for axis in axes)
        else:
            yield name, written


def _iter_triton(
    kernel: Kernel, arguments: Sequence[ast.arg], ptx: PtxModule | None
) -> Iterator[tuple[str | None, str | None]]:
    """Triton also drops an argument whose value was 1 or None. Where that may have happened, nothing is named."""
    names = [a.arg for a in arguments if not (a.annotation and "constexpr" in ast.unparse(a.annotation))]
    entry = next((entry for entry in (ptx.entries if ptx else ()) if entry.symbol == kernel.symbol), None)
    are_pointers = [".ptr" in parameter.declaration.split() for parameter in (entry.parameters if entry else ())]
    extras = are_pointers[len(names) :]
    if not (names and len(names) <= len(are_pointers) <= len(names) + _TRITON_EXTRAS and all(extras)):
        return
    if len(extras) == _TRITON_EXTRAS or not are_pointers[len(names) - 1]:
        yield from ((name, None) for name in (*names, *(None for _ in extras)))
