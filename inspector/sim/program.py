"""A function laid out for execution.

The scheduler always runs the threads at the lowest position first. Blocks are laid out in topological order with each
loop in one piece, so threads that diverged meet again at the first position that they have in common.
"""

from bisect import bisect_left, bisect_right
from functools import cached_property

from msgspec import Struct

from inspector.ir.effects import (
    AsyncCopy,
    Atomic,
    Barrier,
    Call,
    CallSubroutine,
    Effect,
    Exit,
    Jump,
    Load,
    Return,
    Series,
    Store,
    StoreMatrices,
    Trap,
    Unsupported,
    WarpSync,
)
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation, Register

# The effects that only the scheduler can carry out, because threads wait at them or go elsewhere.
_SCHEDULED = (Jump, Call, CallSubroutine, Return, Exit, Trap, Barrier, WarpSync)


class Segment(Struct, eq=False):
    """Operations that a group of threads runs without interruption, and the one at which it may stop or branch."""

    block: Block
    body: list[Operation]
    last: Operation | None
    following: int  # the position where threads go unless `last` sends them elsewhere


class Program:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.compiled: dict[object, object] = {}  # what the executors make of a segment or a loop
        flow = function.flow
        self._innermost = {block: loop for loop in function.loops for block in loop.blocks}
        self._loop_of_header = {loop.header: loop for loop in function.loops}
        self._starts: dict[Block | Loop, int] = {}
        position = 0
        items: list[Block | Loop] = [*flow.blocks, *function.loops]
        for item in sorted(items, key=self._order):
            self._starts[item] = position
            position += max(1, len(item.operations)) if isinstance(item, Block) else 1
        self.exit = self._starts.setdefault(flow.exit, position)
        self.entry = self._starts[flow.blocks[0].successors[0]]
        # Every back edge of a loop leads to one position after its blocks, so that iterations stay together.
        self.loop_ends = {self._starts[loop]: loop for loop in function.loops}
        self._blocks = sorted((item for item in self._starts if isinstance(item, Block)), key=self.start_of)
        self._positions = [self._starts[block] for block in self._blocks]
        self._segments: dict[int, Segment] = {}

    def _order(self, item: Block | Loop) -> tuple[int, ...]:
        last = len(self.function.flow.blocks)
        if item is self.function.flow.exit:
            return (last,)
        loop = self._innermost.get(item) if isinstance(item, Block) else item
        enclosing = (loop, *loop.iter_outer()) if loop else ()
        return *(each.header.rank for each in reversed(enclosing)), item.rank if isinstance(item, Block) else last

    def start_of(self, item: Block | Loop) -> int:
        return self._starts[item]

    def target(self, source: Block, way: int) -> int:
        """The position to which one of a block's edges leads."""
        successor = source.successors[way]
        loop = self._loop_of_header.get(successor)
        return self._starts[loop if loop and self.contains(loop, self._starts[source]) else successor]

    def contains(self, loop: Loop, position: int) -> bool:
        return self._starts[loop.header] <= position <= self._starts[loop]

    def subroutine(self, label: int) -> int:
        """The position of the subroutine whose label is at this index of the function's body."""
        operations = self.function.operations
        first = operations[bisect_left([operation.position for operation in operations], label)]
        entries = self.function.flow.blocks[0].successors
        return next(self._starts[block] for block in entries if first in block.operations[:1])

    def segment(self, position: int) -> Segment:
        segment = self._segments.get(position)
        if segment is None:
            segment = self._segments[position] = self._find_segment(position)
        return segment

    def _find_segment(self, position: int) -> Segment:
        block = self._blocks[bisect_right(self._positions, position) - 1]
        operations = block.operations[position - self._starts[block] :]
        count = next((n for n, operation in enumerate(operations) if self._is_scheduled(operation)), len(operations))
        if count + 1 < len(operations):
            following = position + count + 1
        else:
            following = self.target(block, -1) if block.successors else self.exit
        return Segment(block, operations[:count], operations[count] if count < len(operations) else None, following)

    def _is_scheduled(self, operation: Operation) -> bool:
        return bool(operation.targets) or isinstance(self.function.semantics(operation).effect, _SCHEDULED)

    def only_returns(self, position: int) -> bool:
        if position == self.exit:
            return True
        if position in self.loop_ends:
            return False
        segment = self.segment(position)
        semantics = segment.last and self.function.semantics(segment.last)
        return bool(not segment.body and semantics and not semantics.guard and isinstance(semantics.effect, Return))

    def join_after(self, block: Block, outside: Loop | None = None) -> int:
        """The position where all paths from a block meet again, or the first such position outside a loop."""
        post_dominators, exit_block = self.function.post_dominators, self.function.flow.exit
        join = post_dominators.get(block, exit_block)
        while outside and self.contains(outside, self._starts[join]):
            join = post_dominators.get(join, exit_block)
        loop = self._loop_of_header.get(join)
        return self._starts[loop if loop and self.contains(loop, self._starts[block]) else join]

    def exits_of(self, loop: Loop) -> list[int]:
        targets = (self.target(block, way) for block in loop.iter_blocks() for way in range(len(block.successors)))
        return sorted({target for target in targets if not self.contains(loop, target)})

    def effects_in(self, operations: list[Operation]) -> list[Effect]:
        return [effect for operation in operations if (effect := self.function.semantics(operation).effect)]

    def may_poll(self, loop: Loop) -> bool:
        """Whether a loop could be waiting for another thread's store."""
        return any(
            isinstance(effect, Atomic | Call) or (isinstance(effect, Load) and effect.order != "weak")
            for effect in self.effects_in(loop.operations)
        )

    @cached_property
    def waits(self) -> set[Operation]:
        """The guarded operations by which a loop may wait for a lock or a flag."""
        found: set[Operation] = set()
        for operations in (loop.operations for loop in self.function.loops):
            if polls := [each for each in operations if _reads_flag(self.function.semantics(each).effect)]:
                dependents = self.function.ssa.dependents(polls)
                found.update(each for each in operations if each.guard and each in dependents)
        return found

    @cached_property
    def long_lived(self) -> set[Register]:
        """The registers that carry a value from one block to another. The rest are dropped after their last use."""
        found: set[Register] = set()
        for block in self.function.flow.blocks:
            written: set[Register | None] = set()
            for operation in block.operations:
                found.update(register for register in registers_read(operation) if register not in written)
                written.update(operation.results)
        return found


