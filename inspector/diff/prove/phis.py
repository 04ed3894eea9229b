"""The value of a phi: whichever value arrives and, at the head of a loop, what the loop carries."""

from collections.abc import Callable, Collection, Iterator

from msgspec import Struct

from inspector.diff.prove.graph import AGGREGATE, ValueGraph
from inspector.ir.dominators import DominatorTree
from inspector.ir.expr import Expr
from inspector.ir.flow import Edge
from inspector.ir.operations import Register
from inspector.ir.ssa import Definition, Phi

ValueOf = Callable[[Definition, Register], Expr]


class LoopStep(Struct):
    """What a back edge brings to a phi."""

    definition: Definition
    node: Expr


class _LoopPhi(Struct):
    phi: Phi
    node: Expr
    start: Expr
    is_offset: bool  # the node is the register's distance from `start`


class Phis:
    def __init__(self, graph: ValueGraph, dominators: DominatorTree, invariant: Collection[Phi]) -> None:
        self.edge_states: dict[Edge, Expr] = {}
        self.loop_steps: list[LoopStep] = []
        self._graph = graph
        self._dominators = dominators
        self._invariant = invariant
        self._loop_phis: list[_LoopPhi] = []

    def value(self, phi: Phi, state: Expr, value_of: ValueOf) -> Expr:
        """The blocks before the phi's own must have been numbered."""
        graph, block, bits = self._graph, phi.block, phi.register.width
        arriving = [value_of(definition, phi.register) for definition in phi.incoming[: len(block.forward_edges)]]
        start = arriving[0]
        if len(set(arriving)) > 1:
            start = graph.unordered("whichever arrives", bits, map(self._arrival, block.forward_edges, arriving))
        if not block.back_edges or phi in self._invariant:
            return start
        # As an offset from its start, a pointer that begins 8 bytes further on and is read at -8 is the same pointer.
        is_offset = bits > 1 and self._dominators.is_single_entry(block)
        node = graph.loop_node(bits, state) if is_offset else graph.loop_node(bits, state, start)
        self._loop_phis.append(_LoopPhi(phi, node, start, is_offset))
        return graph.add(start, node) if is_offset else node

    def close_loops(self, value_of: ValueOf) -> Iterator[Phi]:
        """Adds the back edges, and yields the phis that turn out to be loop-invariant."""
        graph = self._graph
        for loop_phi in self._loop_phis:
            phi, block = loop_phi.phi, loop_phi.phi.block
            values = set()
            for edge, definition in zip(block.back_edges, phi.incoming[len(block.forward_edges) :], strict=True):
                value = value_of(definition, phi.register)
                if loop_phi.is_offset:
                    value = graph.add(value, loop_phi.start, -1)
                values.add(value)
                graph.carried[loop_phi.node].append(self._arrival(edge, value))
                self.loop_steps.append(LoopStep(definition, value))
            at_start = graph.constant(0, phi.register.width) if loop_phi.is_offset else loop_phi.start
            if values <= {loop_phi.node, at_start} and self._dominators.is_single_entry(block):
                yield phi

    def _arrival(self, edge: Edge, value: Expr) -> Expr:
        return self._graph.opaque("arrival", AGGREGATE, self.edge_states[edge], value)
