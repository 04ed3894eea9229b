"""Runs one batch of blocks. The group at the lowest position goes first, so threads reconverge as early as they can."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from inspector.ir.effects import Barrier, Unsupported
from inspector.ir.linear_loops import as_linear_loop
from inspector.ir.loops import Loop
from inspector.sim.barriers import Barriers
from inspector.sim.events import Doubt
from inspector.sim.execution import CompiledSegment, Executor
from inspector.sim.groups import Frame, Group, merge
from inspector.sim.launch import DeadlockError
from inspector.sim.scalar import run_scalar_loop
from inspector.sim.skipping import FastForward
from inspector.sim.speculation import Speculation, skip_operations
from inspector.sim.state import Batch
from inspector.sim.steps import pass_over
from inspector.sim.values import Indexes, Tainted, Unknown, bits_of, spread, take
from inspector.sim.warps import Exchange, Participant, lane_bits, presence

_Place = tuple[tuple[int, ...], int]  # the positions of the calls in progress and the own position; the frame's id
_Waits = list[tuple[Participant, CompiledSegment]]

_MOST_LATE_ITERATIONS = 64  # that a loop may still run once it is past its budget
_SHORT_LOOP = 12  # the same for a loop whose end is not known; enough for a tree over a block
_HOT_LOOP = 32  # iterations of a single thread, after which compiling the loop for the scalar path pays
_LONGEST_POLL = 256  # iterations, after which a loop that keeps changing memory lets the other threads run


class _LoopRun(Struct):
    may_poll: bool
    start_work: float
    iterations: int = 0
    late_iterations: int = 0
    stores: int = -1  # the launch's count at the last iteration


class Scheduler(Executor):
    def __init__(self, batch: Batch) -> None:
        self._batch, self._state = batch, batch.state
        self._ready: dict[_Place, Group] = {}
        self._barriers = Barriers(batch)
        self._warp_waits: _Waits = []
        self._polling: list[Group] = []  # they wait for another thread's store
        self._stores_seen = 0  # when they last found nothing new
        self._loops: dict[Loop, _LoopRun] = {}

    def run(self) -> Iterator[DeadlockError]:
        """Yields whenever no thread can go on unless another batch changes memory."""
        batch = self._batch
        frame = Frame(self._state.image.program(self._state.symbol))
        frame.population = frame.file.population = batch.alive_count
        self.schedule(Group(batch, frame, batch.layout.threads, 0, frame.file), frame.program.entry)
        idle_state: tuple[object, object] = None, None
        while batch.alive_count:
            self._run_ready()
            if not batch.alive_count or self._release():
                continue
            if self._polling and idle_state != (idle_state := self._snapshot(idle_state)):
                self._wake()
            elif self._warp_waits:
                self._exchange(self._warp_waits, [])
            else:
                yield self._deadlock()
                self._wake()

    def _run_ready(self) -> None:
        ready = self._ready
        while ready:
            self.run_segment(ready.pop(min(ready)))
            if self._polling and self._state.stores != self._stores_seen:
                self._wake()

    def _wake(self) -> None:
        polling, self._polling = self._polling, []
        for group in polling:
            self.schedule(group, group.position)

    def _snapshot(self, previous: tuple[object, object]) -> tuple[object, object]:
        """If this is the same after an iteration, the polling threads will never get further."""
        states = []
        for group in self._polling:
            values = (bits_of(group[each], np.uint8) for each in group.frame.program.long_lived if each.width)
            states.append((group.position, group.threads.tobytes(), [value.tobytes() for value in values]))
        registers = self._state.stores, states
        # A loop's counter may be in local memory, which costs more to compare.
        return registers, self._batch.local_digests() if registers == previous[0] else None

    def _deadlock(self) -> DeadlockError:
        if self._polling:
            group = self._polling[0]
            return DeadlockError(group.frame.program.segment(group.position).block.operations[0], group.frame.callers)
        waiting = self._barriers.first_waiting
        assert waiting, "threads are alive, but neither run nor wait"
        return DeadlockError(waiting.event.operation, waiting.event.callers)

    def schedule(self, group: Group, position: int) -> None:
        frame = group.frame
        if frame.program.only_returns(position) and (position == frame.program.exit or not frame.caller):
            self._return(group, position)
            return
        group.position = position
        place = (*frame.path, position), id(frame)
        other = self._ready.get(place)
        self._ready[place] = group if other is None else merge(other, group)

    def _return(self, group: Group, position: int) -> None:
        frame, caller = group.frame, group.frame.caller
        if position != frame.program.exit and "on_execute" in self._state.observer.wanted:
            operations = frame.program.segment(position).block.operations[-1:]
            self._state.observer.on_execute(group.event(operations[0]), operations, 1)
        if caller is None:
            self.end_threads(group)
            return
        if frame.shares_registers:
            group.frame = caller
        else:
            group = Group(self._batch, caller, group.threads, 0, caller.file)
        self._leave(frame, group.count)
        self.schedule(group, frame.return_position)

    def _leave(self, frame: Frame, count: int) -> None:
        frame.population -= count
        if not frame.shares_registers:
            frame.file.population -= count
        if frame.caller and not frame.population:
            del frame.caller.callees[frame.callers[-1], frame.program]

    def end_threads(self, group: Group) -> None:
        self._batch.is_alive[group.threads] = False
        self._batch.alive_count -= group.count
        self._batch.observer.on_exit(self._batch.layout, group.threads)
        frame: Frame | None = group.frame
        while frame:
            self._leave(frame, group.count)
            frame = frame.caller

    def enter(self, group: Group, frame: Frame, position: int) -> None:
        frame.population += group.count
        if frame.shares_registers:
            group.frame = frame
        else:
            group.write_back()
            frame.file.population += group.count
            group = Group(self._batch, frame, group.threads, position, frame.file)
        self.schedule(group, position)

    def repeat(self, group: Group, loop: Loop) -> None:
        state, program = self._state, group.frame.program
        run = self._loops.get(loop) or self._loops.setdefault(
            loop, _LoopRun(program.may_poll(loop), state.outcome.work)
        )
        run.iterations += 1
        for inner, inner_run in self._loops.items():
            if inner_run.late_iterations and loop in inner.iter_outer():
                inner_run.late_iterations = 0
        if state.outcome.work - run.start_work > state.budget.work_for_loops and not self._fast_forward(
            group, loop, run
        ):
            self._skip_loop(group, loop)
            return
        if "on_iteration" in state.observer.wanted:
            state.observer.on_iteration(group.event(loop.header.operations[0]), loop)
        group.position = program.start_of(loop.header)
        is_idle = run.may_poll and (run.stores == state.stores or run.iterations % _LONGEST_POLL == 0)
        run.stores = state.stores
        if is_idle:
            self._stores_seen = state.stores
            self._polling.append(group)
        elif not (self._is_hot(group, run) and run_scalar_loop(self, group, loop)):
            self.schedule(group, group.position)

    def _is_hot(self, group: Group, run: _LoopRun) -> bool:
        """The scalar path does not tell iterations apart, which whoever accounts for skipped ones needs."""
        counts_skips = "on_skip" in self._state.observer.wanted and not self._state.is_concrete
        return group.count == 1 and run.iterations >= _HOT_LOOP and not run.may_poll and not counts_skips

    def _fast_forward(self, group: Group, loop: Loop, run: _LoopRun) -> bool:
        """Moves a group to a loop's last iterations. False if it is not known where the loop ends."""
        program = group.frame.program
        if (loop, FastForward) not in program.compiled:
            linear = as_linear_loop(program.function, loop)
            program.compiled[loop, FastForward] = linear and FastForward(linear)
        fast_forward = program.compiled[loop, FastForward]
        plan = fast_forward.plan(group) if isinstance(fast_forward, FastForward) else None
        run.late_iterations += 1
        if plan is None or run.late_iterations > _MOST_LATE_ITERATIONS:
            return run.late_iterations <= _SHORT_LOOP
        skips, registers = plan
        if skips.any():
            self._note_skip(group, loop, skips)
            group.update(registers)
        return True

    def _note_skip(self, group: Group, loop: Loop, iterations: Indexes | None) -> None:
        first = loop.header.operations[0]
        self._state.outcome.skipped_loops[first] = None
        self._state.observer.on_skip(group.event(first), loop, iterations)
        skip_operations(group, loop.operations, Unknown.SKIPPED.value)

    def _skip_loop(self, group: Group, loop: Loop) -> None:
        program, skipped = group.frame.program, Tainted(None, Unknown.SKIPPED.value, is_uniform=True)
        self._note_skip(group, loop, None)
        exits = program.exits_of(loop)
        if len(exits) == 1:
            self.schedule(group, exits[0])
            return
        speculation = Speculation(group.frame, group.position, program.join_after(loop.header, loop))
        speculation.spread_to(group, exits, skipped)
        self._finish_speculation(group, speculation)

    def branch_on_unknown(self, group: Group, compiled: CompiledSegment, condition: Tainted) -> None:
        is_unknown = spread(condition.taint, group.count) != 0
        # A warp's request is known only if all of its threads are, so a warp is in doubt as a whole.
        is_doubtful = np.isin(group.threads >> 5, group.threads[is_unknown] >> 5)
        doubtful, certain = group.split(is_doubtful)
        if certain is not None:
            self.branch(certain, compiled, take(condition, np.flatnonzero(~is_doubtful)))
        assert doubtful is not None
        own = take(condition, np.flatnonzero(is_doubtful))
        assert isinstance(own, Tainted)
        segment, program = compiled.segment, group.frame.program
        join = program.join_after(segment.block) if compiled.last.targets else segment.following
        speculation = Speculation(group.frame, group.position, join)
        speculation.branch_on_unknown(doubtful, compiled, own)
        self._finish_speculation(doubtful, speculation)

    def jump_to_unknown(self, group: Group, compiled: CompiledSegment, index: Tainted) -> None:
        speculation = Speculation(group.frame, group.position, group.frame.program.join_after(compiled.segment.block))
        speculation.jump_to_unknown(group, compiled, index)
        self._finish_speculation(group, speculation)

    def _finish_speculation(self, group: Group, speculation: Speculation) -> None:
        joined = speculation.run()
        survives = np.isin(group.threads, joined.threads if joined is not None else [])
        if not survives.all():
            self.end_threads(group.sibling(group.threads[~survives]))
        if joined is not None:
            joined.write_back()
            group.file.update(joined.file)
            result = group.sibling(joined.threads)
            result.doubt, result.doubt_taint = Doubt.NONE, 0
            self.schedule(result, joined.position)

    def wait_at_barrier(self, group: Group, compiled: CompiledSegment, barrier: Barrier) -> None:
        numbers = compiled.evaluate(barrier.number, group)
        counts = compiled.evaluate(barrier.threads, group) if barrier.threads else np.uint32(0)
        if isinstance(numbers, Tainted) or isinstance(counts, Tainted):
            pass_over(group, compiled.last, Unsupported(("shared",)), "a barrier whose number is unknown")
            self.schedule(group, compiled.segment.following)
            return
        keys = spread(
            numbers.astype(np.intp) << 32 | counts.astype(np.intp), group.count if np.ndim(numbers | counts) else 1
        )
        distinct = np.unique(keys).tolist()
        if len(distinct) > 1:
            group.write_back()
        for key in distinct:
            part = group if len(distinct) == 1 else group.sibling(group.threads[keys == key])
            number, expected = divmod(key, 1 << 32)
            self._barriers.arrive(part, compiled, barrier, number, expected or None)
            if not barrier.waits:
                self.resume(part, compiled)
        if barrier.threads:  # the same number may be used again before all other threads have stopped
            self._release_barriers()

    def wait_for_warp(self, participant: Participant, compiled: CompiledSegment) -> None:
        if participant.masks is None or participant.group.count == self._batch.alive_count:
            self._exchange([(participant, compiled)], self._warp_waits)
        else:
            self._release_warps([(participant, compiled)], self._warp_waits)

    def _release(self) -> bool:
        waits, self._warp_waits = self._warp_waits, []
        for kind in dict.fromkeys(type(participant.sync.effect) for participant, _ in waits):
            self._release_warps([wait for wait in waits if type(wait[0].sync.effect) is kind], self._warp_waits)
        if not self._ready:
            self._release_barriers()
        return bool(self._ready) or not self._batch.alive_count

    def _release_barriers(self) -> None:
        for arrival in list(self._barriers.iter_released()):
            self.resume(arrival.group, arrival.compiled)

    def _release_warps(self, waits: _Waits, others: _Waits) -> None:
        """Lets the threads go on whose partners are all among `waits`. The rest are added to `others`."""
        missing = lane_bits(self._batch.is_alive & ~presence([participant for participant, _ in waits]))
        complete: _Waits = []
        for participant, compiled in waits:
            sync = participant.sync
            parts = participant.group.split(participant.absent(missing) == 0)
            for part, queue in zip(parts, (complete, others), strict=True):
                if part is not None:
                    queue.append((Participant(part, sync, sync.masks(part)), compiled))
        self._exchange(complete, others)

    def _exchange(self, waits: _Waits, remaining: _Waits) -> None:
        self._warp_waits = remaining
        for kind in dict.fromkeys(type(participant.sync.effect) for participant, _ in waits):
            Exchange([participant for participant, _ in waits if type(participant.sync.effect) is kind]).run()
        for participant, compiled in waits:
            self.resume(participant.group, compiled)
