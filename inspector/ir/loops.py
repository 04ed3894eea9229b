"""Natural loops: a header, and the blocks that lead back to it and that it dominates.

A branch to a lower address is not enough. ptxas puts the rare paths of a division after the kernel, and jumps back.
"""

from collections.abc import Callable, Iterator

from msgspec import Struct, field

from inspector.ir.dominators import DominatorTree
from inspector.ir.flow import Block, FlowGraph
from inspector.ir.operations import Operation

Nesting = Callable[[list[Block]], list[list[Block]]]


class Loop(Struct, eq=False):
    header: Block
    latches: list[Block]  # the blocks that lead back to the header
    blocks: list[Block] = field(default_factory=list)  # without those of inner loops
    parent: "Loop | None" = None
    children: list["Loop"] = field(default_factory=list)
    depth: int = 1

    def iter_blocks(self) -> Iterator[Block]:
        """Its blocks, including those of inner loops."""
        pending = [self]
        while pending:
            loop = pending.pop()
            yield from loop.blocks
            pending += loop.children

    def iter_outer(self) -> Iterator["Loop"]:
        loop = self
        while loop.parent:
            yield (loop := loop.parent)

    @property
    def operations(self) -> list[Operation]:
        """Its operations in program order, including those of inner loops."""
        found = {operation for block in self.iter_blocks() for operation in block.operations}
        return sorted(found, key=lambda operation: operation.position)

    @property
    def exits(self) -> list[Operation]:
        """The branches that can leave it, excluding those of inner loops."""
        inside = set(self.iter_blocks())
        return [block.operations[-1] for block in self.blocks if not inside.issuperset(block.successors)]


def find_loops(flow: FlowGraph, dominators: DominatorTree, nest: Nesting = lambda latches: [latches]) -> list[Loop]:
    """Returns each loop before those inside it.

    A loop that starts with another loop shares its header, and the graph cannot tell that from a `continue`. A caller
    that has line numbers can pass `nest`, which groups one header's latches by loop, innermost first.
    """
    loops: list[Loop] = []
    innermost: dict[Block, Loop] = {}
    for header in reversed(flow.blocks):
        latches = [edge.source for edge in header.back_edges if dominators.dominates(header, edge.source)]
        if not latches:
            continue
        for own in nest(latches):
            loops.append(Loop(header, own))
            _gather(loops[-1], innermost)
    loops.reverse()
    for loop in loops:
        loop.depth = loop.parent.depth + 1 if loop.parent else 1
    return loops


def _gather(loop: Loop, innermost: dict[Block, Loop]) -> None:
    """Walks back from the latches to the header, and adopts the inner loops that it meets."""
    pending = [*loop.latches, loop.header]
    while pending:
        block = pending.pop()
        if block not in innermost:
            innermost[block] = loop
            loop.blocks.append(block)
        elif (inner := _outermost(innermost[block])) is not loop:
            inner.parent, block = loop, inner.header
            loop.children.append(inner)
        else:
            continue
        if block is not loop.header:
            pending += block.predecessors


def _outermost(loop: Loop) -> Loop:
    while loop.parent:
        loop = loop.parent
    return loop
