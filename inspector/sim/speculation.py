"""Explores code that threads may or may not execute, because a branch depends on an unknown value.

Every position between the branch and the point where its paths meet again runs once, in order, with doubt. Each path
has its own register file. Where paths meet, a register in which they differ becomes unknown.
"""

from collections.abc import Iterable

import numpy as np

from inspector.ir.effects import AsyncWait, Atomic, Barrier, Call, Fence, Unsupported, WarpSync
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.sim.events import Doubt
from inspector.sim.execution import CompiledSegment, Executor
from inspector.sim.groups import Frame, Group
from inspector.sim.program import registers_written, spaces_written
from inspector.sim.steps import add_doubt, either, forget_registers
from inspector.sim.values import Tainted, Unknown, bits_of, overlay, spread, take
from inspector.sim.warps import Exchange, Participant

_SYNCHRONIZING = (AsyncWait, Barrier, WarpSync, Atomic, Fence, Call, Unsupported)


def skip_operations(group: Group, operations: list[Operation], taint: int) -> None:
    """Marks whatever these operations could change as unknown."""
    effects = group.frame.program.effects_in(operations)
    forget_registers(group, {register for each in operations for register in registers_written(each)}, taint)
    for space, is_atomic in {(space, type(each) is Atomic) for each in effects for space in spaces_written(each)}:
        group.batch.forget(space, taint, initializes=not is_atomic)
    if any(isinstance(effect, _SYNCHRONIZING) for effect in effects):
        group.batch.observer.on_unknown_order(group.event(operations[0]))


def fork(group: Group, condition: Tainted, threads: np.ndarray | None = None) -> Group:
    """A copy of some of a group's threads, with doubt and a register file of its own."""
    group.write_back()
    copy = group.sibling(group.threads if threads is None else threads, group.file.clone())
    add_doubt(copy, condition)
    return copy


class Speculation(Executor):
    def __init__(self, frame: Frame, start: int, join: int) -> None:
        self._frame, self._position, self._join = frame, start, join
        self._pending: dict[int, Group] = {}
        self._joined: Group | None = None

    def run(self) -> Group | None:
        """Returns the threads that reach the join. The others end on every path."""
        while self._pending:
            self._position = min(self._pending)
            self.run_segment(self._pending.pop(self._position))
        return self._joined

    def schedule(self, group: Group, position: int) -> None:
        program = self._frame.program
        if position <= self._position and position != self._join:  # a cycle that is not a natural loop
            skip_operations(group, program.function.operations, group.doubt_taint)
            position = self._join
        group.position = position
        if position in (self._join, program.exit):
            self._joined = _meet(self._joined, group) if position == self._join else self._joined
        else:
            self._pending[position] = _meet(self._pending.get(position), group)

    def end_threads(self, group: Group) -> None:
        pass

    def repeat(self, group: Group, loop: Loop) -> None:
        """Only a loop's first iteration is explored."""
        program = self._frame.program
        group.batch.observer.on_skip(group.event(loop.header.operations[0]), loop, None)
        skip_operations(group, loop.operations, group.doubt_taint)
        exits = [self._join] if program.contains(loop, self._join) else program.exits_of(loop)
        self.spread_to(group, exits, Tainted(None, group.doubt_taint, is_uniform=True))

    def spread_to(self, group: Group, positions: Iterable[int], cause: Tainted) -> None:
        for position in dict.fromkeys(positions):
            self.schedule(fork(group, cause), position)

    def branch_on_unknown(self, group: Group, compiled: CompiledSegment, condition: Tainted) -> None:
        is_unknown = spread(condition.taint, group.count) != 0
        holds = spread(bits_of(condition, bool), group.count)
        may_skip, may_take = group.threads[is_unknown | ~holds], group.threads[is_unknown | holds]
        self.schedule(fork(group, condition, may_skip), compiled.segment.following)
        self.take_effect(fork(group, condition, may_take), compiled)

    def jump_to_unknown(self, group: Group, compiled: CompiledSegment, index: Tainted) -> None:
        block = compiled.segment.block
        self.spread_to(group, (self._frame.program.target(block, way) for way in range(len(block.successors))), index)

    def enter(self, group: Group, frame: Frame, position: int) -> None:
        call = frame.callers[-1]
        if call in group.frame.callers:  # recursion, whose depth is unknown
            skip_operations(group, [call], group.doubt_taint)
            self.schedule(group, frame.return_position)
            return
        group.write_back()
        file = group.file if frame.shares_registers else frame.file.clone()
        callee = Group(group.batch, frame, group.threads, position, file)
        callee.doubt, callee.doubt_taint = group.doubt, group.doubt_taint
        inner = Speculation(frame, -1, frame.program.exit)
        inner.schedule(callee, position)
        if (returned := inner.run()) is not None:
            returned.write_back()
            file = returned.file if frame.shares_registers else group.file
            self.schedule(group.sibling(returned.threads, file), frame.return_position)

    def wait_at_barrier(self, group: Group, compiled: CompiledSegment, barrier: Barrier) -> None:
        group.batch.observer.on_unknown_order(group.event(compiled.last))
        group.batch.forget("shared", Unknown.DATA.value)  # the threads that are not in doubt have not been waited for
        group.effect_results = [Tainted(None, group.doubt_taint, is_uniform=True)] * len(barrier.result_bits)
        self.resume(group, compiled)

    def wait_for_warp(self, participant: Participant, compiled: CompiledSegment) -> None:
        Exchange([participant]).run()
        self.resume(participant.group, compiled)


def _meet(one: Group | None, other: Group) -> Group:
    if one is None:
        return other
    one.write_back()
    other.write_back()
    size, taint = one.batch.layout.size, max(one.doubt_taint, other.doubt_taint)
    in_one, in_other = np.zeros(size, bool), np.zeros(size, bool)
    in_one[one.threads] = in_other[other.threads] = True
    only_other, in_both = np.flatnonzero(in_other & ~in_one), in_one & in_other
    file = one.file.clone()
    for register, theirs in other.file.items():
        ours = file.setdefault(register, theirs)
        if ours is not theirs:
            if only_other.size:
                ours = overlay(ours, size, only_other, take(theirs, only_other), register.width)
            file[register] = either(ours, theirs, in_both, taint, register.width)
    met = one.sibling(np.flatnonzero(in_one | in_other), file)
    met.doubt, met.doubt_taint = Doubt(max(one.doubt, other.doubt)), taint
    return met
