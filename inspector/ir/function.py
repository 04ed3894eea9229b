"""One function's IR."""

from functools import cached_property

from inspector.ir.dominators import DominatorTree
from inspector.ir.flow import FlowGraph
from inspector.ir.loops import Loop, find_loops
from inspector.ir.operations import Code, Operation
from inspector.ir.ptx.decode import decode_ptx
from inspector.ir.sass.decode import decode_sass
from inspector.ir.ssa import Ssa
from inspector.model.code import PtxFunction, Routine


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
