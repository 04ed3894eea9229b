"""Pairs each copy of a loop's iteration with the wait that covers it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from inspector.analysis.device.loops.origins import InlineChain, chain_of
from inspector.analysis.device.pipeline.routes import steady_route, weight_of
from inspector.analysis.device.pipeline.walk import Step, Walk
from inspector.formats.graph import reachable
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation, Register
from inspector.lift.scoreboards import Scoreboards, State
from inspector.lift.transfers import ASYNC_LOADS, groups_left_by, signals_mbarrier, tests_mbarrier, transfer_of

_COMPARED_ITERATIONS = 3
_MOST_STAGES = 16


class Wait(NamedTuple):
    position: int  # among the steps
    is_certain: bool = True  # false if the number of groups that it leaves is chosen at run time


class Waits:
    """The steps start with the busiest of the loop's first iterations, and go on as far as a wait is looked for."""

    def __init__(self, function: Function, loop: Loop, polls: Collection[Operation]) -> None:
        """`polls` are the operations of the function's spin waits."""
        self._function, self._loop, self._polls = function, loop, polls
        self._walk, self._route = Walk(function, loop.header), steady_route(function, loop)
        self._first = [self._walk.next_iteration(self._route) for _ in range(_COMPARED_ITERATIONS)]

        def rank(number: int) -> tuple[bool, bool, int]:
            operations = [step.operation for step in self._first[number]]
            return any(map(transfer_of, operations)), number > 0, sum(map(weight_of, operations))

        busiest = max(range(_COMPARED_ITERATIONS), key=rank)
        self.iteration = [step.operation for step in self._first[busiest]]
        self.steps = [step for iteration in self._first[busiest:] for step in iteration]
        self.copies = {at: each for at, each in enumerate(self.iteration) if transfer_of(each) and each not in polls}

    def pair(self) -> dict[int, Wait]:
        """For the position of each copy that has one."""
        found: dict[int, Wait] = {}
        for copy, wait in (*self._iter_first_uses(), *self._iter_group_waits(), *self._iter_mbarrier_waits()):
            found[copy] = min(wait, found.get(copy, wait))
        return found

    def _iter_steps(self, iterations: int = _MOST_STAGES) -> Iterator[tuple[int, Step]]:
        for position in count():
            if position == len(self.steps):
                self.steps += self._walk.next_iteration(self._route)
            if position >= min(len(self.steps), (1 + iterations) * len(self.iteration)):
                return
            yield position, self.steps[position]

    def _iter_first_uses(self) -> Iterator[tuple[int, Wait]]:
        if "load" not in map(transfer_of, self.copies.values()):
            return
        loading: dict[Register | None, int] = {}
        for position, (operation, is_guess, _) in self._iter_steps():
            yield from ((loading.pop(each), Wait(position)) for each in operation.uses if each in loading)
            if position in self.copies and transfer_of(operation) == "load":
                loading |= dict.fromkeys(operation.results, position)
            elif not is_guess:
                for register in operation.results:
                    loading.pop(register, None)
            if not loading and position >= len(self.iteration):
                return

    def _iter_group_waits(self) -> Iterator[tuple[int, Wait]]:
        grouped = {at: each for at, each in self.copies.items() if transfer_of(each) not in ("load", "TMA load")}
        if not grouped:
            return
        scoreboards, state, switches = Scoreboards(self._function), State(), self._switches()
        pending: dict[Operation, int] = {}
        guessed: set[InlineChain] = set()
        for position, (operation, is_guess, _) in self._iter_steps():
            if is_guess:
                guessed.add(chain_of(operation)[-1:])
            covered = [
                hold.operation for hold in scoreboards.holds(scoreboards.step(state, operation)) if hold.is_result
            ]
            is_certain = groups_left_by(operation) is None or chain_of(operation)[-1:] not in guessed & switches
            for copy in covered if is_certain else list(pending):
                if copy in pending:
                    yield pending.pop(copy), Wait(position, is_certain)
            if position in grouped:
                pending[operation] = position
            if not pending and position >= len(self.iteration):
                return

    def _switches(self) -> set[InlineChain]:
        """The lines that choose among many waits, as `cuda::pipeline` does. Two are the steady state and the end."""
        counts: defaultdict[InlineChain, set[int]] = defaultdict(set)
        for operation in self._loop.operations:
            if (left := groups_left_by(operation)) is not None:
                counts[chain_of(operation)[-1:]].add(left)
        return {call for call, own in counts.items() if len(own) > 2}

    def _iter_mbarrier_waits(self) -> Iterator[tuple[int, Wait]]:
        """A TMA load names its mbarrier. One instruction names it for all of the thread's earlier `cp.async`."""
        if not any(map(signals_mbarrier, self.iteration)):
            return
        unassigned: list[int] = []
        signalling: dict[int, list[int]] = {}  # by the mbarrier's address
        for position, (operation, _, address) in self._iter_steps():
            if transfer_of(operation) == "cp.async":
                unassigned.append(position)
            elif signals_mbarrier(operation):
                own, unassigned = ([position], unassigned) if transfer_of(operation) else (unassigned, [])
                if address is not None and (own := [copy for copy in own if copy in self.copies]):
                    signalling.setdefault(address, []).extend(own)
            elif tests_mbarrier(operation) or (operation in self._polls and operation.opcode.base == "LDS"):
                if address is None and signalling:  # it may cover any of them
                    return
                yield from ((copy, Wait(position)) for copy in signalling.pop(address or 0, ()))
            if not signalling and position >= 2 * len(self.iteration):
                return

    def iter_producers(self) -> Iterator[tuple[Operation, Operation | None]]:
        """The copies that other warps issue in a loop, each with this loop's wait for the same mbarrier."""
        tests = {step.mbarrier: step.operation for step in reversed(self._first[0]) if tests_mbarrier(step.operation)}
        consumers = [
            block for block in self._loop.iter_blocks() if not set(tests.values()).isdisjoint(block.operations)
        ]
        if not consumers:
            return
        related = {*reachable(consumers, _forward_successors), *reachable(consumers, _forward_predecessors)}
        for block in (block for loop in self._function.loops for block in loop.blocks if block not in related):
            if loads := {each for each in block.operations if transfer_of(each) in ASYNC_LOADS} - set(self.iteration):
                for operation, _, address in Walk(self._function, block).iter_steps(block.operations):
                    if operation in loads:
                        yield operation, None if address is None else tests.get(address)


def _forward_successors(block: Block) -> list[Block]:
    return [successor for successor in block.successors if successor.rank > block.rank]


def _forward_predecessors(block: Block) -> list[Block]:
    return [edge.source for edge in block.forward_edges]
