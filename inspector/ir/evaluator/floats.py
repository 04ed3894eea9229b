"""What floating-point instructions compute, for a policy that makes data up and so needs `-(a * b)` to be `-a * b`.

Every NaN is the one that a GPU makes. An approximation is the true value, at times a step off, as on a GPU; which
values those are is made up.
"""

import math
import operator
import struct
import zlib
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial, reduce
from typing import NamedTuple

from inspector.ir.evaluator.integers import LOGIC, Compute
from inspector.ir.evaluator.values import signed
from inspector.ir.operations import Opcode
from inspector.lift.ptx.opcodes import is_integer, is_signed, width_of

Number = float | Fraction
ROUNDINGS = frozenset({"rn", "rz", "rm", "rp"})


class Format(NamedTuple):
    bits: int
    fraction: int  # its bits
    number: struct.Struct
    pattern: struct.Struct
    dropped: int = 0  # the low bits of `number` that it lacks

    @property
    def sign(self) -> int:
        return 1 << self.bits - 1

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction)


FORMATS = {
    "f16": Format(16, 10, struct.Struct("e"), struct.Struct("H")),
    "bf16": Format(16, 7, struct.Struct("f"), struct.Struct("I"), dropped=16),
    "f32": Format(32, 23, struct.Struct("f"), struct.Struct("I")),
    "f64": Format(64, 52, struct.Struct("d"), struct.Struct("Q")),
}


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _extreme(choose: Callable[..., float], *numbers: float) -> float:
    """It passes over a NaN, and takes -0 to be less than 0."""
    return choose((x for x in numbers if x == x), key=lambda x: (x, math.copysign(1, x)), default=math.nan)


_ARITHMETIC: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    **dict.fromkeys(("fma", "mad"), lambda a, b, c: a * b + c),
    "div": _divide,
    "rcp": partial(_divide, 1),
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "neg": operator.neg,
    "abs": abs,
    "copysign": lambda a, b: math.copysign(b, a) if a == a else abs(b),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "rsqrt": lambda a: _divide(1, math.sqrt(a)) if a >= 0 else math.nan,
    "sin": lambda a: math.sin(a) if math.isfinite(a) else math.nan,
    "cos": lambda a: math.cos(a) if math.isfinite(a) else math.nan,
    "lg2": lambda a: math.log2(a) if a > 0 else math.nan if a else -math.inf,
    "ex2": lambda a: math.inf if a > 1000 else 2.0**a,
    "tanh": math.tanh,
}
_ORDERED: dict[str, Callable[[float, float], bool]] = {
    **{name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")},
    "ne": lambda a, b: a < b or a > b,
    "num": lambda a, b: a == a and b == b,
}
_NEGATIONS = {"neu": "eq", "geu": "lt", "gtu": "le", "leu": "gt", "ltu": "ge", "equ": "ne", "nan": "num"}
_TO_INTEGER: dict[str, Callable[[float], int]] = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}
_KNOWN = {*ROUNDINGS, *_TO_INTEGER, *_ORDERED, *_NEGATIONS, *LOGIC, "ftz", "sat", "relu", "approx", "full"}


@lru_cache(maxsize=4096)
def float_rule(opcode: Opcode) -> Compute | None:
    if not opcode.types or not _KNOWN.issuperset(opcode.modifiers):
        return None
    if opcode.base == "cvt":
        return _convert(opcode) if len(opcode.types) == 2 else None
    form = FORMATS.get(opcode.type.removesuffix("x2"))
    if form is None or len(opcode.types) > 1:
        return None
    if opcode.base == "setp":
        return _compare(opcode, form) if opcode.type in FORMATS else None
    single = _calculate(opcode, form)
    if single is None or opcode.type in FORMATS:
        return single
    return lambda *pairs: single(*pairs) | single(*(pair >> form.bits for pair in pairs)) << form.bits


def reader(form: Format, flushes: bool = False) -> Callable[[int], float]:
    unpack, pack, dropped = form.number.unpack, form.pattern.pack, form.dropped
    mask, exponent = 2 * form.sign - 1, form.infinity
    denormal = form.sign if flushes else mask
    return lambda bits: unpack(pack((bits & (mask if bits & exponent else denormal)) << dropped))[0]


