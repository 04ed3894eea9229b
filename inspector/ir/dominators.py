"""The dominator tree. A block dominates another if every path to the other passes through it."""

from functools import cached_property

from inspector.ir.flow import Block, FlowGraph


class DominatorTree:
    """Its lists are indexed by a block's rank."""

    def __init__(self, flow: FlowGraph) -> None:
        self._blocks = flow.blocks
        self._parents = _immediate_dominators([[source.rank for source in b.predecessors] for b in flow.blocks])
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

    def is_single_entry(self, header: Block) -> bool:
        """Whether the cycles that return to this block can be entered only through it."""
        return all(self.dominates(header, edge.source) for edge in header.back_edges)

    @cached_property
    def frontiers(self) -> list[set[Block]]:
        """The dominance frontier of each block."""
        frontiers: list[set[Block]] = [set() for _ in self._blocks]
        for block in self._blocks:
            for source in block.predecessors:
                runner = source.rank
                while runner != self._parents[block.rank] and block not in frontiers[runner]:
                    frontiers[runner].add(block)
                    runner = self._parents[runner]
        return frontiers


def immediate_post_dominators(flow: FlowGraph) -> dict[Block, Block]:
    """For each block, the first block on all its paths to the exit. Paths that end in a trap do not count."""
    blocks = _reverse_postorder_from(flow.exit)
    ranks = {block: rank for rank, block in enumerate(blocks)}
    successors = [sorted(ranks[successor] for successor in block.successors if successor in ranks) for block in blocks]
    return {block: blocks[parent] for block, parent in zip(blocks, _immediate_dominators(successors), strict=True)}


def _reverse_postorder_from(exit_block: Block) -> list[Block]:
    """The reverse postorder of the graph with its edges reversed."""
    order, seen = [], {exit_block}
    path = [(exit_block, iter(exit_block.predecessors))]
    while path:
        following = next((block for block in path[-1][1] if block not in seen), None)
        if following is None:
            order.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(following.predecessors)))
    return order[::-1]


def _immediate_dominators(predecessors: list[list[int]]) -> list[int]:
    """Cooper, Harvey and Kennedy's iteration, on nodes that are numbered in reverse postorder."""
    parents = [0] + [-1] * (len(predecessors) - 1)
    settled = False
    while not settled:
        settled = True
        for node in range(1, len(predecessors)):
            # Taking the latest edges first walks up a long chain only once.
            common, *others = (source for source in reversed(predecessors[node]) if parents[source] >= 0)
            for other in others:
                while common != other:
                    common, other = min(common, other), parents[max(common, other)]
            settled &= parents[node] == common
            parents[node] = common
    return parents
