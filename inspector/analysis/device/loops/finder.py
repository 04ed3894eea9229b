"""Finds each function's loops, with their source lines, unroll factors and instruction mix."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal

from inspector.analysis.device.loops.origins import LoopOrigin, RemovedLoop, SourceLoops
from inspector.analysis.device.loops.spin_waits import is_spin_wait
from inspector.analysis.device.loops.unrolling import Unrolling
from inspector.analysis.session import Session, derived
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.lift.functions import function_of
from inspector.lift.mix import MATH, is_multiply_add, issue_cycles, mix_of
from inspector.model.code import PtxFunction, Routine
from inspector.model.program import Inspection, Target
from inspector.model.record import Record
from inspector.model.source import SourceLoop
from inspector.model.work import Work

_ASSUMED_ITERATIONS = 8  # of an inner loop, whose trip count is seldom known
_TINY = 8  # instructions


class CodeLoop(Record):
    origin: LoopOrigin
    depth: int  # 1 for an outermost loop
    unroll: int | None  # the source's iterations in one iteration of the compiled loop
    is_remainder: bool  # it runs the iterations that an unrolled copy of the same loop leaves over
    is_spin_wait: bool  # it only polls memory or a barrier
    positions: tuple[int, ...]  # of its instructions in the function's body, including those of inner loops
    own_cycles: int  # roughly what an iteration takes to issue, excluding inner loops
    header: int  # the position of the instruction that each iteration starts with
    mix: Counter[Work]
    multiply_adds: int

    @property
    def is_minor(self) -> bool:
        return self.is_spin_wait or len(self.positions) <= _TINY


class FunctionLoops(Record):
    symbol: str
    level: Literal["ptx", "sass"]
    loops: tuple[CodeLoop, ...]  # in the order of the code, each before those inside it
    removed: tuple[RemovedLoop, ...]

    @property
    def main(self) -> CodeLoop | None:
        """The loop that probably does the most work. A loop that the user wrote beats a library's."""

        def rank(loop: CodeLoop) -> tuple[bool, bool, bool, int]:
            cycles = loop.own_cycles * _ASSUMED_ITERATIONS**loop.depth
            return loop.mix["tensor"] > 0, not loop.origin.is_implicit, not self._only_fetches(loop), cycles

        return max((loop for loop in self.loops if not loop.is_spin_wait), key=rank, default=None)

    def _only_fetches(self, loop: CodeLoop) -> bool:
        """Whether it copies a tile to shared memory for the arithmetic of a loop around it."""
        copies = loop.mix["async_copy"] or (loop.mix["global_load"] and loop.mix["shared_store"])
        computing = [each for each in self.loops if any(each.mix[work] for work in MATH)]
        return bool(copies) and loop not in computing and any(loop.header in each.positions for each in computing)


def find_code_loops(inspection: Inspection, target: Target) -> list[FunctionLoops]:
    """Kernels first. A function's PTX comes before its SASS."""
    order = {kernel.symbol: index for index, kernel in enumerate(target.kernels)}
    found = (
        *loops_in(inspection, target.ptx.functions if target.ptx else ()),
        *loops_in(inspection, target.sass or ()),
    )
    return sorted(found, key=lambda function: (order.get(function.symbol, len(order)), function.symbol))


def loops_in(inspection: Inspection, routines: tuple[Routine, ...]) -> tuple[FunctionLoops, ...]:
    return tuple(loops_of(Session.of(inspection), routine) for routine in routines)


@derived
def loops_of(session: Session, routine: Routine) -> FunctionLoops:
    return loop_finder(session).of(function_of(routine))


@derived
def loop_finder(session: Session) -> "LoopFinder":
    return LoopFinder(session.inspection.source_loops, session.inspection.user_files)


class LoopFinder:
    def __init__(self, source_loops: Iterable[SourceLoop] | None, files: Collection[str]) -> None:
        self._source = SourceLoops(source_loops, files)

    def origins(self, function: Function) -> dict[Loop, LoopOrigin]:
        return self._source.origins(function)

    def of(self, function: Function) -> FunctionLoops:
        origins = self.origins(function)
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
                    is_spin_wait=is_spin_wait(loop, function),
                    own_cycles=sum(issue_cycles(each) for block in loop.blocks for each in block.operations),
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
            removed=tuple(self._source.iter_removed(function, origins)),
        )
