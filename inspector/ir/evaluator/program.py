"""A function, decoded for running: registers as slots of a list, and blocks in the order that a warp takes them.

Lanes that part at a branch wait at different nodes, and the warp always runs the earliest. A loop's blocks come before
its exits, and the way back to its header comes after them all, so lanes meet again as soon as they can.
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from msgspec import Struct, field

from inspector.formats.ptx.module import parameter_offsets
from inspector.ir.evaluator.block import Module
from inspector.ir.evaluator.inputs import Policy
from inspector.ir.evaluator.memory import AddressSpace
from inspector.ir.evaluator.slots import Slots
from inspector.ir.evaluator.steps import Choice, Decoder, PtxDecoder
from inspector.ir.evaluator.trace import NotFollowedError
from inspector.ir.evaluator.warp import Step
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.lift.functions import function_of
from inspector.lift.ptx.references import References

_LAST = 1 << 62


class Node(Struct, eq=False):
    """A block, or the way back to a loop's header."""

    block: Block | None  # None for a way back
    successors: list[int] = field(default_factory=list)
    loop: Loop | None = None  # that it leads back into
    way_back: int | None = None  # of the loop that it heads
    steps: list[Step] | None = None  # decoded when a warp first comes here
    choice: Choice | None = None


class Detour(NamedTuple):
    """What lies between a choice and the first node that every way passes."""

    join: int
    slots: tuple[int, ...]  # that it may write
    spaces: frozenset[str]


class Program:
    def __init__(self, function: Function, decoder: Decoder) -> None:
        if function.code.unread:
            raise NotFollowedError(f"cuinspect cannot read {function.code.unread}")
        self.function, self._decoder, self.slots = function, decoder, decoder.slots
        self._detours: dict[tuple[int, ...], Detour] = {}
        self._rests: dict[Loop, tuple[list[tuple[Node, int]], Detour]] = {}
        self.nodes, self.indexes = _ordered_nodes(function)
        self.exit = len(self.nodes) - 1

    def decode(self, node: Node) -> list[Step]:
        operations = node.block.operations if node.block else []
        node.steps = [self._decoder.step(operation) for operation in operations if not operation.targets]
        if operations and len(node.successors) > 1:
            node.choice = self._decoder.choice(operations[-1], node.steps)
        return node.steps

    def detour(self, starts: Iterable[int]) -> Detour:
        key = tuple(sorted(set(starts)))
        if key not in self._detours:
            frontier, seen, passed = list(key), set(key), []
            while len(frontier) > 1:
                passed.append(self.nodes[heapq.heappop(frontier)])
                for successor in set(passed[-1].successors) - seen:
                    seen.add(successor)
                    heapq.heappush(frontier, successor)
            self._detours[key] = self._writes(frontier[0] if frontier else self.exit, (node.block for node in passed))
        return self._detours[key]

    def rest_of(self, loop: Loop) -> tuple[list[tuple[Node, int]], Detour]:
        """Its exits, each from a node to the next, and what its turns may write."""
        if loop not in self._rests:
            inside = {self.indexes[block] for block in loop.iter_blocks()}
            inside.update([way_back for index in inside if (way_back := self.nodes[index].way_back)])
            nodes = (self.nodes[index] for index in sorted(inside))
            exits = [(node, successor) for node in nodes for successor in node.successors if successor not in inside]
            self._rests[loop] = exits, self._writes(self.exit, loop.iter_blocks())
        return self._rests[loop]

    def _writes(self, join: int, blocks: Iterable[Block | None]) -> Detour:
        operations = [operation for block in blocks if block for operation in block.operations]
        registers = {register for operation in operations for register in self._decoder.registers_written(operation)}
        spaces = frozenset(space for operation in operations for space in self._decoder.spaces_written(operation))
        return Detour(join, tuple(map(self.slots.of, registers)), spaces)


def _ordered_nodes(function: Function) -> tuple[list[Node], dict[Block, int]]:
    """The function's entry is first, and its exit last."""
    flow = function.flow
    nests: dict[Block, tuple[int, ...]] = {}  # the ranks of the headers around a block
    for loop in function.loops:
        nest = (*(nests[loop.parent.header] if loop.parent else ()), loop.header.rank)
        nests.update(dict.fromkeys(loop.blocks, nest))
    keyed = {(*nests.get(block, ()), block.rank): Node(block) for block in flow.blocks if block is not flow.exit}
    keyed |= {(*nests[loop.header], _LAST): Node(None, loop=loop) for loop in function.loops}
    nodes = [*(keyed[key] for key in sorted(keyed)), Node(flow.exit)]
    indexes = {node.block: index for index, node in enumerate(nodes) if node.block}
    for index, node in enumerate(nodes):
        if node.loop:
            node.successors = [indexes[node.loop.header]]
            nodes[node.successors[0]].way_back = index
    for block, index in indexes.items():
        node = nodes[index]
        for successor in block.successors:
            way_back = nodes[indexes[successor]].way_back if successor.rank in nests.get(block, ()) else None
            node.successors.append(way_back or indexes[successor])
    return nodes, indexes


class Programs(Module, Protocol):
    """Those of one module, or of one kernel's machine code."""

    def function(self, symbol: str) -> Function: ...

    def parameters(self, symbol: str) -> list[tuple[int, int]]:
        """The offset and the size of each."""

    def get(self, symbol: str, depth: int = 0) -> Program:
        """A function has its own local variables at each depth of calls."""


class PtxPrograms:
    def __init__(
        self, references: References, policy: Policy, addresses: AddressSpace, decoded: Iterable[Function]
    ) -> None:
        self.references = references
        self.policy = policy
        self.addresses = addresses
        self._functions = {function.routine.symbol: function for function in decoded}
        self._programs: dict[tuple[str, int], Program] = {}

    def function(self, symbol: str) -> Function:
        if symbol not in self._functions:
            self._functions[symbol] = function_of(self.references.functions[symbol])
        return self._functions[symbol]

    def defines(self, symbol: str) -> bool:
        return symbol in self.references.functions

    def parameters(self, symbol: str) -> list[tuple[int, int]]:
        declared = self.references.functions[symbol].parameters
        return [(offset, p.size or 8) for offset, p in zip(parameter_offsets(declared), declared, strict=True)]

    def get(self, symbol: str, depth: int = 0) -> Program:
        if (symbol, depth) not in self._programs:
            slots = Slots(self.references.variables, self.addresses, self.policy.undefined, depth)
            self._programs[symbol, depth] = Program(self.function(symbol), PtxDecoder(slots, self.policy))
        return self._programs[symbol, depth]
