"""The floating-point operators, on lanes."""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from inspector.ir.arithmetic.conversions import conversion_function
from inspector.ir.arithmetic.doubles import error_signs, fma_lanes
from inspector.ir.arithmetic.integers import COMPARISONS
from inspector.ir.arithmetic.lanes import DTYPES, Bits, LaneFunction, Operator, on_arrays, select
from inspector.ir.arithmetic.rounding import FORMATS, TO_INTEGRAL, Doubles, decode, encode, two_sum
from inspector.ir.expr import Conversion, Flushing, Op, Rounding
from inspector.ir.types import Type

_F32, _F64, _U32, _U64 = (np.dtype(name) for name in ("f4", "f8", "u4", "u8"))
_F32_NAN = np.uint32(FORMATS[Type.F32].nan)
_SMALLEST_NORMAL_F32 = 2.0**-126
_BELOW_F32 = (1 << 29) - 1  # the bits of a double's fraction that a float lacks
_HALFWAY = 1 << 28
_INVERSE_TAU = float(np.float32(0.5 / np.pi))
_UPPER_WORD = np.uint64(0xFFFFFFFF << 32)

_NATIVE: dict[Op, LaneFunction] = {
    Op.FADD: operator.add,
    Op.FSUB: operator.sub,
    Op.FMUL: operator.mul,
    Op.FDIV: operator.truediv,
    Op.FSQRT: np.sqrt,
}
# An approximate instruction is simulated by the true value, so its last bits can differ from the GPU's.
_APPROXIMATED: dict[str, Callable[..., Doubles]] = {
    "rcp": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
    "sin": lambda x: np.sin(_reduced(x)),
    "cos": lambda x: np.cos(_reduced(x)),
    "tanh": np.tanh,
    "ex2": np.exp2,
    "lg2": np.log2,
    "div.full": operator.truediv,
    "div": lambda a, b: a * _divisor_reciprocal(b),
}


def _divisor_reciprocal(b: Doubles) -> Doubles:
    """PTX defines div.approx as a * (1 / b), so it rounds twice. The GPU scales a subnormal b into range."""
    fraction, exponent = np.frexp(1 / b)
    rounded = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
    return np.where(np.abs(b) > 1 / _SMALLEST_NORMAL_F32, np.copysign(0, b), rounded)


def float_function(node: Operator) -> LaneFunction:
    op, number_type, attribute = node.op, node.type, node.attribute
    if isinstance(attribute, Conversion):
        return conversion_function(number_type, attribute)
    if op in COMPARISONS:
        return _comparison(COMPARISONS[op], number_type)
    if op is Op.FLUSH:
        return _flush(number_type)
    if isinstance(attribute, Flushing):
        return _flushing(node._replace(attribute=attribute.rounding))
    if op in (Op.FNEG, Op.FABS):
        return _sign_change(op, number_type)
    if op is Op.APPROXIMATE:
        return _approximation(str(attribute), number_type)
    if op in (Op.FMIN, Op.FMAX):
        return _extreme(op, number_type)
    rounding = _rounding_of(node)
    if op is Op.FROUND:
        return _through_doubles(TO_INTEGRAL[rounding], number_type)
    if rounding is Rounding.NEAREST and (native := _native(op, number_type)):
        return native
    return on_arrays(partial(_round_once, op, number_type, rounding))


def _rounding_of(node: Operator) -> Rounding:
    return Rounding.NEAREST if node.attribute in (None, Rounding.FUSABLE) else Rounding(str(node.attribute))


def _comparison(test: LaneFunction, number_type: Type) -> LaneFunction:
    if number_type.bits < 32:
        return lambda a, b: test(decode(a, number_type), decode(b, number_type))
    dtype = np.dtype(FORMATS[number_type].dtype)
    return lambda a, b: test(a.view(dtype), b.view(dtype))


def _flush(number_type: Type) -> LaneFunction:
    sign = DTYPES[number_type.bits].type(1 << (number_type.bits - 1))
    exponent = sign - (1 << FORMATS[number_type].fraction_bits)
    return lambda a: _replaced(a, (a & exponent) == 0, lambda: a & sign)


def _replaced(bits: Bits, is_rare: Bits, replacement: Callable[[], Bits]) -> Bits:
    return select(is_rare, replacement(), bits) if np.count_nonzero(is_rare) else bits


def _flushing(node: Operator) -> LaneFunction:
    unflushed, flush = float_function(node), _flush(node.type)
    doubled = on_arrays(partial(_round_once, node.op, node.type, _rounding_of(node), scale=2))
    smallest_normal, magnitude = 1 << FORMATS[node.type].fraction_bits, (1 << (node.bits - 1)) - 1

    def apply(*operands: Bits) -> Bits:
        bits = unflushed(*operands)
        is_smallest = (bits & magnitude) == smallest_normal
        if np.count_nonzero(is_smallest):  # twice the result is a normal number, so it has full precision
            is_below = is_smallest & ((doubled(*operands) & magnitude) < 2 * smallest_normal)
            bits = select(is_below, bits - 1, bits)
        return flush(bits)

    return apply


def _sign_change(op: Op, number_type: Type) -> LaneFunction:
    """The GPU adds to zero, so a NaN comes out as it does from any addition."""
    form, dtype = FORMATS[number_type], DTYPES[number_type.bits].type
    sign, quiet = dtype(1 << (number_type.bits - 1)), 1 << (form.fraction_bits - 1)
    infinity = sign - 2 * quiet

    def apply(a: Bits) -> Bits:
        magnitude = a & ~sign
        changed = a ^ sign if op is Op.FNEG else magnitude
        return _replaced(
            changed, magnitude > infinity, lambda: a | quiet if number_type is Type.F64 else dtype(form.nan)
        )

    return apply


