"""Runs one warp in lockstep: its lanes part at branches, and meet again as `program` orders them."""

from collections.abc import Generator, Iterator, Mapping

from inspector.ir.evaluator.block import ThreadBlock
from inspector.ir.evaluator.program import Detour, Node, Program, Programs
from inspector.ir.evaluator.steps import Choice
from inspector.ir.evaluator.trace import Branch, Doubt, NotFollowedError
from inspector.ir.evaluator.values import (
    OPAQUE,
    SKIPPED,
    Lanes,
    in_lane,
    lanes_of,
    unknown_among,
)
from inspector.ir.evaluator.warp import Warp
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation, Parameter, Register, Special

_DEEPEST_CALL = 24
_DEEPEST_DOUBT = 48


class RunningWarp(Warp):
    def __init__(self, block: ThreadBlock, index: int, mask: int, programs: Programs, kernel: Program) -> None:
        super().__init__(block, index, mask)
        self.passed: set[Node] = set()
        self._programs, self._kernel = programs, kernel
        self._parameters: Mapping[Parameter, Lanes] = {}
        self._explored: set[Node] = set()  # since the outermost doubt began
        self._doubts = 0
        self._leaving: dict[Node, int] = {}  # the only exit of each loop that is in its last turn, and where it leads

    def call(self, operation: Operation, symbol: str, arguments: list[Lanes], results: list[int]) -> Iterator[None]:
        if len(self.callers) == _DEEPEST_CALL:
            raise NotFollowedError(f"its calls nest more than {_DEEPEST_CALL} deep")
        program = self._programs.get(symbol, len(self.callers) + 1)
        parameters = {Parameter(index): value for index, value in enumerate(arguments)}
        parameters |= {Parameter(index, True): self.registers[slot] for index, slot in enumerate(results)}
        caller = self.registers, self._parameters, self.callers, self.mask, self.alive
        self.callers, self.alive = (*self.callers, operation), self.mask
        yield from self.run(program, parameters)
        returned = [(r, self._read(program, r)) for r in program.function.code.returned]
        self.registers, self._parameters, self.callers, self.mask, self.alive = caller
        for slot, (register, value) in zip(results, returned, strict=False):
            if register.width:
                self.write(slot, value)

    def call_within(self, operation: Operation, entry: int) -> Iterator[None]:
        if len(self.callers) == _DEEPEST_CALL:
            raise NotFollowedError(f"its calls nest more than {_DEEPEST_CALL} deep")
        caller = self.callers, self.mask
        self.callers = (*self.callers, operation)
        yield from self._follow(self._kernel, {entry: self.mask}, self._kernel.exit)
        self.callers, self.mask = caller

    def run(self, program: Program, parameters: Mapping[Parameter, Lanes]) -> Iterator[None]:
        self.registers, self._parameters = [], parameters
        return self._follow(program, {0: self.mask}, program.exit)

    def _read(self, program: Program, register: Register) -> Lanes:
        slot = program.slots.of(register)
        self._fill_registers(program)
        return self.registers[slot]

    def _fill_registers(self, program: Program) -> None:
        registers, filled = self.registers, len(self.registers)
        registers += program.slots.initial[filled:]
        for slot, initial in reversed(program.slots.deferred):
            if slot < filled:
                break
            if isinstance(initial, Special):
                registers[slot] = self.special(initial.name)
            elif isinstance(initial, Parameter):
                registers[slot] = self._parameters.get(initial, OPAQUE)
            else:
                registers[slot] = initial(self)

    def _follow(self, program: Program, waiting: dict[int, int], end: int) -> Iterator[None]:
        """Runs the lanes that wait at each node, until all have come to `end` or have left."""
        trace, budget, nodes, initial = self.block.trace, self.block.budget, program.nodes, program.slots.initial
        turns: dict[int, int] = {}
        while waiting:
            index = min(waiting)
            node, self.mask = nodes[index], waiting.pop(index)
            if index in (end, program.exit):
                continue
            if not self.callers and not self._doubts:
                self.alive = self.mask | sum(waiting.values()) if waiting else self.mask
            steps = program.decode(node) if node.steps is None else node.steps
            if len(self.registers) < len(initial):
                self._fill_registers(program)
            self.passed.add(node)
            trace.steps += len(steps) + 1
            if trace.steps > budget.steps:
                raise NotFollowedError(f"it takes more than {budget.steps:,} steps")
            for step in steps:
                if (pause := step(self)) is not None:
                    yield from pause
            ways = {node.successors[0]: self.mask} if node.successors else {}
            if node.choice:
                ways = self._common_way(node, node.choice) or (yield from self._branch(program, node, node.choice))
            elif node.loop and budget.turns is not None:
                turns[index] = turns.get(index, 0) + 1
                if turns[index] >= budget.turns or self._leaving:
                    ways = yield from self._leave_loop(program, node, node.loop)
            if turns:  # a loop that is entered anew has all its turns again
                turns = {back: count for back, count in turns.items() if _may_turn(nodes[back], back, ways, waiting)}
            for successor, lanes in ways.items():
                if lanes and successor != program.exit:
                    waiting[successor] = waiting.get(successor, 0) | lanes

    def _common_way(self, node: Node, choice: Choice) -> dict[int, int] | None:
        """A short cut for a known condition that all lanes share, which is all that a single thread has."""
        condition, mask = self.registers[choice.condition], self.mask
        if type(condition) is not int or condition < 0 or self.registers[choice.target] != 0:
            return None
        is_taken = bool(condition) != choice.is_negated
        self.block.trace.events.append(
            Branch(choice.operation, self.index, mask, self.doubt, self.callers, mask * is_taken)
        )
        return {node.successors[0 if is_taken else -1]: mask}

    def _branch(self, program: Program, node: Node, choice: Choice) -> Generator[None, None, dict[int, int]]:
        """Returns the lanes that go on to each node."""
        operation, mask = choice.operation, self.mask
        condition, target = self.registers[choice.condition], self.registers[choice.target]
        taken, unknown, reason = self.test(condition, choice.is_negated)
        if unknown and (chosen := self.block.policy.branch(operation)) is not None:
            taken, unknown = taken | unknown * chosen, 0
        ways = dict.fromkeys(node.successors, 0)
        ways[node.successors[-1]] |= mask & ~taken
        if target == 0:
            ways[node.successors[0]] |= taken | unknown
        else:  # a table of labels
            for lane in lanes_of(taken | unknown):
                index = in_lane(target, lane)
                if not 0 <= index < len(operation.targets):
                    unknown, reason = unknown | 1 << lane, unknown_among((reason, index, OPAQUE if index >= 0 else -1))
                for successor in node.successors if unknown >> lane & 1 else [node.successors[index]]:
                    ways[successor] |= 1 << lane
        self.record(Branch, operation, taken & ~unknown, unknown)
        if not unknown:
            return ways
        if node in self._leaving:
            return {self._leaving[node]: mask}
        is_uniform = isinstance(condition, int) and isinstance(target, int)
        return (yield from self._doubt(program, node, ways, reason, Doubt.WHETHER if is_uniform else Doubt.WHICH))

    def _leave_loop(self, program: Program, node: Node, loop: Loop) -> Generator[None, None, dict[int, int]]:
        self.block.trace.cut_short.update(loop.header.operations[:1])
        exits, rest = program.rest_of(loop)
        self._forget(program, rest, SKIPPED)
        if len(exits) == 1 and exits[0][0] not in self._leaving:
            yield from self._last_turn(program, node, *exits[0])
        ways = dict.fromkeys((target for _, target in exits), self.mask)
        return ways if len(ways) < 2 else (yield from self._doubt(program, node, ways, SKIPPED, Doubt.WHICH))

    def _last_turn(self, program: Program, way_back: Node, source: Node, target: int) -> Iterator[None]:
        """From a state where nothing that the loop writes is known. It brings back what each turn computes anew."""
        mask, events = self.mask, self.block.trace.events
        recorded = len(events)
        self._leaving[source] = target
        self._doubts += 1
        yield from self._follow(program, {way_back.successors[0]: mask}, target)
        self._doubts -= 1
        del self._leaving[source], events[recorded:]
        self.mask = mask

    def _doubt(
        self, program: Program, node: Node, ways: dict[int, int], reason: int, doubt: Doubt
    ) -> Generator[None, None, dict[int, int]]:
        """Looks down each way once, and goes on where they join, with all that they may write unknown."""
        detour = program.detour(ways)
        registers, mask, outer = self.registers, self.mask, (self.doubt, self.cause)
        if not self._doubts:
            self._explored.clear()
        if node not in self._explored and self._doubts < _DEEPEST_DOUBT:
            self._explored.add(node)
            self._doubts += 1
            self.add_doubt(doubt, reason)
            for start, lanes in ways.items():
                if lanes:
                    self.registers = registers.copy()
                    yield from self._follow(program, {start: lanes}, detour.join)
                    self.block.forget(detour.spaces)
            self._doubts -= 1
        self.registers, self.mask, (self.doubt, self.cause) = registers, mask, outer
        self._forget(program, detour, reason)
        return {detour.join: mask}

    def _forget(self, program: Program, detour: Detour, reason: int) -> None:
        self._fill_registers(program)
        for slot in detour.slots:
            self.write(slot, self.apart(reason))
        self.block.forget(detour.spaces)
        if detour.spaces - {"local"}:
            self.block.is_whole = False


def _may_turn(node: Node, way_back: int, ways: dict[int, int], waiting: dict[int, int]) -> bool:
    """Whether any lane is still inside the loop."""
    return any(lanes and node.successors[0] <= at <= way_back for at, lanes in (*ways.items(), *waiting.items()))
