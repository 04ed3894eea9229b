"""What a SASS operation does, from sm_70 on. Each module of rules has a table that is keyed by the opcode's base.

SASS is simulated to find the addresses of accesses and to count instructions, so a result that no address usually
depends on, such as half-precision or tensor-core arithmetic, is left opaque.
"""

from inspector.ir.effects import Semantics, Space, Unsupported
from inspector.ir.expr import TRUE, Expr, Op, binary, read
from inspector.ir.operations import Operation, UnreadableError
from inspector.lift.sass import control, floats, integers, memory
from inspector.lift.sass.decode import TableIndex
from inspector.lift.sass.operands import Operands, Rule, combine
from inspector.lift.warps import LANE
from inspector.model.code import SassFunction

_RULES: dict[str, Rule] = integers.RULES | floats.RULES | memory.RULES | control.RULES
# The memory that the effects without a rule can write, where that is less than all of it.
_WRITES: dict[str, tuple[Space, ...]] = {
    **dict.fromkeys(("USETMAXREG", "LDTM", "STTM", "UTCHMMA", "UTCIMMA", "UTCQMMA", "UTCOMMA", "UTCCP"), ()),
    **dict.fromkeys(("SUST", "SURED", "SUATOM", "UTMASTG", "UTMAREDG"), ("global",)),
    **dict.fromkeys(("UTMALDG", "STSM"), ("shared",)),
}
_REGISTERS_ONLY = {"BMOV", "CS2R", "CS2UR", "MOVM", "FSWZADD"}  # and the matrix products


def lift_sass(function: SassFunction, operation: Operation) -> Semantics:
    operands = Operands(function, operation)
    try:
        guard = operands.integer(operation.guard, 1) if operation.guard else TRUE
    except UnreadableError:
        return Semantics(effect=Unsupported())
    semantics = _modelled(operands) or _unmodelled(operation)
    guard = combine(Op.AND, semantics.guard, guard) if semantics.guard else guard
    return Semantics(semantics.assignments, semantics.effect, None if guard == TRUE else guard)


def _modelled(operands: Operands) -> Semantics | None:
    operation = operands.operation
    if isinstance(table := operation.detail, TableIndex) and operation.role != "branch":
        return operands.assign(binary(Op.SHR, read(table.offset), 2))
    rule = _RULES.get(operation.opcode.base)
    try:
        return rule(operands) if rule else None
    except UnreadableError:
        return None


def _unmodelled(operation: Operation) -> Semantics:
    base = operation.opcode.base
    if operation.role == "pure" or base in _REGISTERS_ONLY or (base.endswith("MMA") and base not in _WRITES):
        return _opaque(operation)
    if operation.role == "load" or base in _WRITES:
        return Semantics(effect=Unsupported(_WRITES.get(base, ()), synchronizes=False))
    # A barrier or a bulk copy never touches the stack, where spilled registers are.
    return Semantics(effect=Unsupported() if base == "CALL" else Unsupported(("global", "shared")))


def _opaque(operation: Operation) -> Semantics:
    inputs = tuple(map(read, operation.uses))
    if operation.role != "pure" or operation.opcode.base == "S2R":
        inputs += (LANE,)  # the result may differ between threads whose operands are equal
    spelling = operation.instruction.opcode, *operation.instruction.operands
    outputs = dict.fromkeys(register for register in operation.results + operation.clobbers if register)
    return Semantics(tuple((r, Expr(Op.OPAQUE, r.width, inputs, attribute=(*spelling, r.name))) for r in outputs))
