"""Rules for integer arithmetic."""

from functools import partial

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, binary, compare, constant, extract, invert, read, resize
from inspector.ir.operations import Register
from inspector.lift.integers import (
    absolute,
    add_with_carry,
    clamp,
    dot_product,
    extend_field,
    multiply_wide,
    negate,
    split,
)
from inspector.lift.ptx.definitions import Definition, each, pure
from inspector.lift.ptx.operands import Operands
from inspector.lift.ptx.type_names import is_signed

# As in the hardware, a subtraction sets it when it does not borrow.
CARRY = Register("carry", 1)

_VIDEO = """vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2
    vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4"""


def _saturating(op: Op, left: Expr, right: Expr) -> Expr:
    exact = binary(op, resize(left, 64, is_signed=True), resize(right, 64, is_signed=True))
    return resize(clamp(exact, -(1 << 31), (1 << 31) - 1), 32)


def _sum(operands: Operands, op: Op, left: Expr, right: Expr) -> Semantics | None:
    """The last step of `add`, `sub` and `mad`, and of their forms with a carry."""
    takes_carry = operands.opcode.base.endswith("c")
    if operands.has("sat"):
        return operands.assign([_saturating(op, left, right)]) if operands.opcode.type == "s32" else None
    total, carries = binary(op, left, right), None
    if takes_carry:
        total, carries = add_with_carry(left, right if op is Op.ADD else invert(right), read(CARRY))
    elif operands.has("cc"):
        carries = compare(Op.LT, total, left) if op is Op.ADD else compare(Op.LE, right, left)
    semantics = operands.assign([total])
    return Semantics((*semantics.assignments, (CARRY, carries))) if carries and operands.has("cc") else semantics


def _add(op: Op, operands: Operands) -> Semantics | None:
    if operands.opcode.type.endswith("x2"):
        return None if operands.opcode.modifiers else operands.assign_elementwise(2, partial(binary, op))
    return _sum(operands, op, *operands.sources(2))


def _product(operands: Operands) -> Expr | None:
    (left, right), signed = operands.sources(2), is_signed(operands.opcode.type)
    if operands.opcode.base.endswith("24"):
        left, right = (extend_field(resize(factor, 32), constant(24, 32), signed) for factor in (left, right))
        if operands.has("hi"):
            return extract(multiply_wide(left, right, signed), 16, 32)
    if operands.has("wide"):
        return multiply_wide(left, right, signed) if left.bits < 64 else None
    if operands.has("hi"):
        return binary(Op.MULHI, left, right, signed)
    return binary(Op.MUL, left, right) if operands.has("lo") else None


def _multiply(operands: Operands) -> Semantics | None:
    product = _product(operands)
    return operands.assign([product]) if product else None


def _multiply_add(operands: Operands) -> Semantics | None:
    product = _product(operands)
    return _sum(operands, Op.ADD, product, operands.source(2, f"b{product.bits}")) if product else None


def _divide(op: Op, operands: Operands) -> Semantics:
    left, right = operands.sources(2)
    return operands.assign([binary(op, left, right, is_signed(operands.opcode.type))])


def _extreme(op: Op, operands: Operands) -> Semantics:
    def choose(left: Expr, right: Expr) -> Expr:
        chosen = binary(op, left, right, is_signed(operands.opcode.type))
        return binary(Op.MAX, chosen, 0, is_signed=True) if operands.has("relu") else chosen

    return operands.assign_elementwise(2, choose)


def _absolute_difference(operands: Operands) -> Semantics:
    (left, right, addend), signed = operands.sources(3), is_signed(operands.opcode.type)
    difference = binary(Op.SUB, binary(Op.MAX, left, right, signed), binary(Op.MIN, left, right, signed))
    return operands.assign([binary(Op.ADD, difference, addend)])


def _dot_product(bits: int, operands: Operands) -> Semantics:
    left, right, total = (operands.source(index, "b32") for index in range(3))
    left_type, right_type = operands.types(2)
    factors = split(right, 8)
    if bits == 16:
        factors = factors[2:] if operands.has("hi") else factors[:2]
    return operands.assign(
        [dot_product(split(left, bits), factors, total, (left_type.is_signed, right_type.is_signed))]
    )


OPCODES: dict[str, Definition] = {
    "add": pure(partial(_add, Op.ADD), "sat cc"),
    "sub": pure(partial(_add, Op.SUB), "sat cc"),
    "addc": pure(partial(_add, Op.ADD), "cc"),
    "subc": pure(partial(_add, Op.SUB), "cc"),
    "mul": pure(_multiply, "lo hi wide"),
    "mul24": pure(_multiply, "lo hi"),
    "mad": pure(_multiply_add, "lo hi wide sat cc"),
    "mad24": pure(_multiply_add, "lo hi sat"),
    "madc": pure(_multiply_add, "lo hi cc"),
    "div": pure(partial(_divide, Op.DIV)),
    "rem": pure(partial(_divide, Op.REM)),
    "min": pure(partial(_extreme, Op.MIN), "relu"),
    "max": pure(partial(_extreme, Op.MAX), "relu"),
    "abs": pure(lambda operands: operands.assign_elementwise(1, absolute)),
    "neg": pure(lambda operands: operands.assign_elementwise(1, negate)),
    "sad": pure(_absolute_difference),
    "dp4a": pure(partial(_dot_product, 8)).reading("T T T"),
    "dp2a": pure(partial(_dot_product, 16), "lo hi").reading("T T T"),
    **each(_VIDEO, pure(None, "sat add min max clamp wrap po shr7 shr15 eq ne lt le gt ge")),
}
