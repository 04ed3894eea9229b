"""Follows the branches and loops of one activation.

Blocks run in reverse postorder, so all the paths into a block are joined before it runs. A loop runs iteration by
iteration while constants decide it, up to a limit. One more pass, with placeholders for what changes, stands for the
rest.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, Protocol

from inspector.analysis.host.execution.events import Event
from inspector.analysis.host.execution.frames import Frame, cell_of
from inspector.analysis.host.execution.joins import Arrival, Widening, join
from inspector.analysis.host.execution.memory import State
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Value
from inspector.ir.expr import Expr, Op, binary
from inspector.ir.flow import Block
from inspector.ir.loops import Loop
from inspector.ir.sums import to_signed
from inspector.ir.types import Type
from inspector.lift.host.statements import Assign, Call, HostFunction, HostRegister, Statement

_ITERATIONS = 32  # that run one by one, in a loop that calls CUDA or only computes
_OTHER_ITERATIONS = 8
_STEPS = 6000  # after which a loop runs no further iteration by itself
_OTHER_STEPS = 200


class Machine(Protocol):
    program: HostProgram
    steps: int
    events: list[Event]

    def execute(self, frame: Frame, state: State, statements: list[Statement]) -> State | None: ...


class _LoopShape(NamedTuple):
    blocks: set[Block]
    order: list[Block]  # its own blocks and the headers of its inner loops
    registers: list[HostRegister]  # that it defines
    test: Block | None  # the block that decides whether it goes on
    only_computes: bool


class _Pass(NamedTuple):
    """One run through a loop's body."""

    latch: Arrival | None
    exits: dict[Block, list[Arrival]]
    registers: list[Value | None]
    is_undecided: bool  # whether its test could go either way
    gap: int | None  # between the two sides of its test


@lru_cache(maxsize=1024)
def _shape_of(function: HostFunction, header: Block) -> _LoopShape:
    loop = function.loops[header]
    blocks = sorted(loop.iter_blocks(), key=lambda block: block.rank)
    bodies = [function.bodies[block] for block in blocks]
    statements = [statement for body in bodies for statement in body.statements]
    defined = (s.register if isinstance(s, Assign) else s.result if isinstance(s, Call) else None for s in statements)
    registers = [
        *(phi.register for body in bodies for phi in body.phis),
        *(r for r in defined if isinstance(r, HostRegister)),
    ]
    order = sorted((*loop.blocks, *(inner.header for inner in loop.children)), key=lambda block: block.rank)
    inside = set(blocks)
    exits = [(block, target) for block in order for target in block.successors if target not in inside]
    test, _ = min(exits, key=lambda edge: edge[1] not in function.returning, default=(None, None))
    return _LoopShape(inside, order, registers, test, all(isinstance(s, Assign) for s in statements))


@lru_cache(maxsize=4096)
def _outer_blocks(function: HostFunction) -> list[Block]:
    """The blocks outside loops, and the headers of the outermost loops."""
    outermost = [loop for loop in function.loops.values() if loop.parent is None]
    hidden = {block for loop in outermost for block in loop.iter_blocks() if block is not loop.header}
    return [block for block in function.flow.blocks if block not in hidden and block is not function.flow.exit]


