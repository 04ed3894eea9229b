"""The rule for `cvt`."""

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, Rounding, binary, compare, concat, constant, resize, select
from inspector.ir.types import Type
from inspector.lift.floats import INFINITY, ONE, convert, floating, flush, magnitude_of, relu, saturate
from inspector.lift.integers import clamp, split
from inspector.lift.ptx.definitions import Definition, pure
from inspector.lift.ptx.floats import ROUNDINGS
from inspector.lift.ptx.operands import Operands

_INTEGER_ROUNDINGS = ("rni", "rzi", "rmi", "rpi")
_TF32_LAST_PLACE = 1 << 13


def _convert(operands: Operands) -> Semantics | None:
    if operands.has("rs"):  # stochastic rounding
        return None
    if operands.has("pack"):
        return _pack(operands)
    target, source = operands.types(2)
    # Of two operands, the first becomes the upper half.
    inputs = [element for value in reversed(operands.sources(len(operands))) for element in split(value, source.bits)]
    if operands.has("rna") and (source, target) != (Type.F32, Type.TF32):
        return None
    if len(inputs) != (2 if operands.opcode.types[0].endswith("x2") else 1):
        return None
    if source.is_float or target.is_float:
        results = [_convert_float(operands, value, source, target) for value in inputs]
    else:
        results = [_convert_integer(value, source, target, operands.has("sat")) for value in inputs]
    return operands.assign([concat(*results)], is_signed=target.is_signed)


def _convert_integer(value: Expr, source: Type, target: Type, saturates: bool) -> Expr:
    if saturates:
        (source_low, source_high), (low, high) = _limits(source), _limits(target)
        if source_low < low:
            value = binary(Op.MAX, value, low, source.is_signed)
        if source_high > high:
            value = binary(Op.MIN, value, high, source.is_signed)
    return resize(value, target.bits, source.is_signed)


def _limits(integer: Type) -> tuple[int, int]:
    low = -(1 << (integer.bits - 1)) if integer.is_signed else 0
    return low, low + (1 << integer.bits) - 1


def _convert_float(operands: Operands, value: Expr, source: Type, target: Type) -> Expr:
    to_integer, flushes = operands.choice(*_INTEGER_ROUNDINGS), operands.has("ftz")
    rounding = Rounding(to_integer.removesuffix("i") if to_integer else operands.choice(*ROUNDINGS) or "rn")
    if flushes and source is Type.F32 and target is not Type.F16:  # the hardware ignores `.ftz` for halves
        value = convert(flush(value, source), source, source) if target is Type.F64 else flush(value, source)
    if operands.has("rna"):
        value = _round_to_tf32(value)
    elif (source, target) == (Type.BF16, Type.F32) and not flushes:
        value = concat(constant(0, 16), value)
    elif source is target and to_integer:
        value = floating(Op.FROUND, source, value, attribute=rounding)
    elif source is not target or flushes or source.bits == 16:
        value = convert(value, source, target, rounding)
    if flushes and target is Type.F32:
        value = flush(value, target)
    if operands.has("relu"):
        value = relu(value)
    if operands.has("satfinite") and target in INFINITY:
        largest = binary(Op.SUB, value, _TF32_LAST_PLACE if target is Type.TF32 else 1)
        test = Op.LE if operands.has("rna") else Op.EQ
        value = select(compare(test, constant(INFINITY[target], value.bits), magnitude_of(value)), largest, value)
    return saturate(value, target) if operands.has("sat") and target in ONE else value


def _round_to_tf32(value: Expr) -> Expr:
    """Ties go away from zero. ptxas does this with integer instructions, so a NaN is only truncated."""
    is_finite = compare(Op.LT, magnitude_of(value), INFINITY[Type.F32])
    return binary(Op.AND, select(is_finite, binary(Op.ADD, value, _TF32_LAST_PLACE // 2), value), -_TF32_LAST_PLACE)


def _pack(operands: Operands) -> Semantics | None:
    """Saturates two integers and packs them. Two bytes leave room for the low half of a third operand."""
    target = operands.types(len(operands))[0]
    if target.bits not in (8, 16) or target.is_float:
        return None
    high, low = (resize(clamp(operands.source(index, "s32"), *_limits(target)), target.bits) for index in range(2))
    packed = concat(low, high)
    return operands.assign([packed if target.bits == 16 else concat(packed, resize(operands.source(2, "b32"), 16))])


OPCODES: dict[str, Definition] = {
    "cvt": pure(_convert, " ".join((*ROUNDINGS, *_INTEGER_ROUNDINGS, "rna rs ftz sat satfinite relu pack"))).reading(
        "T T"
    ),
}
