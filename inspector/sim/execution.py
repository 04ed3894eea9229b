"""Runs a group of threads through one segment. Subclasses decide what happens when threads wait or part."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from inspector.ir.effects import (
    Barrier,
    Call,
    CallSubroutine,
    Effect,
    Exit,
    Jump,
    Return,
    Semantics,
    Trap,
    Unsupported,
    WarpSync,
)
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation, Register
from inspector.sim.expressions import Evaluate, compile_expression
from inspector.sim.externals import ExternalCall
from inspector.sim.groups import Frame, Group
from inspector.sim.launch import (
    BudgetExceededError,
    IllegalAddressError,
    KernelFaultError,
    StackOverflowError,
    StopError,
    TrapError,
    UnsupportedError,
)
from inspector.sim.program import Program, Segment, registers_read
from inspector.sim.steps import Step, compile_assignments, compile_step, evaluate_guard, pass_over
from inspector.sim.values import Tainted, Unknown, Value, bits_of, spread
from inspector.sim.warps import CompiledSync, Participant

_NO_OP = Semantics()
_SEGMENT_WORK = 10
_LANES_PER_WORK = 1024
_DEEPEST_CALL = 1000


class CompiledSegment(Struct, eq=False):
    segment: Segment
    operations: list[Operation]
    steps: list[tuple[Operation, Step, list[Register]]]  # each with the registers that are dead after it
    # The rest describes the segment's last operation.
    effect: Effect | None = None
    guard: Evaluate | None = None
    operands: dict[int, Evaluate] = {}
    assign: Step | None = None
    sync: CompiledSync | None = None
    dead: list[Register] = []

    @property
    def last(self) -> Operation:
        return self.operations[-1]

    def evaluate(self, operand: object, group: Group) -> Value:
        """The value of one of the effect's operands."""
        return self.operands[id(operand)](group)


def _compile(program: Program, segment: Segment) -> CompiledSegment:
    function, last = program.function, segment.last
    dead = _last_uses(program, segment)
    body = [(operation, function.semantics(operation)) for operation in segment.body]
    steps = [(each, compile_step(each, semantics), dead[each]) for each, semantics in body if semantics != _NO_OP]
    compiled = CompiledSegment(segment, [*segment.body, last] if last else segment.body, steps)
    if last:
        semantics = function.semantics(last)
        effect = compiled.effect = semantics.effect
        compiled.guard = compile_expression(semantics.guard) if semantics.guard else None
        compiled.assign, compiled.dead = compile_assignments(semantics), dead[last]
        if isinstance(effect, WarpSync):
            compiled.sync = CompiledSync(last, effect)
        elif effect:
            compiled.operands = {id(operand): compile_expression(operand) for operand in effect.iter_operands()}
    return compiled


def _last_uses(program: Program, segment: Segment) -> dict[Operation, list[Register]]:
    if segment.block not in program.compiled:
        seen, found = set[Register](), {}
        for operation in reversed(segment.block.operations):
            named = {*registers_read(operation), *filter(None, operation.results)}
            found[operation] = list(named - seen - program.long_lived)
            seen |= named
        program.compiled[segment.block] = found
    return program.compiled[segment.block]  # type: ignore[return-value]


