"""Rules for floating-point arithmetic and conversions. Addresses depend on them, because integer division does."""

from functools import partial

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, Rounding, constant, resize
from inspector.ir.operations import Compound, Operand
from inspector.ir.types import Type
from inspector.lift.floats import FLOAT_COMPARISONS, compare_floats, convert, floating, flush, flushing, saturate
from inspector.lift.sass.constants import disguised_constant
from inspector.lift.sass.integers import choose, set_predicates
from inspector.lift.sass.operands import Operands, Rule, allowing

_ROUNDINGS = {
    **dict.fromkeys(("RZ", "TRUNC"), Rounding.ZERO),
    **dict.fromkeys(("RM", "FLOOR"), Rounding.DOWN),
    **dict.fromkeys(("RP", "CEIL"), Rounding.UP),
}
_FLOATS = ("F32", "F64")
_INTEGERS = tuple(f"{sign}{bits}" for sign in "SU" for bits in (8, 16, 32, 64))
_COMPARISONS = tuple(name.upper() for name in FLOAT_COMPARISONS)
_FUNCTIONS = {"RCP": "rcp", "RSQ": "rsqrt", "SQRT": "sqrt", "EX2": "ex2", "LG2": "lg2"}


def _rounding(operands: Operands) -> Rounding:
    return _ROUNDINGS.get(operands.choice(*_ROUNDINGS) or "", Rounding.NEAREST)


def _type(operands: Operands) -> Type:
    return Type.F64 if operands.operation.opcode.base.startswith("D") or operands.has("F64") else Type.F32


def _input(operands: Operands, operand: Operand, number_type: Type) -> Expr:
    return _flushed(operands, operands.number(operand, number_type), number_type)


def _flushed(operands: Operands, value: Expr, number_type: Type) -> Expr:
    return flush(value, number_type) if operands.has("FTZ") and number_type is Type.F32 else value


def _arithmetic(op: Op, count: int, operands: Operands) -> Semantics:
    number_type = _type(operands)
    inputs = [_input(operands, source, number_type) for source in operands.take(count)]
    value = floating(op, number_type, *inputs, attribute=_rounding(operands))
    value = flushing(value, number_type) if operands.has("FTZ") else value
    return operands.assign(saturate(value, number_type) if operands.has("SAT") else value)


def _compare(operands: Operands) -> Semantics | None:
    name, number_type, (*compared, other) = operands.choice(*_COMPARISONS), _type(operands), operands.take(3)
    if not name:
        return None
    left, right = (_input(operands, source, number_type) for source in compared)
    return set_predicates(operands, compare_floats(name.lower(), left, right, number_type), operands.integer(other, 1))


def _extreme(operands: Operands) -> Semantics:
    *numbers, wants_least = operands.take(3)
    inputs = [_input(operands, number, Type.F32) for number in numbers]
    least, greatest = (floating(op, Type.F32, *inputs) for op in (Op.FMIN, Op.FMAX))
    return operands.assign(choose(operands.integer(wants_least, 1), least, greatest))


def _select(operands: Operands) -> Semantics | None:
    *numbers, condition = operands.take(3)
    if any(isinstance(number, Compound) for number in numbers):  # it may negate the upper word of a double
        return None
    return operands.assign(choose(operands.integer(condition, 1), *(operands.number(n, Type.F32) for n in numbers)))


def _special_function(operands: Operands) -> Semantics | None:
    if len(operands.modifiers) != 1:
        return None
    value = flush(operands.number(operands.take(1)[0], Type.F32), Type.F32)
    approximation = floating(Op.APPROXIMATE, Type.F32, value, attribute=_FUNCTIONS[operands.modifiers[0]])
    return operands.assign(flush(approximation, Type.F32))


def _from_integer(operands: Operands) -> Semantics:
    source = Type[operands.choice(*_INTEGERS) or "S32"]
    value = operands.integer(operands.take(1)[0], source.bits)
    return operands.assign(convert(value, source, _type(operands), _rounding(operands)))


def _to_integer(operands: Operands) -> Semantics:
    source, target = _type(operands), Type[operands.choice(*_INTEGERS) or "S32"]
    converted = convert(_input(operands, operands.take(1)[0], source), source, target, _rounding(operands))
    return operands.assign(resize(converted, max(32, target.bits), target.is_signed))


def _between_floats(operands: Operands) -> Semantics | None:
    types = [Type[modifier] for modifier in operands.modifiers if modifier in _FLOATS]
    if len(set(types)) != 2:
        return None
    target, source = types[0], types[-1]
    converted = convert(_input(operands, operands.take(1)[0], source), source, target, _rounding(operands))
    return operands.assign(_flushed(operands, converted, target))


def _half_multiply_add(operands: Operands) -> Semantics | None:
    bits = disguised_constant(operands.operation.instruction)
    return None if bits is None else operands.assign(constant(bits, 32))


_ROUNDED = " ".join((*_ROUNDINGS, "FTZ"))
_CONVERTED = " ".join((_ROUNDED, *_FLOATS, *_INTEGERS))
RULES: dict[str, Rule] = {
    **dict.fromkeys(("FADD", "DADD"), allowing(f"{_ROUNDED} SAT", partial(_arithmetic, Op.FADD, 2))),
    **dict.fromkeys(("FMUL", "DMUL"), allowing(f"{_ROUNDED} SAT", partial(_arithmetic, Op.FMUL, 2))),
    **dict.fromkeys(("FFMA", "DFMA"), allowing(f"{_ROUNDED} SAT", partial(_arithmetic, Op.FMA, 3))),
    **dict.fromkeys(("FSETP", "DSETP"), allowing(" ".join((*_COMPARISONS, "AND OR XOR FTZ")), _compare)),
    "FRND": allowing(f"{_ROUNDED} F64", partial(_arithmetic, Op.FROUND, 1)),
    "FMNMX": allowing("FTZ", _extreme),
    "FSEL": allowing("", _select),
    "MUFU": allowing(" ".join(_FUNCTIONS), _special_function),
    **dict.fromkeys(("I2F", "I2FP"), allowing(_CONVERTED, _from_integer)),
    "F2I": allowing(f"{_CONVERTED} NTZ", _to_integer),
    "F2F": allowing(" ".join((_ROUNDED, *_FLOATS)), _between_floats),
    "HFMA2": _half_multiply_add,
}
