"""Which blocks every path to a block must pass."""

from functools import cached_property

from inspector.ir.flow import Block, FlowGraph


class DominatorTree:
    """Its lists go by a block's rank."""

    def __init__(self, flow: FlowGraph) -> None:
        self._blocks = flow.blocks
        self._parents = _immediate_dominators(flow.blocks)
        # In a preorder of the tree, a block is followed by all those that it dominates.
        self._sizes = sizes = [1] * len(flow.blocks)
        for rank in range(len(sizes) - 1, 0, -1):
            sizes[self._parents[rank]] += sizes[rank]
        self.preorder = [0] * len(sizes)
        free = [1] * len(sizes)  # the next number for each block to give to a child
        for rank in range(1, len(sizes)):
            self.preorder[rank] = free[self._parents[rank]]
            free[self._parents[rank]] += sizes[rank]
            free[rank] = self.preorder[rank] + 1

    def dominates(self, block: Block, other: Block) -> bool:
        return 0 <= self.preorder[other.rank] - self.preorder[block.rank] < self._sizes[block.rank]

    def is_only_way_in(self, header: Block) -> bool:
        """Whether the cycles that come back to it can be entered nowhere else."""
        return all(self.dominates(header, edge.source) for edge in header.back_edges)

    @cached_property
    def frontiers(self) -> list[set[Block]]:
        """For each block, where its dominance ends."""
        frontiers: list[set[Block]] = [set() for _ in self._blocks]
        for block in self._blocks:
            for source in block.predecessors:
                runner = source.rank
                while runner != self._parents[block.rank] and block not in frontiers[runner]:
                    frontiers[runner].add(block)
                    runner = self._parents[runner]
        return frontiers


def _immediate_dominators(blocks: list[Block]) -> list[int]:
    """Cooper, Harvey and Kennedy's iteration. Taking the latest edges first walks up a long chain only once."""
    parents = [0] + [-1] * (len(blocks) - 1)
    settled = False
    while not settled:
        settled = True
        for block in blocks[1:]:
            common, *others = (source.rank for source in reversed(block.predecessors) if parents[source.rank] >= 0)
            for other in others:
                while common != other:
                    common, other = min(common, other), parents[max(common, other)]
            settled &= parents[block.rank] == common
            parents[block.rank] = common
    return parents