def writer(form: Format, modifiers: tuple[str, ...] = ()) -> Callable[[Number], int]:
    pack, unpack, dropped, read = form.number.pack, form.pattern.unpack, form.dropped, reader(form)
    sign, exponent, flushes = form.sign, form.infinity, "ftz" in modifiers
    rounding = next((name for name in modifiers if name in ROUNDINGS), "rn")

    def nearest(number: Number) -> int:
        if number != number:
            return sign - 1
        try:
            bits: int = unpack(pack(float(number)))[0]
        except OverflowError:
            return exponent | (sign if number < 0 else 0)
        if dropped:
            bits = bits + (1 << dropped - 1) - 1 + (bits >> dropped & 1) >> dropped
        return bits & sign if flushes and not bits & exponent else bits

    def write(number: Number) -> int:
        if "sat" in modifiers:
            number = 1.0 if number > 1 else number if number > 0 else 0.0
        elif "relu" in modifiers and number < 0:
            number = 0.0
        bits = nearest(number)
        if rounding == "rn" or number != number or read(bits) == number:
            return bits
        goes_outward = rounding != "rz" and (rounding == "rm") == (number < 0)
        return bits + goes_outward - (read(bits) > number if number > 0 else read(bits) < number)

    return nearest if rounding == "rn" and "sat" not in modifiers and "relu" not in modifiers else write


def _calculate(opcode: Opcode, form: Format) -> Compute | None:
    function: Callable[..., Number] | None = _ARITHMETIC.get(opcode.base) or _FUNCTIONS.get(opcode.base)
    modifiers = opcode.modifiers
    if function is None:
        return None
    read, write = reader(form, "ftz" in modifiers), writer(form, modifiers)
    is_directed = not (ROUNDINGS - {"rn"}).isdisjoint(modifiers)
    if opcode.base in _ARITHMETIC and (is_directed or (form.bits == 64 and opcode.base in ("fma", "mad"))):
        function = partial(_exactly, function)
    if "approx" not in modifiers and "full" not in modifiers:
        return lambda *sources: write(function(*map(read, sources)))
    tag = zlib.crc32(opcode.label.replace(".ftz", "").encode())

    def approximate(*sources: int) -> int:
        bits = write(function(*map(read, sources)))
        # A round number is left alone: it may be a constant, which one compiler folds and another does not.
        is_rough = sources[-1] & 255 and bits & form.infinity not in (0, form.infinity)
        return bits ^ hash((tag, bits & ~form.sign)) >> 20 & 1 if is_rough else bits

    return approximate


def _exactly(function: Callable[..., Number], *numbers: float) -> Number:
    """Where a double's own rounding would come between. A zero needs the double, for its sign."""
    rough = function(*numbers)
    if not all(map(math.isfinite, (rough, *numbers))):
        return rough
    return function(*map(Fraction, numbers)) or rough


def _compare(opcode: Opcode, form: Format) -> Compute | None:
    name = next((name for name in opcode.modifiers if name in _ORDERED or name in _NEGATIONS), None)
    if name is None:
        return None
    test, is_negated, read = (
        _ORDERED[_NEGATIONS.get(name, name)],
        name in _NEGATIONS,
        reader(form, "ftz" in opcode.modifiers),
    )
    logic = next((LOGIC[name] for name in opcode.modifiers if name in LOGIC), operator.or_)
    return lambda a, b, other=0: int(logic(test(read(a), read(b)) ^ is_negated, other))


def _convert(opcode: Opcode) -> Compute | None:
    (result, source), modifiers = opcode.types, opcode.modifiers
    whole = next((_TO_INTEGER[name] for name in modifiers if name in _TO_INTEGER), None)
    form = FORMATS.get(result.removesuffix("x2"))
    read: Callable[[int], float]
    if source in FORMATS:
        read = reader(FORMATS[source], "ftz" in modifiers and source == "f32")
    elif is_integer(source) and form:
        bits = opcode.bits
        read = lambda a: signed(a, bits) if is_signed(source) else a & (1 << bits) - 1  # noqa: E731
    else:
        return None
    if whole and is_integer(result):
        width = width_of(result) or 0
        low = -(1 << width - 1) if is_signed(result) else 0
        high = low + (1 << width) - 1
        return lambda a: (min(whole(min(max(x, low), high)), high) if (x := read(a)) == x else 0) % (1 << width)
    if form is None:
        return None
    write = writer(form, modifiers if result == "f32" else tuple(name for name in modifiers if name != "ftz"))
    if whole:
        return lambda a: write(math.copysign(whole(x), x) if math.isfinite(x := float(read(a))) else x)
    return lambda *sources: reduce(lambda high, a: high << form.bits | write(read(a)), sources, 0)