def _through_doubles(function: Callable[..., Doubles], number_type: Type) -> LaneFunction:
    return on_arrays(lambda *operands: encode(function(*(decode(a, number_type) for a in operands)), number_type))


def _approximation(name: str, number_type: Type) -> LaneFunction:
    function = _through_doubles(_APPROXIMATED[name.removesuffix(".upper")], number_type)
    if name.endswith(".upper"):  # the hardware reads and writes only the upper word of a double
        return lambda a: _upper_word(function(a & _UPPER_WORD))
    return function


def _upper_word(bits: Bits) -> Bits:
    return select(np.isnan(bits.view(_F64)), _UPPER_WORD >> 1, bits) & _UPPER_WORD


def _reduced(angle: Doubles) -> Doubles:
    """The GPU first converts an angle to revolutions, in single precision, which is most of the error."""
    revolutions = decode(encode(angle * _INVERSE_TAU, Type.F32, Rounding.ZERO), Type.F32)
    reduced: Doubles = np.fmod(revolutions, 1) * (2 * np.pi)
    return reduced


def _extreme(op: Op, number_type: Type) -> LaneFunction:
    """A NaN loses to a number, and -0 is less than +0."""
    less, differs = _comparison(operator.lt, number_type), _comparison(operator.ne, number_type)
    as_result, tie = _through_doubles(lambda x: x + 0, number_type), operator.or_ if op is Op.FMIN else operator.and_

    def apply(a: Bits, b: Bits) -> Bits:
        is_a_nan = differs(a, a)
        chosen = select((less(b, a) if op is Op.FMIN else less(a, b)) | is_a_nan, b, a)
        chosen = _replaced(chosen, ~differs(a, b), lambda: tie(a, b))
        return _replaced(chosen, is_a_nan & differs(b, b), lambda: as_result(b))

    return apply


def _native(op: Op, number_type: Type) -> LaneFunction | None:
    """Rounding to nearest in the formats that the CPU has."""
    if op is Op.FMA:
        return _fma_f32 if number_type is Type.F32 else None
    function = _NATIVE[op]
    if number_type is Type.F64:
        return lambda *operands: function(*[a.view(_F64) for a in operands]).view(_U64)
    if number_type is Type.F32:
        return lambda *operands: _f32_bits(function(*[a.view(_F32) for a in operands]))
    return None


def _f32_bits(numbers: Bits) -> Bits:
    is_nan, bits = numbers != numbers, numbers.view(_U32)
    return select(is_nan, _F32_NAN, bits) if np.count_nonzero(is_nan) else bits


def _fma_f32(a: Bits, b: Bits, c: Bits) -> Bits:
    """The product is exact as a double. Rounding the sum twice goes wrong only at a tie, or among subnormals."""
    wide = a.view(_F32).astype(_F64) * b.view(_F32) + c.view(_F32)
    narrow = wide.astype(_F32)
    is_doubtful = (wide.view(_U64).astype(_U32) & _BELOW_F32) == _HALFWAY
    is_unusual = ~(np.abs(narrow) > _SMALLEST_NORMAL_F32)  # includes NaN
    if np.count_nonzero(is_unusual):
        is_doubtful |= is_unusual & (wide != 0)
    bits = narrow.view(_U32)
    if not np.count_nonzero(is_doubtful):
        return bits
    if not bits.ndim:
        return _exact_fma_f32(a, b, c)
    lanes = is_doubtful.nonzero()
    bits[lanes] = _exact_fma_f32(*(x[lanes] if x.ndim else x for x in (a, b, c)))
    return bits


def _round_once(op: Op, number_type: Type, rounding: Rounding, *operands: Bits, scale: int = 1) -> Bits:
    """Any arithmetic operator, in any format and rounding mode."""
    numbers = [decode(operand, number_type) for operand in operands]
    is_double, error = number_type is Type.F64, None
    if op is Op.FSUB:
        nearest, error = _sum(numbers[0], -1 * numbers[1], rounding)
    elif op is Op.FADD:
        nearest, error = _sum(numbers[0], numbers[1], rounding)
    elif op is Op.FMA and not is_double:
        nearest, error = _sum(numbers[0] * numbers[1], numbers[2], rounding)
    elif op is Op.FMA:
        a, b, c = numbers
        nearest = -1 * fma_lanes(-1 * a, b, -1 * c) if rounding is Rounding.DOWN else fma_lanes(a, b, c)
    else:  # a double has so many more bits than the narrower formats that rounding through it changes nothing
        nearest = _NATIVE[op](*numbers)
    if is_double and error is None and rounding is not Rounding.NEAREST:
        error = error_signs(op, nearest, *numbers)
    return encode(nearest * scale, number_type, rounding, error)


def _sum(a: Doubles, b: Doubles, rounding: Rounding) -> tuple[Doubles, Doubles]:
    total, error = two_sum(a, b)
    if rounding is Rounding.NEAREST:
        return total, error
    if rounding is Rounding.DOWN:  # the one mode in which x - x is -0
        total = np.where(total == 0, -(-a - b), total)
    overflows = np.isinf(total) & np.isfinite(a) & np.isfinite(b)
    return total, np.where(overflows, -total, error)


_exact_fma_f32 = on_arrays(partial(_round_once, Op.FMA, Type.F32, Rounding.NEAREST))
