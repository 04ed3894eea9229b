"""Integer instructions that PTX and SASS share, composed from the IR's operators."""

from collections.abc import Sequence

from inspector.ir.expr import Expr, Op, binary, compare, concat, constant, extract, invert, resize, select
from inspector.ir.types import integer_type


def unary(op: Op, value: Expr) -> Expr:
    return Expr(op, value.bits, (value,), integer_type(value.bits))


def negate(value: Expr) -> Expr:
    return binary(Op.SUB, constant(0, value.bits), value)


def absolute(value: Expr) -> Expr:
    return binary(Op.MAX, value, negate(value), is_signed=True)


def clamp(value: Expr, low: int, high: int) -> Expr:
    """Of a signed value."""
    return binary(Op.MIN, binary(Op.MAX, value, low, is_signed=True), high, is_signed=True)


def split(value: Expr, bits: int) -> list[Expr]:
    """The fields of a packed value, least significant first."""
    return [extract(value, start, bits) for start in range(0, value.bits, bits)]


def compare_integers(name: str, left: Expr, right: Expr, is_signed: bool) -> Expr:
    """`name` is one of eq, ne, lt, le, gt and ge."""
    if name in ("gt", "ge"):
        name, left, right = name.replace("g", "l"), right, left
    return compare(Op(name), left, right, integer_type(left.bits, is_signed and name in ("lt", "le")))


def multiply_wide(left: Expr, right: Expr, is_signed: bool) -> Expr:
    return binary(Op.MUL, resize(left, 2 * left.bits, is_signed), resize(right, 2 * left.bits, is_signed))


def add_with_carry(left: Expr, right: Expr, carry: Expr | None = None) -> tuple[Expr, Expr]:
    """The sum, and whether it carries out."""
    total = binary(Op.ADD, left, right)
    carries = compare(Op.LT, total, left)
    if carry is None:
        return total, carries
    with_carry = binary(Op.ADD, total, resize(carry, total.bits))
    return with_carry, binary(Op.OR, carries, compare(Op.LT, with_carry, total))


def low_mask(length: Expr, bits: int) -> Expr:
    return invert(binary(Op.SHL, constant(-1, bits), length))


def extend_field(value: Expr, length: Expr, is_signed: bool) -> Expr:
    """Zero-extends or sign-extends the low `length` bits."""
    if not is_signed:
        return binary(Op.AND, value, low_mask(length, value.bits))
    spare = binary(Op.SUB, constant(value.bits, 32), binary(Op.MIN, length, value.bits))
    return binary(Op.SHR, binary(Op.SHL, value, spare), spare, is_signed=True)


def find_leading_bit(value: Expr, is_signed: bool, as_shift: bool) -> Expr:
    """The position of the first bit that differs from the sign, or the shift that moves it to the top. -1 if none."""
    if is_signed:
        value = binary(Op.XOR, value, binary(Op.SHR, value, value.bits - 1, is_signed=True))
    zeros = resize(unary(Op.CLZ, value), 32)
    if as_shift:
        return select(compare(Op.EQ, value, 0), constant(-1, 32), zeros)
    return binary(Op.SUB, constant(value.bits - 1, 32), zeros)


def permute(low: Expr, high: Expr, selector: Expr) -> Expr:
    """Each nibble of the selector picks one of eight bytes. Its top bit replaces that byte by copies of its sign."""
    if selector.value is not None:
        choices = split(low, 8) + split(high, 8)
        choices += [binary(Op.SHR, byte, 7, is_signed=True) for byte in choices]
        return concat(*(choices[(selector.value >> start) & 15] for start in (0, 4, 8, 12)))
    source, picked = concat(low, high), []
    for start in (0, 4, 8, 12):
        nibble = extract(selector, start, 32)
        byte = resize(binary(Op.SHR, source, binary(Op.SHL, binary(Op.AND, nibble, 7), 3)), 8)
        picked.append(select(extract(nibble, 3, 1), binary(Op.SHR, byte, 7, is_signed=True), byte))
    return concat(*picked)


def lookup_table(table: int, inputs: Sequence[Expr]) -> Expr:
    """The bitwise function with this truth table, as in `lop3`. The first input selects the table's upper half."""
    first, rest = inputs[0], inputs[1:]
    half = 1 << len(rest)
    all_true = (1 << half) - 1
    if_clear, if_set = table & all_true, (table >> half) & all_true
    if first.value in (0, (1 << first.bits) - 1):
        if_clear = if_set = if_set if first.value else if_clear

    def of_rest(subtable: int) -> Expr:
        return lookup_table(subtable, rest) if rest else constant(-subtable, first.bits)

    if if_clear == if_set:
        return of_rest(if_set)
    if {if_clear, if_set} == {0, all_true}:
        return first if if_set else invert(first)
    if if_clear ^ if_set == all_true:
        return binary(Op.XOR, first, of_rest(if_clear))
    if 0 in (if_clear, if_set):
        return binary(Op.AND, first if if_set else invert(first), of_rest(if_clear | if_set))
    if all_true in (if_clear, if_set):
        return binary(Op.OR, first if if_set == all_true else invert(first), of_rest(if_clear & if_set))
    return binary(Op.OR, binary(Op.AND, first, of_rest(if_set)), binary(Op.AND, invert(first), of_rest(if_clear)))


def dot_product(left: Sequence[Expr], right: Sequence[Expr], total: Expr, are_signed: tuple[bool, bool]) -> Expr:
    for a, b in zip(left, right, strict=True):
        total = binary(Op.ADD, total, binary(Op.MUL, resize(a, 32, are_signed[0]), resize(b, 32, are_signed[1])))
    return total
