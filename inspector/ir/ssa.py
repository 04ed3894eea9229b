"""Static single assignment: for each register that an operation reads, the one definition that reaches it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from inspector.formats.graph import reachable
from inspector.ir.dominators import DominatorTree
from inspector.ir.flow import Block, FlowGraph
from inspector.ir.operations import Operation, Register


class Phi(Struct, eq=False):
    """Merges the definitions of a register that reach a block along different paths."""

    register: Register
    block: Block
    incoming: list["Definition"]  # one for each of the block's predecessors


Definition = Operation | Phi | None  # None for what a register holds when the function starts


class Ssa:
    """Pruned SSA form: a phi exists only if something reads it. Unreachable code is left out."""

    def __init__(self, flow: FlowGraph, dominators: DominatorTree, returned: Iterable[Register] = ()) -> None:
        self.reads: dict[Operation, dict[Register, Definition]] = {}
        self.phis: defaultdict[Block, dict[Register, Phi]] = defaultdict(dict)
        self._dominators = dominators
        self._last_writes: dict[Block, dict[Register, Operation]] = {}
        self._writers: defaultdict[Register, list[Block]] = defaultdict(list)
        self._sites: dict[Register, _Sites] = {}
        self._new_phis: list[Phi] = []
        upward_exposed = [(block, self._link_within(block)) for block in flow.blocks]
        for block, open_reads in upward_exposed:
            for reads, register in open_reads:
                reads[register] = self._entering(register, block)
        can_return = bool(flow.exit.forward_edges)
        self.returned = {register: self._entering(register, flow.exit) for register in returned if can_return}
        for phi in self._new_phis:  # the list grows during the loop
            phi.incoming += (self._leaving(phi.register, source) for source in phi.block.predecessors)

    def writers(self, definitions: Iterable[Definition], at_most: int | None = None) -> list[Operation]:
        """The operations that may have produced these definitions, looking through phis."""
        found = list(dict.fromkeys(definitions))
        seen = set(found)
        for definition in found:  # the list grows during the loop
            if isinstance(definition, Phi) and (at_most is None or len(found) < at_most):
                found += (other for other in dict.fromkeys(definition.incoming) if other not in seen)
                seen.update(definition.incoming)
        return [definition for definition in found if isinstance(definition, Operation)]

    def dependents(self, operations: Iterable[Operation]) -> set[Definition]:
        """These operations, and every definition whose value may depend on one of them."""
        readers: defaultdict[Definition, list[Definition]] = defaultdict(list)
        for operation, reads in self.reads.items():
            for definition in reads.values():
                readers[definition].append(operation)
        for phi in self._new_phis:
            for definition in phi.incoming:
                readers[definition].append(phi)
        starts: Iterable[Definition] = operations
        return set(reachable(starts, readers.__getitem__))

    def _link_within(self, block: Block) -> list[tuple[dict[Register, Definition], Register]]:
        """Links reads to writes within the block, and returns the reads of values from earlier blocks."""
        open_reads = []
        written = self._last_writes[block] = {}
        for operation in block.operations:
            reads = self.reads[operation] = {}
            writes = operation.results + operation.clobbers
            kept = writes if operation.guard else ()  # if its guard is false, these keep their old values
            for register in (*operation.uses, *operation.implicit, *kept):
                if register in written:
                    reads[register] = written[register]
                elif register:
                    open_reads.append((reads, register))
            for register in writes:
                if register:
                    written[register] = operation
        for register in written:
            self._writers[register].append(block)
        return open_reads

    def _leaving(self, register: Register, block: Block) -> Definition:
        return self._last_writes[block].get(register) or self._entering(register, block)

    def _entering(self, register: Register, block: Block) -> Definition:
        writers = self._writers[register]
        if len(writers) == 1 and writers[0] is not block and self._dominators.dominates(writers[0], block):
            return self._last_writes[writers[0]][register]
        if register not in self._sites:
            self._sites[register] = _Sites(writers, self._dominators)
        sites = self._sites[register]
        if block not in sites.joins:
            above = sites.nearest_above(block)
            if above is None:
                return None
            if writer := self._last_writes[above].get(register):
                return writer
            block = above
        phis = self.phis[block]
        if register not in phis:
            phis[register] = Phi(register, block, [])
            self._new_phis.append(phis[register])
        return phis[register]


class _Sites:
    """The blocks that define one register, with a write or with a phi."""

    def __init__(self, writers: list[Block], dominators: DominatorTree) -> None:
        self._dominators = dominators
        self.joins: set[Block] = set()
        pending = list(writers)
        while pending:
            found = dominators.frontiers[pending.pop().rank] - self.joins
            self.joins |= found
            pending += found
        self._blocks = sorted(self.joins.union(writers), key=lambda block: dominators.preorder[block.rank])
        self._preorder = [dominators.preorder[block.rank] for block in self._blocks]
        self._above: list[int] = []  # for each site, the index of the nearest that dominates it
        for index, block in enumerate(self._blocks):
            self._above.append(self._dominating(index - 1, block))

    def nearest_above(self, block: Block) -> Block | None:
        """The closest site that dominates `block` and is not `block`."""
        index = self._dominating(bisect_left(self._preorder, self._dominators.preorder[block.rank]) - 1, block)
        return self._blocks[index] if index >= 0 else None

    def _dominating(self, index: int, block: Block) -> int:
        while index >= 0 and not self._dominators.dominates(self._blocks[index], block):
            index = self._above[index]
        return index
