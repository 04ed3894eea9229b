"""Chooses where to go at a branch whose condition is not known: toward the most copies and arithmetic."""

from collections.abc import Collection, Iterable, Iterator

from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.lift.mix import MATH, issue_cycles, work_of
from inspector.lift.transfers import groups_left_by, transfer_of

_WORK, _DRAIN, _AVOIDED = 1000, -100, -(10**12)  # weights; any other instruction has 1


class Route:
    """The heaviest way along forward edges from each block to one of the ends. Inner loops are passed once."""

    def __init__(
        self, blocks: Iterable[Block], ends: Collection[Block], inner: Iterable[Loop], avoided: Collection[Block] = ()
    ) -> None:
        self.inner = {block: loop for loop in inner for block in loop.iter_blocks()}
        self.next: dict[Block, Block | None] = {}  # of the blocks that lead to an end
        self._passes = {loop.header: _through(loop).operations(loop.header) for loop in set(self.inner.values())}
        weights: dict[Block | None, int] = {None: 0}
        for block in sorted(blocks, key=lambda block: -block.rank):
            choices = [*(each for each in block.successors if each in weights), *([None] * (block in ends))]
            if choices:
                best = self.next[block] = max(choices, key=weights.__getitem__)
                weights[block] = weights[best] + sum(map(weight_of, self.at(block))) + _AVOIDED * (block in avoided)

    def at(self, block: Block) -> list[Operation]:
        """An inner loop's header stands for a whole iteration of it."""
        return self._passes.get(block, []) if block in self.inner else block.operations

    def operations(self, start: Block) -> list[Operation]:
        return [operation for block in self._iter_blocks(start) for operation in self.at(block)]

    def _iter_blocks(self, block: Block | None) -> Iterator[Block]:
        while block:
            yield block
            block = self.next.get(block)


def steady_route(function: Function, loop: Loop) -> Route:
    """A branch that leads to stores is taken for an epilogue and avoided, if the loop does its work without it."""
    blocks, stores = list(loop.iter_blocks()), ("global_store", "atomic")
    storing = [block for block in blocks if any(work_of(each) in stores for each in block.operations)]
    epilogue = {block for block in blocks if any(function.dominators.dominates(block, each) for each in storing)}
    longest, storeless = _through(loop), _through(loop, epilogue)
    (all_math, all_copies), (math, copies) = (_work(each.operations(loop.header)) for each in (longest, storeless))
    return storeless if 2 * math > all_math and copies == all_copies else longest


def route_to(function: Function, goal: Block) -> Route:
    """From the kernel's start to the first visit of a block."""
    around = {loop for loop in function.loops if goal in loop.iter_blocks()}
    passed = (loop for loop in function.loops if loop not in around and (not loop.parent or loop.parent in around))
    return Route(function.flow.blocks, [goal], passed)


def weight_of(operation: Operation) -> int:
    """Given the choice, a loop waits for all of its copies only in its last iterations."""
    if work_of(operation) in MATH or transfer_of(operation):
        return _WORK * issue_cycles(operation)
    return _DRAIN if groups_left_by(operation) == 0 else 1


def _through(loop: Loop, avoided: Collection[Block] = ()) -> Route:
    return Route(loop.iter_blocks(), loop.latches, loop.children, avoided)


def _work(operations: list[Operation]) -> tuple[int, bool]:
    """Their arithmetic, and whether they copy anything."""
    return sum(issue_cycles(each) for each in operations if work_of(each) in MATH), any(map(transfer_of, operations))
