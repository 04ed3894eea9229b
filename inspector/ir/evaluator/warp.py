"""Runs one warp in lockstep: its lanes part at branches, and meet again as `program` orders them."""

import zlib
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from inspector.ir.evaluator.memory import Cells
from inspector.ir.evaluator.program import Detour, Node, Program
from inspector.ir.evaluator.steps import Choice
from inspector.ir.evaluator.trace import Access, Branch, Doubt, Event, NotFollowedError
from inspector.ir.evaluator.values import (
    ARGUMENT,
    DATA,
    FULL_MASK,
    OPAQUE,
    SKIPPED,
    WARP_SIZE,
    Lanes,
    in_lane,
    lanes_of,
    merged,
    spread,
    unknown_among,
    varying,
)
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation, Parameter, Register, Special

if TYPE_CHECKING:
    from inspector.ir.evaluator.block import ThreadBlock

_DEEPEST_CALL = 24
_DEEPEST_DOUBT = 48
_LANE_MASKS: dict[str, Callable[[int], int]] = {
    "%laneid": lambda lane: lane,
    "%lanemask_eq": lambda lane: 1 << lane,
    "%lanemask_lt": lambda lane: (1 << lane) - 1,
    "%lanemask_le": lambda lane: (2 << lane) - 1,
    "%lanemask_ge": lambda lane: FULL_MASK & -1 << lane,
    "%lanemask_gt": lambda lane: FULL_MASK & -2 << lane,
}


