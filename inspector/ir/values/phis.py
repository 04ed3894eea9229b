"""The value of a phi: whichever arrives, and in a loop what goes round."""

from collections.abc import Callable, Collection, Iterator

from msgspec import Struct

from inspector.ir.dominators import DominatorTree
from inspector.ir.flow import Edge
from inspector.ir.operations import Register
from inspector.ir.ssa import Definition, Phi
from inspector.ir.values.graph import Graph

ValueOf = Callable[[Definition, Register], int]


class LoopStep(Struct):
    """What a back edge brings to a phi."""

    definition: Definition
    node: int


class _Carried(Struct):
    """A phi at the head of a loop."""

    phi: Phi
    node: int
    start: int
    is_offset: bool  # the node is how far the register is from `start`


class Phis:
    def __init__(self, graph: Graph, dominators: DominatorTree, invariant: Collection[Phi]) -> None:
        self.edge_states: dict[Edge, int] = {}
        self.loop_steps: list[LoopStep] = []
        self._graph = graph
        self._dominators = dominators
        self._invariant = invariant
        self._carried: list[_Carried] = []

    def value(self, phi: Phi, state: int, value_of: ValueOf) -> int:
        """The blocks before its own must have been numbered."""
        graph, block, width = self._graph, phi.block, phi.register.width
        arriving = [value_of(definition, phi.register) for definition in phi.incoming[: len(block.forward_edges)]]
        start = arriving[0]
        if len(set(arriving)) > 1:
            start = graph.unordered("whichever arrives", width, map(self._arrival, block.forward_edges, arriving))
        if not block.back_edges or phi in self._invariant:
            return start
        # As an offset from its start, a pointer that begins 8 bytes on and is read at -8 is the same pointer.
        is_offset = width > 1 and self._dominators.is_only_way_in(block)
        node = graph.loop_node(width, (state,) if is_offset else (state, start))
        self._carried.append(_Carried(phi, node, start, is_offset))
        return graph.add(width, start, node) if is_offset else node

    def close_loops(self, value_of: ValueOf) -> Iterator[Phi]:
        """Adds the back edges, and yields the phis that turn out to go round their loops unchanged."""
        graph = self._graph
        for carried in self._carried:
            register, block = carried.phi.register, carried.phi.block
            values = set()
            for edge, definition in zip(
                block.back_edges, carried.phi.incoming[len(block.forward_edges) :], strict=True
            ):
                value = value_of(definition, register)
                if carried.is_offset:
                    value = graph.add(register.width, value, carried.start, -1)
                values.add(value)
                graph.carried[carried.node].append(self._arrival(edge, value))
                self.loop_steps.append(LoopStep(definition, value))
            at_start = graph.constant(register.width, 0) if carried.is_offset else carried.start
            if values <= {carried.node, at_start} and self._dominators.is_only_way_in(block):
                yield carried.phi

    def _arrival(self, edge: Edge, value: int) -> int:
        return self._graph.node("arrival", 0, (self.edge_states[edge], value))
