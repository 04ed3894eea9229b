"""What each register holds in each block, with a node for every place where two values meet."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from inspector.diff.flow import Block, Sites
from inspector.diff.operands import Register
from inspector.diff.values import Graph

Meeting = tuple[Register, Block]


class Definition(Struct, eq=False):
    value: int
    position: int | None = None  # of the instruction that wrote it
    merged: list["Definition"] | None = None  # or the definitions that meet in it


class _Carried(Struct):
    """A register at the head of a loop."""

    meeting: Meeting
    definition: Definition
    node: int
    start: int
    is_offset: bool  # the node is how far the register is from `start`


class Registers:
    """Blocks must be filled in reverse postorder. Meetings are worked out only when something reads them."""

    def __init__(
        self, graph: Graph, writers: Mapping[Register, Collection[Block]], unchanging: Collection[Meeting]
    ) -> None:
        self.graph = graph
        self.written: dict[Block, dict[Register, Definition]] = {}
        self.entry_states: dict[Block, int] = {}
        self.edge_states: dict[tuple[Block, int], int] = {}
        self.carried_definitions: list[tuple[Definition, int]] = []  # each back edge's, and the node that it brings
        self._writers = writers
        self._unchanging = unchanging
        self._sites: dict[Register, Sites] = {}
        self._met: dict[Meeting, Definition] = {}
        self._carried: list[_Carried] = []

    def read(self, register: Register, block: Block) -> Definition:
        found = self._find(register, block)
        return found if isinstance(found, Definition) else self._meet(register, found)

    def close_loops(self) -> set[Meeting]:
        """Adds the back edges, and returns the registers that turn out to go round a loop unchanged."""
        graph, unchanging = self.graph, set()
        for carried in self._carried:  # which grows on the way
            register, head = carried.meeting
            values = []
            for edge in _iter_back_edges(head):
                definition = self.read(register, edge[0])
                value = definition.value
                values.append(graph.add(register.width, value, carried.start, -1) if carried.is_offset else value)
                graph.carried[carried.node].append(self._arrival(edge, values[-1]))
                carried.definition.merged = [*(carried.definition.merged or ()), definition]
                self.carried_definitions.append((definition, values[-1]))
            at_start = graph.constant(register.width, 0) if carried.is_offset else carried.start
            if set(values) <= {carried.node, at_start} and _is_natural_loop(head):
                unchanging.add(carried.meeting)
        return unchanging

    def _find(self, register: Register, block: Block) -> Definition | Block:
        """The definition in force so far in `block`, or the meeting that must be worked out first."""
        if definition := self.written[block].get(register):
            return definition
        writers = self._writers.get(register, ())
        if len(writers) == 1:
            (writer,) = writers
            if writer is not block and writer.dominates(block):
                return self.written[writer][register]
        sites = self._sites.get(register) or self._sites.setdefault(register, Sites(writers))
        site = block if block in sites.meetings else sites.nearest_above(block)
        if site is None:
            return Definition(self.graph.node(("start", register.start), register.width))
        return self.written[site].get(register) or self._met.get((register, site)) or site

    def _meet(self, register: Register, block: Block) -> Definition:
        pending = [block]  # a chain of meetings can be longer than Python's stack is deep
        while pending:
            head = pending[-1]
            edges = [edge for edge in head.edges if edge[0].rank < head.rank]
            found = [self._find(register, source) for source, _ in edges]
            if unmet := [item for item in found if isinstance(item, Block)]:
                pending.extend(unmet)
            elif (register, pending.pop()) not in self._met:
                arriving = [item for item in found if isinstance(item, Definition)]
                self._met[register, head] = self._merge((register, head), edges, arriving)
        return self._met[register, block]

    def _merge(self, meeting: Meeting, edges: list[tuple[Block, int]], arriving: list[Definition]) -> Definition:
        (register, head), graph = meeting, self.graph
        start = arriving[0].value
        if any(definition.value != start for definition in arriving):
            arrivals = (self._arrival(edge, item.value) for edge, item in zip(edges, arriving, strict=True))
            start = graph.unordered("whichever arrives", register.width, arrivals)
        definition = Definition(start, merged=arriving)
        if len(edges) < len(head.edges) and meeting not in self._unchanging:
            # As an offset from its start, a pointer that begins 8 bytes on and is read at -8 is the same pointer.
            is_offset = register.width > 1 and _is_natural_loop(head)
            state = self.entry_states[head]
            node = graph.loop_node(register.width, (state,) if is_offset else (state, start))
            definition.value = graph.add(register.width, start, node) if is_offset else node
            self._carried.append(_Carried(meeting, definition, node, start, is_offset))
        return definition

    def _arrival(self, edge: tuple[Block, int], value: int) -> int:
        return self.graph.node("arrival", 0, (self.edge_states[edge], value))


def _iter_back_edges(head: Block) -> Iterator[tuple[Block, int]]:
    return (edge for edge in head.edges if edge[0].rank >= head.rank)


def _is_natural_loop(head: Block) -> bool:
    """Whether the loop can be entered only at its head."""
    return all(head.dominates(source) for source, _ in _iter_back_edges(head))
