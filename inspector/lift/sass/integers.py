"""Rules for integer arithmetic, logic and moves. A uniform instruction shares the rule of its ordinary form."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import zip_longest

from inspector.ir.effects import Semantics
from inspector.ir.expr import (
    FALSE,
    TRUE,
    Expr,
    Op,
    binary,
    compare,
    concat,
    constant,
    extract,
    invert,
    read,
    resize,
    select,
)
from inspector.ir.operations import Compound, Literal, Operand, Operation
from inspector.lift.integers import (
    absolute,
    add_with_carry,
    compare_integers,
    dot_product,
    extend_field,
    find_leading_bit,
    lookup_table,
    low_mask,
    multiply_wide,
    permute,
    split,
    unary,
)
from inspector.lift.sass.decode import PREDICATE_COUNT, register
from inspector.lift.sass.operands import Operands, Rule, add, allowing, combine

_COMPARISONS = ("EQ", "NE", "LT", "LE", "GT", "GE")
_Term = tuple[Expr, bool]  # a value, and whether it is subtracted


def _term(operands: Operands, operand: Operand, bits: int) -> _Term:
    if isinstance(operand, Compound) and operand.shape == "-":
        return operands.integer(operand.parts[0], bits), True
    return operands.integer(operand, bits), operand in (Literal("-RZ"), Literal("-URZ"))


def _sum(terms: Sequence[_Term], carries: Sequence[Expr]) -> list[Expr]:
    """The sum, whether it carries out, and whether it carries out twice. Subtracting x adds ~x + 1."""
    bits, carries = terms[0][0].bits, [carry for carry in carries if carry != FALSE]
    added = [value for value, is_subtracted in terms if not is_subtracted]
    subtracted = [value for value, is_subtracted in terms if is_subtracted]
    total = add(*added, *(resize(carry, bits) for carry in carries), constant(0, bits))
    total = reduce(partial(binary, Op.SUB), subtracted, total)
    addends = [value for value in added if value.value != 0] + list(map(invert, subtracted))
    zero = constant(0, bits)
    running, once, twice = addends[0] if addends else zero, FALSE, FALSE
    for addend, carry in zip_longest(addends[1:], carries + [TRUE] * len(subtracted)):
        running, carried = add_with_carry(running, addend or zero, carry)
        once, twice = combine(Op.OR, carried, once), FALSE if once == FALSE else binary(Op.AND, once, carried)
    return [total, once, twice]


def _add(operands: Operands) -> Semantics:
    numbers, carries = operands.partition()
    return operands.assign(*_sum([_term(operands, number, operands.bits) for number in numbers], carries))


def _multiply_add(operands: Operands) -> Semantics | None:
    numbers, carries = operands.partition()
    if len(numbers) != 3:
        return None
    left, right, is_wide = operands.integer(numbers[0]), operands.integer(numbers[1]), operands.has("WIDE", "HI")
    if 0 in (left.value, right.value):  # ptxas also moves and adds with the multiplier
        product = constant(0, 64 if is_wide else 32)
    elif is_wide:
        product = multiply_wide(left, right, operands.is_signed)
    else:
        product = left if right.value == 1 else binary(Op.MUL, left, right)
    total, carried, _ = _sum([(product, False), _term(operands, numbers[2], product.bits)], carries)
    return operands.assign(extract(total, 32, 32) if operands.has("HI") else total, carried)


def _shift_add(operands: Operands) -> Semantics | None:
    """`LEA d, a, b, [high,] distance`. A sign on `a` applies after the shift."""
    numbers, carries = operands.partition()
    has_high = operands.has("HI") and not operands.has("SX32")
    if len(numbers) != 3 + has_high:
        return None
    first, sign = numbers[0], ""
    if isinstance(first, Compound) and first.shape in ("-", "~"):
        sign, first = first.shape, first.parts[0]
    value, distance = operands.integer(first), operands.integer(numbers[-1])
    if operands.has("HI"):
        wide = concat(value, operands.integer(numbers[2])) if has_high else resize(value, 64, is_signed=True)
        shifted = extract(binary(Op.SHL, wide, distance), 32, 32)
    else:
        shifted = binary(Op.SHL, value, distance)
    terms = [(invert(shifted) if sign == "~" else shifted, sign == "-"), _term(operands, numbers[1], 32)]
    return operands.assign(*_sum(terms, carries))


def _funnel_shift(operands: Operands) -> Semantics:
    low, distance, high = map(operands.integer, operands.take(3))
    op, signed = Op.SHL if operands.has("L") else Op.SHR, operands.has("R") and operands.is_signed
    if operands.has("W"):
        distance = binary(Op.AND, distance, operands.bits - 1)
    if operands.has("HI") == (op is Op.SHR):  # the other word contributes nothing
        return operands.assign(binary(op, high if op is Op.SHR else low, distance, signed))
    if distance.value is None or distance.value > operands.bits:
        distance = binary(Op.MIN, distance, operands.bits)
    shifted = binary(op, concat(low, high), distance, signed)
    return operands.assign(extract(shifted, 32 if operands.has("HI") else 0, 32))


def set_predicates(operands: Operands, outcome: Expr, other: Expr) -> Semantics | None:
    """The second result of a comparison uses the opposite outcome."""
    logic = operands.choice("AND", "OR", "XOR")
    if not logic:
        return None
    return operands.assign(*(combine(Op[logic], each, other) for each in (outcome, invert(outcome))))


def _compare(operands: Operands) -> Semantics | None:
    """With `.EX` it compares upper words, and its last operand is the outcome for the lower ones."""
    name, (a, b, *predicates) = operands.choice(*_COMPARISONS), operands.take(3 + operands.has("EX"))
    if not name:
        return None
    left, right = operands.integer(a, operands.bits), operands.integer(b, operands.bits)
    outcome = compare_integers(name.lower(), left, right, operands.is_signed)
    if operands.has("EX"):
        outcome = select(compare(Op.EQ, left, right), operands.integer(predicates[1], 1), outcome)
    return set_predicates(operands, outcome, operands.integer(predicates[0], 1))


def _logic(operands: Operands) -> Semantics:
    *inputs, table, other = operands.take(5)
    value = lookup_table(operands.integer(table).value or 0, list(map(operands.integer, inputs)))
    logic = Op.AND if operands.has("PAND") else Op.OR
    return operands.assign(value, combine(logic, compare(Op.NE, value, 0), operands.integer(other, 1)))


def _predicate_logic(operands: Operands) -> Semantics:
    sources = operands.take(5)
    inputs = [operands.integer(source, 1) for source in sources[:3]]
    return operands.assign(*(lookup_table(operands.integer(table).value or 0, inputs) for table in sources[3:]))


def _extreme(operands: Operands) -> Semantics | None:
    """The predicate asks for the minimum. The 64-bit form has a second one, which has only been seen false."""
    numbers, predicates = operands.partition()
    if not predicates or predicates[1:] not in ([], [FALSE]) or len(numbers) < 2:
        return None
    is_packed, is_signed = operands.has("U16x2", "S16x2"), operands.is_signed and not operands.has("U16x2")

    def extreme(*given: Expr) -> Expr:
        values = [add(*given[:2]), *given[2:]] if operands.operation.opcode.base == "VIADDMNMX" else given
        least, greatest = (reduce(partial(binary, op, is_signed=is_signed), values) for op in (Op.MIN, Op.MAX))
        chosen = choose(predicates[0], least, greatest)
        return binary(Op.MAX, chosen, 0, is_signed=True) if operands.has("RELU") else chosen

    parts = (split(operands.integer(number, operands.bits), 16 if is_packed else operands.bits) for number in numbers)
    return operands.assign(concat(*map(extreme, *parts)))


def writes_low_half(operation: Operation) -> bool:
    """Whether it is how ptxas assigns an 8- or 16-bit variable."""
    operands = operation.instruction.operands
    return operation.opcode.base == "PRMT" and operands[2:] == ("0x7610", *operands[:1]) and bool(operation.results)


def choose(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    if condition.value is None:
        return select(condition, if_true, if_false)
    return if_true if condition.value else if_false


def _select(operands: Operands) -> Semantics:
    *choices, condition = operands.take(3)
    if_true, if_false = (operands.integer(choice, operands.bits) for choice in choices)
    return operands.assign(choose(operands.integer(condition, 1), if_true, if_false))


def _move(operands: Operands) -> Semantics:
    """A move to a uniform register is one too: ptxas uses it only for a value that the whole warp shares."""
    (source,) = operands.take(1)
    bits = 32 * max(1, len(operands.operation.results))
    return operands.assign(operands.integer(source, min(bits, 64)))


def _unary(operands: Operands) -> Semantics:
    (value,) = map(operands.integer, operands.take(1))
    base = operands.operation.opcode.base
    if base == "FLO":
        return operands.assign(find_leading_bit(value, operands.is_signed, operands.has("SH")))
    return operands.assign(absolute(value) if base == "IABS" else unary(Op[base], value))


def _length(operands: Operands, operand: Operand) -> Expr:
    length = operands.integer(operand)
    return binary(Op.AND, length, 31) if operands.has("W") else length


def _bit_mask(operands: Operands) -> Semantics:
    start, length = (_length(operands, source) for source in operands.take(2))
    return operands.assign(binary(Op.SHL, low_mask(length, 32), start))


def _extend(operands: Operands) -> Semantics:
    value, length = operands.take(2)
    return operands.assign(extend_field(operands.integer(value), _length(operands, length), operands.is_signed))


def _permute(operands: Operands) -> Semantics:
    low, selector, high = map(operands.integer, operands.take(3))
    return operands.assign(permute(low, high, selector))


def _dot_product(operands: Operands) -> Semantics:
    left, right, total = map(operands.integer, operands.take(3))
    are_signed = operands.modifiers[-2] == "S8", operands.modifiers[-1] == "S8"
    return operands.assign(dot_product(split(left, 8), split(right, 8), total, are_signed))


def _masked_predicates(operands: Operands) -> list[int]:
    mask = operands.integer(operands.sources[-1]).value or 0
    return [number for number in range(PREDICATE_COUNT) if (mask >> number) & 1]


def _predicate_file(operands: Operands) -> str:
    return "UP" if operands.operation.opcode.base.startswith("U") else "P"


def _pack_predicates(operands: Operands) -> Semantics:
    """`P2R d, PR, rest, mask` copies the masked predicates into one byte of `rest`."""
    _, rest, _ = operands.take(3)
    start = 8 * int(operands.modifiers[0][1]) if operands.modifiers else 0
    numbers, file = _masked_predicates(operands), _predicate_file(operands)
    packed = binary(Op.AND, operands.integer(rest), ~sum(1 << (start + number) for number in numbers))
    for number in numbers:
        packed = binary(Op.OR, packed, binary(Op.SHL, resize(read(register(file, number)), 32), start + number))
    return operands.assign(packed)


def _unpack_predicates(operands: Operands) -> Semantics:
    packed, file = operands.integer(operands.take(2)[0], 8), _predicate_file(operands)
    return Semantics(tuple((register(file, n), extract(packed, n, 1)) for n in _masked_predicates(operands)))


_TYPES = "U32 S32 U64 S64"
RULES: dict[str, Rule] = {
    **dict.fromkeys(("IADD", "IADD3", "IADD32I", "VIADD"), allowing("X 64 U32 S32", _add)),
    "IMAD": allowing("WIDE HI X U32 MOV IADD SHL", _multiply_add),
    "LEA": allowing("HI X SX32", _shift_add),
    "SHF": allowing(f"L R W HI {_TYPES}", _funnel_shift),
    "ISETP": allowing(f"{' '.join(_COMPARISONS)} AND OR XOR EX {_TYPES}", _compare),
    "LOP3": allowing("LUT PAND", _logic),
    "PLOP3": allowing("LUT", _predicate_logic),
    **dict.fromkeys(("IMNMX", "VIMNMX", "VIMNMX3", "VIADDMNMX"), allowing(f"RELU U16x2 S16x2 {_TYPES}", _extreme)),
    "SEL": allowing("64", _select),
    **dict.fromkeys(("MOV", "MOV32I", "S2R", "S2UR", "CS2R", "CS2UR", "R2UR"), allowing("32 64", _move)),
    **dict.fromkeys(("IABS", "POPC", "BREV"), allowing("", _unary)),
    "FLO": allowing("U32 SH", _unary),
    "BMSK": allowing("W", _bit_mask),
    "SGXT": allowing("W U32", _extend),
    "PRMT": allowing("", _permute),
    "IDP": allowing("4A S8 U8", _dot_product),
    **dict.fromkeys(("P2R", "UP2UR"), allowing("B0 B1 B2 B3", _pack_predicates)),
    **dict.fromkeys(("R2P", "UR2UP"), allowing("", _unpack_predicates)),
}