def _reads_flag(effect: Effect | None) -> bool:
    """Volatile shared memory is left out, since it is mostly the data of warp-synchronous code."""
    is_strong_load = isinstance(effect, Load) and effect.order != "weak" and effect.space != "shared"
    return is_strong_load or isinstance(effect, Atomic)


def program_of(function: Function) -> Program:
    """Compiled code holds nothing of a launch, so the function keeps it for every image that loads it."""
    if not isinstance(function.executable, Program):
        function.executable = Program(function)
    return function.executable


def registers_read(operation: Operation) -> list[Register]:
    """A guarded operation also reads its results, which keep their values where the guard is false."""
    kept = registers_written(operation) if operation.guard else []
    return [*operation.uses, *operation.implicit, *kept]


def registers_written(operation: Operation) -> list[Register]:
    return [register for register in (*operation.results, *operation.clobbers) if register and register.width]


def spaces_written(effect: Effect) -> tuple[str, ...]:
    match effect:
        case Store(space) | Atomic(space) | StoreMatrices(space):
            return ("shared", "local") if space == "generic" else (space,)
        case AsyncCopy():
            return ("shared",)
        case Series(effects):
            return tuple({space for each in effects for space in spaces_written(each)})
        case Unsupported(writes):
            return writes
        case Call():
            return "shared", "local"
    return ()
