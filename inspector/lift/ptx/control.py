"""Rules for branches, calls, barriers and fences."""

from inspector.ir.effects import Barrier, Call, Exit, Fence, Jump, Return, Semantics, Trap, WarpSync
from inspector.ir.expr import Op, compare, result
from inspector.ir.operations import Compound
from inspector.lift.ptx.definitions import Definition, branch, each, effect
from inspector.lift.ptx.memory import scope_of
from inspector.lift.ptx.operands import Operands


def _call(operands: Operands) -> Semantics:
    operation = operands.operation
    listed = operation.sources[1] if len(operands) > 1 else None
    arguments = listed.parts if isinstance(listed, Compound) and listed.shape == "(" else ()
    returns = tuple(operands.variable(value) for value in operation.results if value)
    return Semantics(effect=Call(operands.source(0, "b64"), tuple(map(operands.variable, arguments)), returns))


def _barrier(operands: Operands) -> Semantics | None:
    if operands.has("cluster"):
        return None
    if operands.has("warp"):
        return Semantics(effect=WarpSync(operands.source(0, "b32")))
    votes = operands.has("red")
    number = operands.source(0, "b32")
    threads = operands.source(1, "b32") if len(operands) > 1 + votes else None
    if not votes:
        return Semantics(effect=Barrier(number, threads, waits=not operands.has("arrive")))
    barrier = Barrier(number, threads, vote=operands.source(len(operands) - 1, "pred"))
    true_votes, false_votes = result(0, 32), result(1, 32)
    if operands.has("popc"):
        return operands.assign([true_votes], barrier)
    outcome = compare(Op.EQ, false_votes, 0) if operands.has("and") else compare(Op.NE, true_votes, 0)
    return operands.assign([outcome], barrier)


def _fence(operands: Operands) -> Semantics:
    """A proxy fence orders one thread's own accesses, which the simulator never reorders."""
    return Semantics() if operands.has("proxy") else Semantics(effect=Fence(scope_of(operands)))


def _hint(operands: Operands) -> Semantics:
    return Semantics()


OPCODES: dict[str, Definition] = {
    "bra": branch(lambda operands: Semantics(effect=Jump())),
    "brx": branch(lambda operands: Semantics(effect=Jump(operands.source(0, "b32")))),
    "ret": branch(lambda operands: Semantics(effect=Return())),
    "exit": effect(lambda operands: Semantics(effect=Exit())),
    "call": effect(_call),
    **each("trap brkpt", effect(lambda operands: Semantics(effect=Trap()))),
    **each("bar barrier", effect(_barrier).reading("u32")),
    **each("bar.red barrier.red", effect(_barrier, has_result=True).reading("u32")),
    **each("membar fence", effect(_fence)),
    "nanosleep": effect(_hint).reading("u32"),
    **each("pmevent prefetch prefetchu applypriority griddepcontrol", effect(_hint)),
}
