"""What a PTX operation does."""

from inspector.ir.effects import Semantics, Space, Unsupported
from inspector.ir.expr import Expr, Op, read
from inspector.ir.operations import Operation, Register, UnreadableError, iter_leaves
from inspector.ir.verify import WIDTHS
from inspector.lift.ptx.opcodes import find_definition
from inspector.lift.ptx.operands import Operands
from inspector.model.code import PtxFunction


def lift_ptx(function: PtxFunction, operation: Operation) -> Semantics:
    operands = Operands(function, operation)
    try:
        guard = operands.value(operation.guard, "pred") if operation.guard else None
    except UnreadableError:
        return Semantics(effect=Unsupported())
    opcode = operation.opcode
    definition = find_definition(opcode.base, opcode.modifiers, opcode.types)
    rule = definition.rule if operation.role != "unknown" else None
    try:
        semantics = rule(operands) if rule else None
    except UnreadableError:
        semantics = None
    semantics = semantics or _unmodelled(operation, definition.writes)
    return Semantics(semantics.assignments, semantics.effect, guard) if guard else semantics


def _unmodelled(operation: Operation, writes: tuple[Space, ...] | None) -> Semantics:
    if operation.role == "pure" and not operation.slot and (opaque := _opaque(operation)):
        return opaque
    if writes is None or operation.slot or operation.role == "unknown":
        return Semantics(effect=Unsupported())
    return Semantics(effect=Unsupported(writes, synchronizes=False))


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
