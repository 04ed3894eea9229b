"""One function's IR."""

from functools import cached_property
from threading import Lock

from inspector.ir.dominators import DominatorTree
from inspector.ir.flow import FlowGraph
from inspector.ir.loops import Loop, find_loops
from inspector.ir.operations import Code, Operation
from inspector.ir.ptx.decode import decode_ptx
from inspector.ir.sass.decode import decode_sass
from inspector.ir.ssa import Ssa
from inspector.model.code import PtxFunction, Routine

_MOST_KEPT = 400_000  # statements. A file with more is decoded again by each that asks


class Function:
    """Each part is worked out when it is first asked for."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine

    @cached_property
    def code(self) -> Code:
        return decode_ptx(self.routine) if isinstance(self.routine, PtxFunction) else decode_sass(self.routine)

    @property
    def operations(self) -> list[Operation]:
        return self.code.operations

    @cached_property
    def flow(self) -> FlowGraph:
        return FlowGraph(self.code)

    @cached_property
    def dominators(self) -> DominatorTree:
        return DominatorTree(self.flow)

    @cached_property
    def loops(self) -> list[Loop]:
        return find_loops(self.flow, self.dominators)

    @cached_property
    def ssa(self) -> Ssa:
        return Ssa(self.flow, self.dominators, self.code.returned)


class _Recent:
    """By identity, since hashing a routine costs as much as a part of its decoding. Each keeps its routine alive."""

    def __init__(self) -> None:
        self._functions: dict[int, Function] = {}
        self._statements = 0
        self._lock = Lock()

    def get(self, routine: Routine) -> Function:
        with self._lock:
            function = self._functions.get(id(routine))
            if function is None:
                function = self._functions[id(routine)] = Function(routine)
                self._statements += len(routine.body) + 1
            while self._statements > _MOST_KEPT:
                self._statements -= len(self._functions.pop(next(iter(self._functions))).routine.body) + 1
            return function


# Findings, loops, accesses and listings each ask for the same kernels, one after another.
function_of = _Recent().get
