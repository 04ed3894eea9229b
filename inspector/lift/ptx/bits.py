"""Rules for moves, logic, shifts and bit fields."""

from functools import partial

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, binary, compare, concat, constant, extract, invert, resize, select
from inspector.lift.integers import extend_field, find_leading_bit, lookup_table, low_mask, permute, split, unary
from inspector.lift.ptx.definitions import Definition, pure
from inspector.lift.ptx.operands import Operands
from inspector.lift.ptx.type_names import is_signed

# The selector that each mode of `prmt` stands for, by the two low bits of its third operand.
_PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _move(operands: Operands) -> Semantics | None:
    count = len(operands.operation.results)
    if operands.opcode.lanes > 1:
        return operands.assign(operands.vector(0))
    value = operands.source(0)
    if count == 1:
        return operands.assign([value])
    return operands.assign(split(value, value.bits // count)) if count in (2, 4) and value.bits >= 8 * count else None


def _logic(op: Op, operands: Operands) -> Semantics:
    return operands.assign([binary(op, operands.source(0), operands.source(1))])


def _logical_not(operands: Operands) -> Semantics:
    value = operands.source(0)
    return operands.assign([resize(compare(Op.EQ, value, 0), value.bits)])


def _lop3(operands: Operands) -> Semantics:
    value = lookup_table(operands.integer(3), operands.sources(3))
    if logic := operands.choice("and", "or"):
        return operands.assign([value, binary(Op(logic), compare(Op.NE, value, 0), operands.source(4, "pred"))])
    return operands.assign([value])


def _shift(op: Op, operands: Operands) -> Semantics:
    signed = op is Op.SHR and is_signed(operands.opcode.type)
    return operands.assign([binary(op, operands.source(0), operands.source(1, "u32"), signed)])


def _bounded(operands: Operands, index: int) -> Expr:
    """A bit position or a length, after `.wrap` or `.clamp`."""
    amount = operands.source(index, "u32")
    return binary(Op.AND, amount, 31) if operands.has("wrap") else binary(Op.MIN, amount, 32)


def _funnel_shift(operands: Operands) -> Semantics:
    pair, distance = concat(operands.source(0, "b32"), operands.source(1, "b32")), _bounded(operands, 2)
    if operands.has("l"):
        return operands.assign([extract(binary(Op.SHL, pair, distance), 32, 32)])
    return operands.assign([resize(binary(Op.SHR, pair, distance), 32)])


def _count(op: Op, operands: Operands) -> Semantics:
    return operands.assign([resize(unary(op, operands.source(0)), 32)])


def _find_bit(operands: Operands) -> Semantics:
    signed = is_signed(operands.opcode.type)
    return operands.assign([find_leading_bit(operands.source(0), signed, operands.has("shiftamt"))])


def _field(operands: Operands, index: int) -> tuple[Expr, Expr]:
    """The start and the length of a bit field. Only the 32-bit instructions ignore their upper bits."""
    start, length = operands.source(index, "u32"), operands.source(index + 1, "u32")
    return (start, length) if operands.opcode.bits == 64 else (binary(Op.AND, start, 255), binary(Op.AND, length, 255))


def _extract_field(operands: Operands) -> Semantics:
    (start, length), signed = _field(operands, 1), is_signed(operands.opcode.type)
    return operands.assign([extend_field(binary(Op.SHR, operands.source(0), start, signed), length, signed)])


def _insert_field(operands: Operands) -> Semantics:
    (field, into), (start, length) = operands.sources(2), _field(operands, 2)
    mask = binary(Op.SHL, low_mask(length, into.bits), start)
    inserted = binary(Op.AND, binary(Op.SHL, field, start), mask)
    return operands.assign([binary(Op.OR, binary(Op.AND, into, invert(mask)), inserted)])


def _extend(operands: Operands) -> Semantics:
    return operands.assign([extend_field(operands.source(0), _bounded(operands, 1), is_signed(operands.opcode.type))])


def _bit_mask(operands: Operands) -> Semantics:
    return operands.assign([binary(Op.SHL, low_mask(_bounded(operands, 1), 32), _bounded(operands, 0))])


def _permute(operands: Operands) -> Semantics:
    low, high, selector = (operands.source(index, "b32") for index in range(3))
    if mode := operands.choice(*_PERMUTE_MODES):
        first, second, third, fourth = (constant(nibbles, 32) for nibbles in _PERMUTE_MODES[mode])
        is_odd = extract(selector, 0, 1)
        selector = select(extract(selector, 1, 1), select(is_odd, fourth, third), select(is_odd, second, first))
    return operands.assign([permute(low, high, selector)])


OPCODES: dict[str, Definition] = {
    "mov": pure(_move, "v2 v4"),
    **{name: pure(partial(_logic, Op(name))) for name in ("and", "or", "xor")},
    "not": pure(lambda operands: operands.assign([invert(operands.source(0))])),
    "cnot": pure(_logical_not),
    "lop3": pure(_lop3, "and or").reading("T T T u32 pred"),
    "shl": pure(partial(_shift, Op.SHL)).reading("T u32"),
    "shr": pure(partial(_shift, Op.SHR)).reading("T u32"),
    "shf": pure(_funnel_shift, "l r clamp wrap"),
    "popc": pure(partial(_count, Op.POPC)),
    "clz": pure(partial(_count, Op.CLZ)),
    "brev": pure(lambda operands: operands.assign([unary(Op.BREV, operands.source(0))])),
    "bfind": pure(_find_bit, "shiftamt"),
    "bfe": pure(_extract_field).reading("T u32 u32"),
    "bfi": pure(_insert_field).reading("T T u32 u32"),
    "szext": pure(_extend, "clamp wrap"),
    "bmsk": pure(_bit_mask, "clamp wrap"),
    "prmt": pure(_permute, " ".join(_PERMUTE_MODES)),
    "fns": pure(None),
}
