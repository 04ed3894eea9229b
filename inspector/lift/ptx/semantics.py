"""What a PTX operation does. Each module of rules has a table that is keyed by the opcode's base."""

from inspector.ir.effects import Semantics, Space, Unsupported
from inspector.ir.expr import Expr, Op, read
from inspector.ir.operations import Operation, Register, UnreadableError, iter_leaves
from inspector.ir.verify import WIDTHS
from inspector.lift.ptx import control, memory, warps
from inspector.lift.ptx.operands import Operands, Rule
from inspector.model.code import PtxFunction

_RULES: dict[str, Rule] = control.RULES | memory.RULES | warps.RULES
# What the effects without a rule can write, where that is less than everything.
_WRITES: dict[str, tuple[Space, ...]] = {"wgmma": (), "sust": ("global",), "sured": ("global",), "setmaxnreg": ()}


def lift_ptx(function: PtxFunction, operation: Operation) -> Semantics:
    operands = Operands(function, operation)
    try:
        guard = operands.value(operation.guard, "pred") if operation.guard else None
    except UnreadableError:
        return Semantics(effect=Unsupported())
    rule = _RULES.get(operation.opcode.base) if operation.role != "unknown" else None
    try:
        semantics = rule(operands) if rule else None
    except UnreadableError:
        semantics = None
    semantics = semantics or _unmodelled(operation)
    return Semantics(semantics.assignments, semantics.effect, guard) if guard else semantics


def _unmodelled(operation: Operation) -> Semantics:
    if operation.role == "pure" and not operation.slot and (opaque := _opaque(operation)):
        return opaque
    writes = () if operation.role in ("pure", "load") and not operation.slot else _WRITES.get(operation.opcode.base)
    return Semantics(effect=Unsupported() if writes is None else Unsupported(writes, synchronizes=False))


def _opaque(operation: Operation) -> Semantics | None:
    """Each result as an uninterpreted function of the registers that the instruction reads."""
    inputs = [*(r for source in operation.sources for r in iter_leaves(source)), *operation.implicit]
    registers = [leaf for leaf in inputs if isinstance(leaf, Register) and leaf.width]
    outputs = [register for register in operation.results + operation.clobbers if register]
    if not WIDTHS.issuperset(register.width for register in registers + outputs):
        return None
    spelling = operation.instruction.opcode, *(repr(leaf) for leaf in inputs if not isinstance(leaf, Register))
    operands = tuple(map(read, registers))
    values = (Expr(Op.OPAQUE, output.width, operands, attribute=(*spelling, n)) for n, output in enumerate(outputs))
    return Semantics(tuple(zip(outputs, values, strict=True)))