class Executor(ABC):
    @abstractmethod
    def schedule(self, group: Group, position: int) -> None:
        """Lets a group go on at a position of its frame."""

    @abstractmethod
    def end_threads(self, group: Group) -> None: ...

    @abstractmethod
    def enter(self, group: Group, frame: Frame, position: int) -> None: ...

    @abstractmethod
    def repeat(self, group: Group, loop: Loop) -> None: ...

    @abstractmethod
    def branch_on_unknown(self, group: Group, compiled: CompiledSegment, condition: Tainted) -> None: ...

    @abstractmethod
    def wait_at_barrier(self, group: Group, compiled: CompiledSegment, barrier: Barrier) -> None: ...

    @abstractmethod
    def wait_for_warp(self, participant: Participant, compiled: CompiledSegment) -> None: ...

    def run_segment(self, group: Group) -> None:
        program, state = group.frame.program, group.batch.state
        if loop := program.loop_ends.get(group.position):
            self.repeat(group, loop)
            return
        compiled: Any = program.compiled.get(group.position)
        if compiled is None:
            compiled = program.compiled[group.position] = _compile(program, program.segment(group.position))
        operations, outcome = compiled.operations, state.outcome
        outcome.work += _SEGMENT_WORK + (len(compiled.steps) + 1) * (2 + group.count / _LANES_PER_WORK)
        if outcome.work > state.budget.work:
            raise BudgetExceededError(operations[0] if operations else None, group.frame.callers)
        if operations and "on_execute" in state.observer.wanted:
            state.observer.on_execute(group.event(operations[0]), operations, 1)
        self.finish_segment(group, compiled, 0)

    def finish_segment(self, group: Group, compiled: CompiledSegment, start: int) -> None:
        """Runs a segment from its operation number `start`."""
        operation = None
        try:
            for operation, step, dead in compiled.steps[start:] if start else compiled.steps:  # noqa: B007
                step(group)
                if dead:
                    group.drop(dead)
            if compiled.segment.last is None:
                self.schedule(group, compiled.segment.following)
                return
            operation = compiled.last
            self._run_last(group, compiled)
        except StopError as stop:
            _locate(stop, operation, group)
            raise

    def _run_last(self, group: Group, compiled: CompiledSegment) -> None:
        if not compiled.guard:
            self.take_effect(group, compiled)
            return
        condition: Any = evaluate_guard(group, compiled.last, compiled.guard)
        if isinstance(compiled.effect, Jump) and not compiled.effect.index:
            group.drop(compiled.dead)
        if isinstance(condition, Tainted):
            group.batch.state.outcome.unknown_branches[compiled.last] = None
            self.branch_on_unknown(group, compiled, condition)
            return
        self.branch(group, compiled, condition)

    def branch(self, group: Group, compiled: CompiledSegment, condition: Any) -> None:
        taking, skipping = group.split(condition)
        if skipping is not None:
            self.schedule(skipping, compiled.segment.following)
        if taking is not None:
            self.take_effect(taking, compiled)

    def take_effect(self, group: Group, compiled: CompiledSegment) -> None:
        if compiled.sync:
            self.wait_for_warp(Participant(group, compiled.sync, compiled.sync.masks(group)), compiled)
        else:
            _HANDLERS.get(type(compiled.effect), Executor._unsupported_branch)(self, group, compiled, compiled.effect)

    def resume(self, group: Group, compiled: CompiledSegment) -> None:
        """Completes the operation at which a group waited."""
        if compiled.assign:
            compiled.assign(group)
        group.drop(compiled.dead)
        self.schedule(group, compiled.segment.following)

    def _jump(self, group: Group, compiled: CompiledSegment, jump: Jump) -> None:
        program, block, count = group.frame.program, compiled.segment.block, len(compiled.last.targets)
        if jump.index is None:
            self.schedule(group, program.target(block, 0))
            return
        index = compiled.evaluate(jump.index, group)
        if isinstance(index, Tainted) and not group.batch.state.is_concrete:
            group.batch.state.outcome.unknown_branches[compiled.last] = None
            self.jump_to_unknown(group, compiled, index)
            return
        for way, part in _iter_by_value(group, index):
            if way >= count:
                self._fault(part, IllegalAddressError(compiled.last, group.frame.callers))
            else:
                self.schedule(part, program.target(block, way))

    @abstractmethod
    def jump_to_unknown(self, group: Group, compiled: CompiledSegment, index: Tainted) -> None: ...

    def _unsupported_branch(self, group: Group, compiled: CompiledSegment, effect: object) -> None:
        pass_over(group, compiled.last, Unsupported(), compiled.last.instruction.opcode)
        self.jump_to_unknown(group, compiled, Tainted(None, Unknown.UNMODELLED.value))

    def _call(self, group: Group, compiled: CompiledSegment, call: Call) -> None:
        state, target = group.batch.state, compiled.evaluate(call.target, group)
        if isinstance(target, Tainted) and not state.is_concrete:
            self.pass_over_call(group, compiled, "a call through a pointer")
            return
        for address, part in _iter_by_value(group, target):
            symbol = state.image.function_at(address)
            if symbol is None:
                self._fault(part, IllegalAddressError(compiled.last, group.frame.callers))
            elif symbol in state.externals:
                self._call_external(part, compiled, call, symbol)
            elif symbol in state.image.routines:
                program = state.image.program(symbol)
                frame = self._callee_frame(part, compiled, program)
                frame.arguments = [part.address_of(variable) for variable in call.arguments]
                frame.returns = [part.address_of(variable) for variable in call.returns]
                self.enter(part, frame, program.entry)
            else:
                self.pass_over_call(part, compiled, symbol)

    def _call_external(self, group: Group, compiled: CompiledSegment, call: Call, symbol: str) -> None:
        try:
            group.batch.state.externals[symbol](ExternalCall(group, compiled.last, call))
        except KernelFaultError as fault:
            self._fault(group, fault)
        else:
            self.schedule(group, compiled.segment.following)

    def pass_over_call(self, group: Group, compiled: CompiledSegment, what: str) -> None:
        pass_over(group, compiled.last, Unsupported(), what)
        self.schedule(group, compiled.segment.following)

    def _call_subroutine(self, group: Group, compiled: CompiledSegment, call: CallSubroutine) -> None:
        program = group.frame.program
        frame = self._callee_frame(group, compiled, program)
        frame.file, frame.addresses, frame.shares_registers = group.frame.file, group.frame.addresses, True
        self.enter(group, frame, program.subroutine(call.position))

    def _callee_frame(self, group: Group, compiled: CompiledSegment, program: Program) -> Frame:
        caller, position = group.frame, compiled.segment.following
        if len(caller.callers) >= _DEEPEST_CALL:
            raise BudgetExceededError(compiled.last, caller.callers)
        frame = caller.callees.get((compiled.last, program))
        if frame is None:
            frame = caller.callees[compiled.last, program] = Frame(program, caller, compiled.last)
            frame.path, frame.return_position = (*caller.path, group.position), position
            state = group.batch.state
            frame.stack_bytes = caller.stack_bytes + state.image.frame_bytes.get(program.function.routine.symbol, 0)
            if frame.stack_bytes > state.budget.stack_bytes and compiled.last in caller.callers:
                raise StackOverflowError(compiled.last, caller.callers, frame.stack_bytes)
        return frame

    def _fault(self, group: Group, fault: KernelFaultError) -> None:
        """With unknown inputs only these threads end, since the fault may come from an assumed value."""
        state = group.batch.state
        if state.is_concrete:
            raise fault
        if not group.doubt:
            state.outcome.stop = state.outcome.stop or fault
        self.end_threads(group)


