"""The rule for `cvt`."""

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, Rounding, binary, compare, concat, resize, select
from inspector.ir.types import Type
from inspector.lift.floats import INFINITY, ONE, convert, floating, flush, magnitude_of, relu, saturate
from inspector.lift.integers import clamp, split
from inspector.lift.ptx.definitions import Definition, pure
from inspector.lift.ptx.operands import Operands

_ROUNDINGS = ("rn", "rna", "rz", "rm", "rp")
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
    rounding = Rounding(to_integer.removesuffix("i") if to_integer else operands.choice(*_ROUNDINGS) or "rn")
    if flushes and source is Type.F32:
        value = flush(value, source)
    if source is not target:
        value = convert(value, source, target, rounding)
    elif to_integer:
        value = floating(Op.FROUND, source, value, attribute=rounding)
    elif flushes:
        value = convert(value, source, target)
    if flushes and target is Type.F32:
        value = flush(value, target)
    if operands.has("relu"):
        value = relu(value)
    if operands.has("satfinite") and target in INFINITY:
        largest = binary(Op.SUB, value, _TF32_LAST_PLACE if target is Type.TF32 else 1)
        value = select(compare(Op.EQ, magnitude_of(value), INFINITY[target]), largest, value)
    return saturate(value, target) if operands.has("sat") and target in ONE else value


def _pack(operands: Operands) -> Semantics | None:
    """Saturates two integers and packs them. Two bytes leave room for the low half of a third operand."""
    target = operands.types(len(operands))[0]
    if target.bits not in (8, 16) or target.is_float:
        return None
    high, low = (resize(clamp(operands.source(index, "s32"), *_limits(target)), target.bits) for index in range(2))
    packed = concat(low, high)
    return operands.assign([packed if target.bits == 16 else concat(packed, resize(operands.source(2, "b32"), 16))])


OPCODES: dict[str, Definition] = {
    "cvt": pure(_convert, " ".join((*_ROUNDINGS, *_INTEGER_ROUNDINGS, "rs ftz sat satfinite relu pack"))),
}
