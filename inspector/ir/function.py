"""One function's IR."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

from inspector.ir.dominators import DominatorTree, immediate_post_dominators
from inspector.ir.effects import Semantics
from inspector.ir.flow import Block, FlowGraph, flow_graph
from inspector.ir.loops import Loop, find_loops
from inspector.ir.operations import Code, Operation, Parameter, Register, iter_leaves
from inspector.ir.ssa import Ssa
from inspector.ir.verify import verify
from inspector.model.code import Routine


class Function:
    """Owns the analyses of one function, and computes each on first use. `lift.lift_function` makes one."""

    def __init__(self, routine: Routine, code: Code, lift: Callable[[Operation], Semantics]) -> None:
        self.routine = routine
        self.code = code
        self.lift = lift
        self.executable: object = None  # what the simulator has compiled of it
        self._semantics: dict[Operation, Semantics] = {}

    @property
    def operations(self) -> list[Operation]:
        return self.code.operations

    def semantics(self, operation: Operation) -> Semantics:
        """Lifted on demand, because listings and register counts need only an operation's registers."""
        semantics = self._semantics.get(operation)
        if semantics is None:
            semantics = self.lift(operation)
            verify(operation, semantics)
            self._semantics[operation] = semantics
        return semantics

    def with_semantics(self, lift: Callable[[Operation], Semantics]) -> "Function":
        """The same operations with another meaning. It shares the analyses that have been computed."""
        other = copy(self)
        other.lift, other._semantics, other.executable = lift, {}, None
        return other

    @cached_property
    def users(self) -> dict[Register | Parameter, list[Operation]]:
        """The operations whose sources name each register and parameter."""
        users: dict[Register | Parameter, list[Operation]] = {}
        for operation in self.operations:
            for leaf in (leaf for source in operation.sources for leaf in iter_leaves(source)):
                if isinstance(leaf, Register | Parameter):
                    users.setdefault(leaf, []).append(operation)
        return users

    @cached_property
    def flow(self) -> FlowGraph:
        return flow_graph(self.code)

    @cached_property
    def dominators(self) -> DominatorTree:
        return DominatorTree(self.flow)

    @cached_property
    def post_dominators(self) -> dict[Block, Block]:
        return immediate_post_dominators(self.flow)

    @cached_property
    def loops(self) -> list[Loop]:
        return find_loops(self.flow, self.dominators)

    @cached_property
    def ssa(self) -> Ssa:
        return Ssa(self.flow, self.dominators, self.code.returned)
