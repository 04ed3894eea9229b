"""Each function's loops, with their lines, their unrolling and their work."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal

from inspector.analysis.device.loops.origins import Origin, SourceLoops, Vanished
from inspector.analysis.device.loops.unrolling import Unrolling
from inspector.ir.function import Function
from inspector.lift.functions import function_of
from inspector.lift.mix import is_multiply_add, mix_of
from inspector.model.code import PtxFunction, Routine
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.model.source import SourceLoop
from inspector.model.work import Work

_ASSUMED_ITERATIONS = 8
_ARITHMETIC: tuple[Work, ...] = ("tensor", "fp16", "fp32", "fp64")


class CodeLoop(Record):
    origin: Origin
    depth: int  # 1 for an outermost loop
    unroll: int | None  # turns of the source's loop in one turn of the code
    is_remainder: bool  # it takes the turns that a wider copy of the same loop leaves over
    positions: tuple[int, ...]  # of its instructions in the function's body, with those of inner loops
    header: int  # the position of the instruction that each turn starts with
    mix: Counter[Work]
    multiply_adds: int


class FunctionLoops(Record):
    symbol: str
    level: Literal["ptx", "sass"]
    loops: tuple[CodeLoop, ...]  # in the order of the code, each before those inside it
    vanished: tuple[Vanished, ...]

    @property
    def main(self) -> CodeLoop | None:
        """The loop that does most of the work. Arithmetic decides, so that a deeply nested spin wait does not win."""
        return max(self.loops, key=self._work_of, default=None)

    def _work_of(self, loop: CodeLoop) -> tuple[bool, int, int]:
        """Whether the user wrote it, then its own arithmetic and instructions, weighted by its depth."""
        own = loop.mix.copy()
        for inner in self.loops:
            if inner.depth == loop.depth + 1 and inner.header in loop.positions:
                own -= inner.mix
        weight = _ASSUMED_ITERATIONS**loop.depth
        arithmetic = sum(own[kind] for kind in _ARITHMETIC)
        return loop.origin.written is not None, weight * arithmetic, weight * own.total()


def find_code_loops(inspection: Inspection, target: Target) -> list[FunctionLoops]:
    """Kernels first. A function's PTX comes before its SASS."""
    order = {kernel.symbol: index for index, kernel in enumerate(target.kernels)}
    found = (
        *loops_in(inspection, target.ptx.functions if target.ptx else ()),
        *loops_in(inspection, target.sass or ()),
    )
    return sorted(found, key=lambda function: (order.get(function.symbol, len(order)), function.symbol))


def loops_in(inspection: Inspection, routines: tuple[Routine, ...]) -> tuple[FunctionLoops, ...]:
    return _loops_in(routines, inspection.source_loops, inspection.user_files)


@lru_cache(maxsize=16)  # a page asks for its margin, its table, its listings and its section
def _loops_in(
    routines: tuple[Routine, ...], written: tuple[SourceLoop, ...] | None, files: frozenset[str]
) -> tuple[FunctionLoops, ...]:
    finder = LoopFinder(written, files)
    return tuple(finder.of(function_of(routine)) for routine in routines)


class LoopFinder:
    def __init__(self, written: Iterable[SourceLoop] | None, files: Collection[str]) -> None:
        self._source = SourceLoops(written, files)

    def of(self, function: Function) -> FunctionLoops:
        origins = self._source.origins(function)
        unrolling = Unrolling(function, origins)
        found = []
        for loop in origins:
            operations = loop.operations
            found.append(
                CodeLoop(
                    origin=origins[loop],
                    depth=loop.depth,
                    unroll=unrolling.factor(loop),
                    is_remainder=unrolling.is_remainder(loop),
                    positions=tuple(operation.position for operation in operations),
                    header=loop.header.operations[0].position,
                    mix=mix_of(operations),
                    multiply_adds=sum(map(is_multiply_add, operations)),
                )
            )
        return FunctionLoops(
            symbol=function.routine.symbol,
            level="ptx" if isinstance(function.routine, PtxFunction) else "sass",
            loops=tuple(sorted(found, key=lambda loop: (loop.positions[0], loop.depth))),
            vanished=tuple(self._source.iter_vanished(function, origins)),
        )
