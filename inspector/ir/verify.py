"""Checks lifted semantics before anything trusts them. A failure is a bug in the lifter, never in the input."""

from inspector.ir.effects import Semantics, Store
from inspector.ir.expr import Expr, Op
from inspector.ir.operations import Operation

WIDTHS = frozenset({1, 8, 16, 32, 64})

_COMPARISONS = frozenset({Op.EQ, Op.NE, Op.LT, Op.LE})
_SHIFTS = frozenset({Op.SHL, Op.SHR})
# The operators whose operands all have the type of their result, by the number of operands.
_UNIFORM = {
    **dict.fromkeys((Op.POPC, Op.CLZ, Op.BREV, Op.FSQRT, Op.FNEG, Op.FABS, Op.FROUND, Op.FLUSH), 1),
    **dict.fromkeys((Op.ADD, Op.SUB, Op.MUL, Op.MULHI, Op.DIV, Op.REM, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR), 2),
    **dict.fromkeys((Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMIN, Op.FMAX), 2),
    Op.FMA: 3,
}


class VerificationError(AssertionError):
    def __init__(self, operation: Operation, problem: str) -> None:
        super().__init__(f"`{operation.instruction}` was lifted wrongly: {problem}")


def verify(operation: Operation, semantics: Semantics) -> None:
    effect = semantics.effect
    result_bits = effect.result_bits if effect else ()
    for register, value in semantics.assignments:
        if register.width != value.bits:
            raise VerificationError(operation, f"{value.bits} bits are assigned to {register.name}")
    if semantics.guard and semantics.guard.bits != 1:
        raise VerificationError(operation, "its guard is not a predicate")
    if isinstance(effect, Store) and len({value.bits for value in effect.values}) != 1:
        raise VerificationError(operation, "it stores elements of different widths")
    for expression in semantics.iter_expressions():
        for node in expression.walk():
            if not _is_well_typed(node, result_bits):
                raise VerificationError(operation, f"the widths of {node.op.name} do not fit")


def _is_well_typed(node: Expr, result_bits: tuple[int, ...]) -> bool:
    op, widths = node.op, [operand.bits for operand in node.operands]
    typed = node.type.bits if node.type else None
    if node.bits not in WIDTHS:
        return False
    if op is Op.RESULT:
        return node.index < len(result_bits) and result_bits[node.index] == node.bits
    if op in _UNIFORM:
        return typed == node.bits and widths == [typed] * _UNIFORM[op]
    if op in _COMPARISONS:
        return node.bits == 1 and widths == [typed, typed]
    if op in _SHIFTS:
        return len(widths) == 2 and widths[0] == typed == node.bits
    if op in (Op.RESIZE, Op.CONVERT):
        return widths == [typed]
    if op is Op.SELECT:
        return widths == [1, node.bits, node.bits]
    return op is not Op.CONCAT or widths == [node.bits // 2] * 2