def _locate(stop: StopError, operation: Operation | None, group: Group) -> None:
    """An expression that stops the simulation does not know which operation it belongs to."""
    if stop.operation is None and operation:
        stop.operation, stop.callers = operation, group.frame.callers
        if isinstance(stop, UnsupportedError):
            stop.what = stop.what or operation.instruction.opcode


def _iter_by_value(group: Group, value: Value) -> Iterator[tuple[int, Group]]:
    values = spread(bits_of(value, np.uint64), group.count)
    distinct = np.unique(values).tolist()
    if len(distinct) == 1:
        yield distinct[0], group
        return
    group.write_back()
    for each in distinct:
        yield each, group.sibling(group.threads[values == each])


_HANDLERS: dict[type, Callable[[Executor, Group, CompiledSegment, Any], None]] = {
    Jump: Executor._jump,
    Call: Executor._call,
    CallSubroutine: Executor._call_subroutine,
    Return: lambda executor, group, compiled, effect: executor.schedule(group, group.frame.program.exit),
    Exit: lambda executor, group, compiled, effect: executor.end_threads(group),
    Trap: lambda executor, group, compiled, effect: executor._fault(
        group, TrapError(compiled.last, group.frame.callers)
    ),
    Barrier: lambda executor, group, compiled, effect: executor.wait_at_barrier(group, compiled, effect),
}
