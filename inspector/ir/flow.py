"""The control-flow graph."""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, field

from inspector.ir.operations import Code, Operation


class Edge(NamedTuple):
    source: "Block"
    successor: int  # an index into the source's successors


class Block(Struct, eq=False):
    operations: list[Operation] = field(default_factory=list)  # only the last can be a branch
    successors: list["Block"] = field(default_factory=list)  # the branch's targets, then the next block
    forward_edges: list[Edge] = field(default_factory=list)  # incoming edges from an earlier block
    back_edges: list[Edge] = field(default_factory=list)  # all other incoming edges
    rank: int = -1  # in reverse postorder

    @property
    def predecessors(self) -> list["Block"]:
        return [edge.source for edge in self.forward_edges + self.back_edges]

    @property
    def only_jumps(self) -> bool:
        return len(self.operations) == 1 and self.operations[0].is_jump


class FlowGraph:
    """`blocks` holds the reachable blocks, in reverse postorder. Every return leads to `exit`."""

    def __init__(self, entries: list[Block], exit_block: Block) -> None:
        self.exit = exit_block
        self.blocks = _reverse_postorder(Block(successors=entries))
        for rank, block in enumerate(self.blocks):
            block.rank = rank
            for index, successor in enumerate(block.successors):
                is_ranked = successor.rank >= 0
                (successor.back_edges if is_ranked else successor.forward_edges).append(Edge(block, index))


def flow_graph(code: Code) -> FlowGraph:
    """Splits device code into basic blocks."""
    operations, exit_block = code.operations, Block()
    positions = [operation.position for operation in operations]
    entries = [0, *(bisect_left(positions, entry) for entry in code.entries)]
    starts = {*entries, *(i + 1 for i, o in enumerate(operations) if o.targets or not o.falls_through)}
    starts.update(bisect_left(positions, target) for operation in operations for target in operation.targets)
    blocks = {start: Block() for start in starts} | {len(operations): exit_block}
    for start, end in pairwise(sorted(blocks)):
        block, last = blocks[start], operations[end - 1]
        block.operations = operations[start:end]
        block.successors = [blocks[bisect_left(positions, target)] for target in last.targets]
        if last.falls_through:
            block.successors.append(blocks[end])
    return FlowGraph([blocks[entry] for entry in entries], exit_block)


def _threaded(block: Block) -> Block:
    """Jump threading: each path gets its own copy of a block that only jumps, which leads to the final target."""
    passed: set[Block] = set()
    end = block
    while end.only_jumps and end not in passed:
        passed.add(end)
        end = end.successors[0]
    if not passed or end in passed:
        return block
    for jump in passed:
        jump.successors = [end]
    return Block(block.operations, [end])


def _reverse_postorder(entry: Block) -> list[Block]:
    order: list[Block] = []
    seen = {entry}
    path = [(entry, 0)]
    while path:
        block, index = path.pop()
        if index == len(block.successors):
            order.append(block)
            continue
        successor = block.successors[index] = _threaded(block.successors[index])
        path.append((block, index + 1))
        if successor not in seen:
            seen.add(successor)
            path.append((successor, 0))
    return order[::-1]