class Warp:
    def __init__(self, block: "ThreadBlock", index: int, mask: int) -> None:
        self.block, self.index = block, index
        self.mask = mask  # the lanes that run the present instruction
        self.alive = mask  # those whose registers still matter
        self.doubt, self.cause = Doubt.NONE, -1
        self.callers: tuple[Operation, ...] = ()
        self.registers: list[Lanes] = []
        self._followed = mask
        self._all = FULL_MASK >> max(0, WARP_SIZE * (index + 1) - block.launch.block_size)
        self._only_lane = lanes_of(mask)[0] if mask.bit_count() == 1 else None
        self._parameters: Mapping[Parameter, Lanes] = {}
        self._explored: set[Node] = set()  # since the outermost doubt began
        self._doubts = 0
        self._leaving: dict[Node, int] = {}  # the only exit of each loop that is in its last turn, and where it leads

    @property
    def is_whole(self) -> bool:
        """Whether it is known which lanes are here."""
        return self._followed == self._all and self.doubt != Doubt.WHICH

    # What steps use.

    def write(self, slot: int, value: Lanes) -> None:
        self.registers[slot] = value if self.mask == self.alive else merged(value, self.registers[slot], self.mask)

    def add_doubt(self, doubt: Doubt, reason: int) -> None:
        if doubt >= self.doubt:
            self.doubt, self.cause = doubt, reason & self.cause if doubt == self.doubt else reason

    def record(self, kind: Callable[..., Event], operation: Operation, *details: Any) -> None:
        self.block.trace.events.append(kind(operation, self.index, self.mask, self.doubt, self.callers, *details))

    def for_lanes(self, value_in: Callable[[int], int]) -> Lanes:
        if self._only_lane is not None:
            return value_in(self._only_lane)
        lanes = lanes_of(self.mask)
        if len(lanes) == WARP_SIZE:
            return list(map(value_in, lanes))
        values = {lane: value_in(lane) for lane in lanes}
        return [values.get(lane, values[lanes[0]]) for lane in range(WARP_SIZE)]

    def apart(self, value: Lanes) -> Lanes:
        """The same, where lanes need not agree on an unknown."""
        return varying(value) if isinstance(value, int) and value < 0 and self._only_lane is None else value

    def absent(self, operation: Operation, *known: int) -> int:
        """A result that lanes which are not followed have a part in."""
        result = operation.results[0]
        if not self.block.policy.hashes or not result:
            return OPAQUE
        return hash((zlib.crc32(operation.opcode.label.encode()), *known)) >> 8 & (1 << result.width) - 1

    def test(self, condition: Lanes, is_negated: bool) -> tuple[int, int, int]:
        """The lanes where it holds, those where it is unknown, and why."""
        if isinstance(condition, int):
            if condition < 0:
                return 0, self.mask, condition
            return self.mask if bool(condition) != is_negated else 0, 0, 0
        true = unknown = 0
        for lane in lanes_of(self.mask):
            if condition[lane] > 0:
                true |= 1 << lane
            elif condition[lane]:
                unknown |= 1 << lane
        reason = unknown_among([condition[lane] for lane in lanes_of(unknown)])
        return self.mask & ~true & ~unknown if is_negated else true, unknown, reason

    def _space(self, access: Access) -> str | None:
        """A call's parameters lie in local memory."""
        if access.space == "param":
            return self.block.addresses.space_of(access.address(lanes_of(access.mask)[0])) or "param"
        return access.space

    def load(self, access: Access, offset: int, size: int) -> Lanes:
        block, space = self.block, self._space(access)
        is_uniform = isinstance(access.base, int) and space != "local"
        shared = block.memory.get(space or "")
        if not (block.local if shared is None else shared) and not block.policy.hashes and space != "param":
            return DATA if is_uniform else self.apart(DATA)

        def unwritten(address: int, size: int) -> int:
            value = block.policy.load(access.operation, address, size, block.epochs.get(space or "", 0))
            return ARGUMENT if value == DATA and space == "param" else value

        def read(lane: int) -> int:
            address = access.address(lane)
            cells = block.local.get(WARP_SIZE * self.index + lane, _NO_CELLS) if shared is None else shared
            return address & DATA if address < 0 else cells.read(address + offset, size, unwritten)

        return read(0) if is_uniform else self.for_lanes(read)

    def store(self, access: Access, offset: int, size: int, value: Lanes) -> None:
        block, space = self.block, self._space(access)
        shared = block.memory.get(space or "")
        if self.doubt and space != "local":
            value = DATA
        if space and not (block.local if shared is None else shared) and max(spread(value)) < 0:
            return
        for lane in lanes_of(access.mask):
            address = access.address(lane)
            if address < 0:
                block.forget([space] if space else block.epochs)
                return
            cells = block.local.setdefault(WARP_SIZE * self.index + lane, Cells()) if shared is None else shared
            before = len(cells)
            cells.write(address + offset, size, in_lane(value, lane))
            block.written += len(cells) - before
        if block.written > block.budget.memory:
            raise NotFollowedError(f"it writes more than {block.budget.memory:,} bytes")

    def call(self, operation: Operation, symbol: str, arguments: list[Lanes], results: list[int]) -> Iterator[None]:
        if len(self.callers) == _DEEPEST_CALL:
            raise NotFollowedError(f"its calls nest more than {_DEEPEST_CALL} deep")
        program = self.block.programs.get(symbol, len(self.callers) + 1)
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

    def call_within(self, operation: Operation, program: Program, entry: int) -> Iterator[None]:
        """A subroutine of machine code, which shares its caller's registers."""
        if len(self.callers) == _DEEPEST_CALL:
            raise NotFollowedError(f"its calls nest more than {_DEEPEST_CALL} deep")
        caller = self.callers, self.mask
        self.callers = (*self.callers, operation)
        yield from self._follow(program, {entry: self.mask}, program.exit)
        self.callers, self.mask = caller

    # Control flow.

    def run(self, program: Program, parameters: Mapping[Parameter, Lanes]) -> Iterator[None]:
        self.registers, self._parameters = [], parameters
        return self._follow(program, {0: self.mask}, program.exit)

    def _read(self, program: Program, register: Register) -> Lanes:
        slot = program.slots.of(register)
        self._fill_registers(program)
        return self.registers[slot]

    def _fill_registers(self, program: Program) -> None:
        for initial in program.slots.initial[len(self.registers) :]:
            if isinstance(initial, Special):
                self.registers.append(self.special(initial.name))
            elif isinstance(initial, Parameter):
                self.registers.append(self._parameters.get(initial, OPAQUE))
            else:
                self.registers.append(initial if isinstance(initial, int) else initial(self))

    def special(self, name: str) -> Lanes:
        launch, (stem, _, axis) = self.block.launch, name.partition(".")
        sizes = {"%ntid": launch.block, "%nctaid": launch.grid, "%ctaid": self.block.index}
        if stem in sizes and axis:
            return sizes[stem]["xyz".index(axis)]
        if name == "%dynamic_smem_size" and launch.shared_bytes is not None:
            return launch.shared_bytes
        lanes = range(WARP_SIZE) if self._only_lane is None else [self._only_lane]
        if stem == "%tid" and axis:
            values = [launch.thread_index(WARP_SIZE * self.index + lane)["xyz".index(axis)] for lane in lanes]
        elif name in _LANE_MASKS:
            values = [_LANE_MASKS[name](lane) for lane in lanes]
        else:
            return zlib.crc32(name.encode()) if self.block.policy.hashes else OPAQUE
        return values[0] if len(set(values[: self._all.bit_length()])) == 1 else values

    def _follow(self, program: Program, waiting: dict[int, int], end: int) -> Iterator[None]:
        """Runs the lanes that wait at each node, until all have come to `end` or have left."""
        block, trace, nodes = self.block, self.block.trace, program.nodes
        turns: dict[int, int] = {}
        while waiting:
            index = min(waiting)
            node, self.mask = nodes[index], waiting.pop(index)
            if index in (end, program.exit):
                continue
            if not self.callers and not self._doubts:
                self.alive = self.mask | sum(waiting.values())
            steps = program.decode(node) if node.steps is None else node.steps
            if len(self.registers) < len(program.slots.initial):
                self._fill_registers(program)
            block.passed.add(node)
            trace.steps += len(steps) + 1
            if trace.steps > block.budget.steps:
                raise NotFollowedError(f"it takes more than {block.budget.steps:,} steps")
            for step in steps:
                if (pause := step(self)) is not None:
                    yield from pause
            ways = {node.successors[0]: self.mask} if node.successors else {}
            if node.choice:
                ways = yield from self._branch(program, node, node.choice)
            elif node.loop and block.budget.turns is not None:
                turns[index] = turns.get(index, 0) + 1
                if turns[index] >= block.budget.turns or self._leaving:
                    ways = yield from self._leave_loop(program, node, node.loop)
            if turns:  # a loop that is entered anew has all its turns again
                turns = {back: count for back, count in turns.items() if _may_turn(nodes[back], back, ways, waiting)}
            for successor, lanes in ways.items():
                if lanes and successor != program.exit:
                    waiting[successor] = waiting.get(successor, 0) | lanes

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


_NO_CELLS = Cells()
