"""Range analysis. The simplifier infers each node's bounds from those of its operands, and the node carries them.

Values are untyped bits, so bounds hold modulo the width: (-4, 4) and (0, 2**32 - 2) are both valid for 32 bits.
"""

from collections.abc import Callable, Iterable

from inspector.ir.expr import Expr, Op
from inspector.ir.sums import Terms, terms_of, to_signed
from inspector.model.expression import Range

# The limits that PTX sets on a launch.
SPECIAL_RANGES: dict[object, Range] = {
    **{f"tid.{axis}": (0, 1023) for axis in "xyz"},
    **{f"ntid.{axis}": (1, 1024) for axis in "xyz"},
    **{f"ctaid.{axis}": (0, 2**31 - 2 if axis == "x" else 65534) for axis in "xyz"},
    **{f"nctaid.{axis}": (1, 2**31 - 1 if axis == "x" else 65535) for axis in "xyz"},
    "laneid": (0, 31),
}


def type_range(bits: int, is_signed: bool) -> Range:
    least = -(1 << (bits - 1)) if is_signed else 0
    return least, least + (1 << bits) - 1


def range_of(expression: Expr, is_signed: bool = False) -> Range:
    """The values that a simplified expression may have, when its bits are read as signed or as unsigned."""
    bounds = _bounds_of(expression)
    return (bounds and _shifted(bounds, expression.bits, is_signed)) or type_range(expression.bits, is_signed)


def is_nonnegative(expression: Expr) -> bool:
    """Whether its sign bit is known to be clear, so that signed and unsigned operators read it alike."""
    return range_of(expression, is_signed=True)[0] >= 0


def exact_terms(terms: Terms, bits: int, is_signed: bool) -> tuple[Terms, Range] | None:
    """The same polynomial over the integers, and its range. None if it may wrap around.

    Each factor stands for the integer within its own `bounds`.
    """
    unwrapped = terms_range(terms)
    shifted = unwrapped and _shifted(unwrapped, bits, is_signed)
    if not (unwrapped and shifted):
        return None
    return terms | {(): terms.get((), 0) + shifted[0] - unwrapped[0]}, shifted


def terms_range(terms: Terms) -> Range | None:
    """The range of a polynomial over the integers. None if a factor has no bounds."""
    low = high = 0
    for product, coefficient in terms.items():
        span: Range = (coefficient, coefficient)
        for factor in product:
            if not (bounds := _bounds_of(factor)):
                return None
            span = _hull(end * other for end in span for other in bounds)
        low, high = low + span[0], high + span[1]
    return low, high


def possible_ones(expression: Expr) -> int:
    """A mask of the bits that are not known to be 0."""
    ones = 0
    for product, coefficient in terms_of(expression).items():
        span = terms_range({product: coefficient})
        top = span[1].bit_length() if span and span[0] >= 0 else expression.bits
        own = ((1 << top) - 1) & -_lowest_bit(coefficient) if product else coefficient
        ones |= own | -_lowest_bit(ones & own)  # where two terms overlap, a carry may run all the way up
    return ones & _filled(range_of(expression)[1])


def infer_bounds(node: Expr) -> Range | None:
    """None if the node may have any value."""
    rule = _RULES.get(node.op)
    bounds = rule(node) if rule else None
    if bounds is None or bounds[1] - bounds[0] + 1 >= 1 << node.bits:
        return None
    is_signed = bounds[0] < 0
    return _shifted(bounds, node.bits, is_signed) or _shifted(bounds, node.bits, not is_signed)


def _bounds_of(expression: Expr) -> Range | None:
    if (value := expression.value) is None:
        return expression.bounds
    return (to_signed(value, expression.bits),) * 2


def _shifted(bounds: Range, bits: int, is_signed: bool) -> Range | None:
    """Moved by a multiple of 2**bits into the range of a type. None if it straddles the type's limits."""
    least, greatest = type_range(bits, is_signed)
    low = (bounds[0] - least) % (1 << bits) + least
    high = low + bounds[1] - bounds[0]
    return (low, high) if high <= greatest else None


def _hull(values: Iterable[int]) -> Range:
    ordered = sorted(values)
    return ordered[0], ordered[-1]


def _lowest_bit(number: int) -> int:
    return number & -number


def _filled(number: int) -> int:
    return (1 << number.bit_length()) - 1


def _operand_ranges(node: Expr) -> list[Range]:
    return [range_of(operand, node.is_signed) for operand in node.operands]


def _resize(node: Expr) -> Range | None:
    (source,) = node.operands
    return range_of(source, node.is_signed) if node.bits > source.bits else source.bounds


def _select(node: Expr) -> Range | None:
    if_true, if_false = map(_bounds_of, node.operands[1:])
    return _hull((*if_true, *if_false)) if if_true and if_false else None


def _extreme(node: Expr) -> Range:
    lows, highs = zip(*_operand_ranges(node), strict=True)
    return (min(lows), min(highs)) if node.op is Op.MIN else (max(lows), max(highs))


def _shift_right(node: Expr) -> Range:
    values, distances = range_of(node.operands[0], node.is_signed), range_of(node.operands[1])
    return _hull(value >> min(distance, node.bits) for value in values for distance in distances)


def _divide(node: Expr) -> Range | None:
    dividends, divisors = _operand_ranges(node)
    if divisors[0] <= 0:
        return None
    if node.op is Op.REM:
        largest = divisors[1] - 1
        return max(min(dividends[0], 0), -largest), min(max(dividends[1], 0), largest)
    return _hull(a // b if a >= 0 else -(-a // b) for a in dividends for b in divisors)


_RULES: dict[Op, Callable[[Expr], Range | None]] = {
    Op.SPECIAL: lambda node: SPECIAL_RANGES.get(node.attribute),
    **dict.fromkeys((Op.SUM, Op.MUL), lambda node: terms_range(terms_of(node))),
    Op.RESIZE: _resize,
    Op.SELECT: _select,
    **dict.fromkeys((Op.MIN, Op.MAX), _extreme),
    Op.SHR: _shift_right,
    Op.UPPER: lambda node: _hull(end >> (node.operands[0].bits - node.bits) for end in range_of(node.operands[0])),
    **dict.fromkeys((Op.DIV, Op.REM), _divide),
    Op.AND: lambda node: (0, min(range_of(operand)[1] for operand in node.operands)),
    **dict.fromkeys((Op.OR, Op.XOR), lambda node: (0, _filled(max(range_of(part)[1] for part in node.operands)))),
    **dict.fromkeys((Op.POPC, Op.CLZ), lambda node: (0, node.bits)),
}
