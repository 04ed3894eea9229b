"""Stops a simulation in a loop that can never end, because nothing in the loop changes its exit conditions."""

from collections.abc import Iterable

from inspector.formats.graph import reachable
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.ir.ssa import Definition, Phi
from inspector.sim.events import Event, Observer
from inspector.sim.launch import DeadlockError


class EndlessLoopDetector(Observer):
    """Holds no state of a launch, so one can serve many."""

    def __init__(self, functions: Iterable[Function]) -> None:
        self._endless = {
            loop.header
            for function in functions
            for loop in function.loops
            if _never_ends_once_repeated(function, loop)
        }

    def on_iteration(self, event: Event, loop: Loop) -> None:
        if loop.header in self._endless and not event.doubt:
            raise DeadlockError(loop.latches[0].operations[-1] if loop.latches[0].operations else None, event.callers)


def _never_ends_once_repeated(function: Function, loop: Loop) -> bool:
    """Every exit is tested in each iteration, on loop-invariant values."""
    blocks, operations = set(loop.iter_blocks()), set(loop.operations)
    exiting = [block for block in blocks if not blocks.issuperset(block.successors)]
    if not all(function.dominators.dominates(block, latch) for block in exiting for latch in loop.latches):
        return False
    if any(each.role == "unknown" or each.opcode.base in ("call", "exit", "trap") for each in operations):
        return False

    def inputs(definition: Definition) -> Iterable[Definition]:
        if isinstance(definition, Operation) and definition in operations:
            return function.ssa.reads[definition].values()
        return ()

    tests: list[Definition] = [block.operations[-1] for block in exiting]
    return not any(
        each.block in blocks if isinstance(each, Phi) else each in operations and each.role not in ("pure", "branch")
        for each in reachable(tests, inputs)
        if each is not None
    )
