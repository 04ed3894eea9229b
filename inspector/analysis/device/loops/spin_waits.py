"""Recognizes a loop that waits for another thread, or for the hardware."""

from inspector.formats.graph import reachable
from inspector.ir.effects import Load
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.lift.mix import work_of

_IDLE = ("global_load", "shared_load", "generic_load", "constant_load", "atomic", "integer", "move", "branch", "other")


def is_spin_wait(loop: Loop, function: Function) -> bool:
    """Whether the loop computes and stores nothing, and ends only by what it polls."""
    operations = set(loop.operations)
    if loop.children or not loop.exits or any(work_of(operation) not in _IDLE for operation in operations):
        return False

    def inputs(operation: Operation) -> list[Operation]:
        writers = function.ssa.writers(function.ssa.reads[operation].values())
        return [writer for writer in writers if writer in operations]

    return all(any(_polls(each, function) for each in reachable([branch], inputs)) for branch in loop.exits)


def _polls(operation: Operation, function: Function) -> bool:
    """Whether it reads something that may change while the thread waits: a flag, an mbarrier or a clock."""
    if work_of(operation) in ("integer", "branch", "constant_load") or not operation.results:
        return False
    effect = function.semantics(operation).effect
    return effect.order != "weak" if isinstance(effect, Load) else operation.role not in ("pure", "load")
