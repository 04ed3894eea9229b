"""Rules for floating-point arithmetic."""

from collections.abc import Callable
from functools import partial, reduce

from inspector.ir.effects import Semantics
from inspector.ir.expr import Expr, Op, Rounding, binary, compare, constant, invert, select
from inspector.ir.types import Type
from inspector.lift.floats import (
    INFINITY,
    ONE,
    canonical_nan,
    compare_floats,
    floating,
    flush,
    flushing,
    is_nan,
    magnitude_of,
    relu,
    saturate,
    sign_of,
)
from inspector.lift.ptx.definitions import Definition, pure
from inspector.lift.ptx.operands import Operands

ROUNDINGS = ("rn", "rz", "rm", "rp")
_ROUNDED = " ".join((*ROUNDINGS, "ftz"))


def _elementwise(operands: Operands, count: int, compute: Callable[..., Expr]) -> Semantics | None:
    """Applies `compute` to each element, between the modifiers that act on inputs and on results."""
    if len(operands.opcode.types) != 1 or operands.element not in ONE or operands.has("oob"):
        return None
    element = operands.element
    flushes = operands.has("ftz") and (element is not Type.F64 or operands.has("approx"))

    def apply(*inputs: Expr) -> Expr:
        value = flushing(compute(*(flush(x, element) for x in inputs)), element) if flushes else compute(*inputs)
        if operands.has("relu"):
            return relu(value)
        return saturate(value, element) if operands.has("sat") else value

    return operands.assign_elementwise(count, apply)


def _arithmetic(op: Op, count: int, operands: Operands) -> Semantics | None:
    rounding = operands.choice(*ROUNDINGS)
    if not rounding and op not in (Op.FADD, Op.FSUB, Op.FMUL):
        return None
    if operands.element.bits == 16 and rounding not in (None, "rn"):  # ptxas accepts some, and makes wrong code
        return None
    attribute = Rounding(rounding) if rounding else Rounding.FUSABLE
    return _elementwise(operands, count, partial(floating, op, operands.element, attribute=attribute))


def _approximate(name: str, operands: Operands) -> Semantics | None:
    element, count = operands.element, 2 if operands.opcode.base == "div" else 1
    if element is Type.F64 and operands.has("ftz"):
        name += ".upper"
    return _elementwise(operands, count, partial(floating, Op.APPROXIMATE, element, attribute=name))


def _divide(operands: Operands) -> Semantics | None:
    if operands.has("approx") or operands.has("full"):
        return _approximate("div.full" if operands.has("full") else "div", operands)
    return _arithmetic(Op.FDIV, 2, operands)


def _reciprocal(operands: Operands) -> Semantics | None:
    if operands.has("approx"):
        return _approximate("rcp", operands)
    element, rounding = operands.element, operands.choice(*ROUNDINGS)
    if not rounding or element not in ONE:
        return None
    one = constant(ONE[element], element.bits)
    return _elementwise(operands, 1, partial(floating, Op.FDIV, element, one, attribute=Rounding(rounding)))


def _square_root(operands: Operands) -> Semantics | None:
    return _approximate("sqrt", operands) if operands.has("approx") else _arithmetic(Op.FSQRT, 1, operands)


def _sign_change(op: Op, operands: Operands) -> Semantics | None:
    return _elementwise(operands, 1, partial(floating, op, operands.element))


def _extreme(op: Op, operands: Operands) -> Semantics | None:
    element = operands.element

    def choose(a: Expr, b: Expr) -> Expr:
        chosen = floating(op, element, *(map(magnitude_of, (a, b)) if operands.has("abs") else (a, b)))
        if operands.has("NaN"):
            chosen = select(compare_floats("nan", a, b, element), canonical_nan(element.bits), chosen)
        if operands.has("xorsign"):
            return select(is_nan(chosen, element), chosen, binary(Op.OR, chosen, sign_of(binary(Op.XOR, a, b))))
        return chosen

    return _elementwise(operands, max(2, len(operands)), lambda *inputs: reduce(choose, inputs))


def _copy_sign(operands: Operands) -> Semantics:
    sign, magnitude = operands.sources(2)
    return operands.assign([binary(Op.OR, sign_of(sign), magnitude_of(magnitude))])


def _classify(operands: Operands) -> Semantics | None:
    if operands.element not in INFINITY:
        return None
    magnitude, infinity = magnitude_of(operands.source(0)), INFINITY[operands.element]
    smallest_normal = infinity & -infinity
    is_finite = compare(Op.LT, magnitude, infinity)
    is_subnormal = compare(Op.LT, binary(Op.SUB, magnitude, 1), smallest_normal - 1)
    tests = {
        "finite": is_finite,
        "infinite": compare(Op.EQ, magnitude, infinity),
        "number": compare(Op.LE, magnitude, infinity),
        "notanumber": invert(compare(Op.LE, magnitude, infinity)),
        "normal": binary(Op.AND, is_finite, invert(is_subnormal)),  # PTX counts zero as normal
        "subnormal": is_subnormal,
    }
    name = operands.choice(*tests)
    return operands.assign([tests[name]]) if name else None


OPCODES: dict[str, Definition] = {
    "add": pure(partial(_arithmetic, Op.FADD, 2), f"{_ROUNDED} sat"),
    "sub": pure(partial(_arithmetic, Op.FSUB, 2), f"{_ROUNDED} sat"),
    "mul": pure(partial(_arithmetic, Op.FMUL, 2), f"{_ROUNDED} sat"),
    "mad": pure(partial(_arithmetic, Op.FMA, 3), f"{_ROUNDED} sat"),
    "fma": pure(partial(_arithmetic, Op.FMA, 3), f"{_ROUNDED} sat relu oob"),
    "div": pure(_divide, f"{_ROUNDED} approx full"),
    "rcp": pure(_reciprocal, f"{_ROUNDED} approx"),
    "sqrt": pure(_square_root, f"{_ROUNDED} approx"),
    **{name: pure(partial(_approximate, name), "approx ftz") for name in ("rsqrt", "sin", "cos", "lg2", "ex2", "tanh")},
    "neg": pure(partial(_sign_change, Op.FNEG), "ftz"),
    "abs": pure(partial(_sign_change, Op.FABS), "ftz"),
    "min": pure(partial(_extreme, Op.FMIN), "ftz NaN xorsign abs"),
    "max": pure(partial(_extreme, Op.FMAX), "ftz NaN xorsign abs"),
    "copysign": pure(_copy_sign),
    "testp": pure(_classify, "finite infinite number notanumber normal subnormal"),
}