def _iterations_left(passes: list[_Pass]) -> int:
    """An estimate, if the gap in the loop's test has shrunk at a steady rate. Otherwise 0."""
    match [each.gap for each in passes[-3:]]:
        case [int(first), int(second), int(third)] if first - second == second - third != 0:
            return max(third // (second - third) - 1, 0)
    return 0


class PathWalker:
    def __init__(self, machine: Machine, frame: Frame) -> None:
        self._machine = machine
        self._frame = frame
        self._function = frame.function
        self._waiting: defaultdict[Block, list[Arrival]] = defaultdict(list)
        self._forked: set[Block] = set()
        self._loop_depth = 0

    def run(self, state: State) -> State | None:
        """The state in which the function returns, or None if it never does."""
        flow = self._function.flow
        self._waiting[flow.blocks[0]].append(Arrival(state, ()))
        self._run_blocks(_outer_blocks(self._function))
        return self._take(flow.exit).state if flow.exit in self._waiting else None

    def _run_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            if block in self._waiting:
                if loop := self._function.loops.get(block):
                    self._run_loop(loop, self._take(block))
                else:
                    self._run_block(block, self._take(block))

    def _take(self, block: Block) -> Arrival:
        arrivals = self._waiting.pop(block)
        return join(self._frame.memory, arrivals, is_final=not self._waiting and not self._loop_depth)

    def _run_block(self, block: Block, arrival: Arrival) -> None:
        frame, body = self._frame, self._function.bodies[block]
        frame.block = block
        for phi, value in zip(body.phis, arrival.values, strict=True):
            frame.assign(phi.register, value)
        state = self._machine.execute(frame, arrival.state, body.statements) if body.statements else arrival.state
        if state is None:
            return
        taken = list(self._iter_exits(state, body.exits))
        if len(taken) > 1:
            self._forked.add(block)
        if len(body.exits) > 1:
            taken = [(target, guard) for target, guard in taken if self._matters(target)]
        for index, (target, guard) in enumerate(taken):
            values = [frame.evaluate(state, phi.sources.get(block)) for phi in self._function.bodies[target].phis]
            # A library's checks that only throw would clutter the guard.
            guard = guard if frame.is_user or len(taken) > 1 else state.guard
            own = State(guard, state.memory) if index == len(taken) - 1 else state.fork(guard)
            self._waiting[target].append(Arrival(own, values))

    def _matters(self, block: Block) -> bool:
        """A path that can only exit or throw is of interest only if the user's code calls CUDA on it."""
        is_user = self._frame.is_user
        return block in self._function.returning or (
            is_user and block in self._machine.program.leads_to_cuda(self._function)
        )

    def _iter_exits(
        self, state: State, exits: list[tuple[Expr | None, Block]]
    ) -> Iterator[tuple[Block, tuple[Expr, ...]]]:
        values, guard = self._frame.values, state.guard
        simplifier = values.simplifier
        for test, target in exits:
            holds = values.number(self._frame.evaluate(state, test), Type.U1)
            if holds is simplifier.true or (holds is not simplifier.false and holds in guard):
                yield target, guard
                return
            if holds is not simplifier.false and (fails := simplifier.negate(holds)) not in guard:
                yield target, (*guard, holds)
                guard = (*guard, fails)

    def _run_loop(self, loop: Loop, arrival: Arrival) -> None:
        machine, shape = self._machine, _shape_of(self._function, loop.header)
        calls_cuda = not shape.blocks.isdisjoint(machine.program.calls_cuda(self._function))
        iterations = _ITERATIONS if calls_cuda or shape.only_computes else _OTHER_ITERATIONS
        last_step = machine.steps + (_STEPS if calls_cuda else _OTHER_STEPS)
        passes = [self._run_pass(loop.header, shape, arrival)]
        while latch := passes[-1].latch:
            is_long = len(passes) + _iterations_left(passes) > iterations or machine.steps > last_step
            if passes[-1].is_undecided or is_long:
                passes.append(self._run_remaining(loop.header, shape, arrival, latch))
                break
            arrival = latch
            passes.append(self._run_pass(loop.header, shape, arrival))
        self._leave(shape, [each for each in passes if each.exits])

    def _run_pass(self, header: Block, shape: _LoopShape, arrival: Arrival) -> _Pass:
        outside, self._waiting = self._waiting, defaultdict(list)
        self._loop_depth += 1
        self._forked -= shape.blocks
        self._run_block(header, Arrival(arrival.state.fork(arrival.state.guard), arrival.values))
        self._run_blocks(shape.order[1:])
        latch = self._take(header) if header in self._waiting else None
        gap = self._gap(shape.test, latch.state) if latch and shape.test else None
        self._loop_depth -= 1
        exits, self._waiting = self._waiting, outside
        registers = list(map(self._frame.registers.get, shape.registers)) if exits else []
        return _Pass(latch, exits, registers, shape.test is None or shape.test in self._forked, gap)

    def _gap(self, block: Block, state: State) -> int | None:
        test = self._function.bodies[block].exits[0][0]
        if test is None or len(test.operands) != 2 or test.type is None or test.type.is_float:
            return None
        gap = self._frame.evaluate(state, binary(Op.SUB, test.operands[0], test.operands[1]))
        return to_signed(gap.value, gap.bits) if isinstance(gap, Expr) and gap.value is not None else None

    def _run_remaining(self, header: Block, shape: _LoopShape, previous: Arrival, first: Arrival) -> _Pass:
        """Runs the body for all iterations from `first` on, which follows `previous`."""
        widening, events = Widening(self._frame.memory), self._machine.events
        general = self._widened(widening, header, previous, first)
        general.state.guard = first.state.guard
        kept = len(events)
        while True:
            widening.has_changed = False
            result = self._run_pass(header, shape, general)
            if result.latch:
                general = self._widened(widening, header, general, result.latch)
            if not widening.has_changed:
                return result
            del events[kept:]

    def _widened(self, widening: Widening, header: Block, before: Arrival, after: Arrival) -> Arrival:
        frame, values = self._frame, list[Value]()
        for phi, *pair in zip(self._function.bodies[header].phis, before.values, after.values, strict=True):
            register = phi.register
            old, new = (frame.memory.typed(value, cell_of(register)) for value in pair)
            if isinstance(old, Expr) and isinstance(new, Expr) and not register.is_pointer:
                name = register.variable if frame.is_user else ""
                values.append(widening.counter(old, new, register.type, name, frame.depth))
            else:
                values.append(widening.value(pair[0] if widening.covers(pair[0]) else old, new))
        return Arrival(widening.state(before.state, after.state), values)

    def _leave(self, shape: _LoopShape, passes: list[_Pass]) -> None:
        """Code after the loop may read its registers, whose values depend on the iteration that left it."""
        frame, simplifier = self._frame, self._frame.values.simplifier
        joined: list[Value | None] = []
        for each in reversed(passes):
            guards = [arrival.state.guard for arrivals in each.exits.values() for arrival in arrivals]
            if joined:
                stays = simplifier.conjoin(*(simplifier.negate(simplifier.conjoin(*guard)) for guard in guards))
                pairs = zip(joined, each.registers, strict=True)
                joined = [
                    frame.values.defer(stays, later, own) if later and own else later or own for later, own in pairs
                ]
            else:
                joined = each.registers
        frame.registers |= {r: value for r, value in zip(shape.registers, joined, strict=False) if value is not None}
        for each in passes:
            for target, arrivals in each.exits.items():
                self._waiting[target] += arrivals
