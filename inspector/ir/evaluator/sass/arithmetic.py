"""What integer instructions compute. A rule's function gives all results as one number: see `FLAG`."""

import math
import operator
import struct
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from inspector.ir.evaluator.integers import Compute, look_up, permute, select
from inspector.ir.evaluator.values import OPAQUE, signed, unknown_among

FLAG = 64  # the bit of the first predicate result. Below it are the result's registers
WORD = 0xFFFFFFFF

_TESTS = {name.upper(): getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


class Form(NamedTuple):
    modifiers: frozenset[str]
    bits: int  # of its result, or else of its first source
    has_flags: bool  # whether a predicate result is kept

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def sign(self) -> int:
        return 0 if self.modifiers & {"U32", "U64"} else 1 << self.bits - 1


def negated(bits: int) -> Compute:
    """It is not cut to its width, because a subtraction's carry needs the bit above."""
    return lambda value: (1 << bits) - value


def _with_carries(total: int, bits: int) -> int:
    return total & (1 << bits) - 1 | (1 << (total >> bits)) - 1 << FLAG


def _add(form: Form) -> Compute:
    bits, mask = form.bits, form.mask
    return (lambda *terms: _with_carries(sum(terms), bits)) if form.has_flags else lambda *terms: sum(terms) & mask


def _multiply_add(form: Form) -> Compute:
    if not form.modifiers & {"WIDE", "HI"}:
        if form.has_flags:
            return lambda a, b, c, carry=0: _with_carries((a * b & WORD) + c + carry, 32)
        return lambda a, b, c, carry=0: a * b + c + carry & WORD
    sign, shift = 0 if "U32" in form.modifiers else 1 << 31, 32 * ("HI" in form.modifiers)

    def wide(a: int, b: int, c: int, carry: int = 0) -> int:
        total = ((((a & WORD) ^ sign) - sign) * (((b & WORD) ^ sign) - sign)) % (1 << 64) + c + carry
        return total % (1 << 64) >> shift | (total >> 64 << FLAG if form.has_flags else 0)

    return wide


def shift_add(form: Form, change: Compute | None = None) -> Compute:
    """`LEA`. A sign on its first source is a `change` of the shifted value."""
    is_high, is_extended = "HI" in form.modifiers, "SX32" in form.modifiers

    def compute(a: int, b: int, *rest: int) -> int:
        high, distance, *carry = rest if is_high and not is_extended else (-(a >> 31) * is_extended, *rest)
        shifted = (high << 32 | a) << distance >> 32 * is_high & WORD
        total = (change(shifted) if change else shifted) + b + sum(carry)
        return _with_carries(total, 32) if form.has_flags else total & WORD

    is_plain = not (form.modifiers or form.has_flags or change)
    return (lambda a, b, distance: (a << distance) + b & WORD) if is_plain else compute


def _funnel_shift(form: Form) -> Compute:
    modifiers = form.modifiers
    limit, sign = 64 if modifiers & {"U64", "S64"} else 32, 1 << 63 if modifiers & {"S32", "S64"} else 0
    wraps, is_left, half = "W" in modifiers, "L" in modifiers, 32 * ("HI" in modifiers)

    def shift(low: int, distance: int, high: int) -> int:
        distance, value = distance % limit if wraps else min(distance, limit), ((high << 32 | low) ^ sign) - sign
        return (value << distance if is_left else value >> distance) >> half & WORD

    return shift


def comparison(form: Form) -> Compute | None:
    """`ISETP` without its last step. With `.EX` it compares high words, and is given the answer for the low ones."""
    test, sign = next((_TESTS[name] for name in form.modifiers if name in _TESTS), None), form.sign
    if not test:
        return None
    if "EX" in form.modifiers:
        return lambda a, b, low: low if a == b else 1 if test(a ^ sign, b ^ sign) else 0
    return lambda a, b: 1 if test(a ^ sign, b ^ sign) else 0


def _logic(form: Form) -> Compute | None:
    if not form.has_flags:
        return lambda a, b, c, table, also=0: look_up(a, b, c, table)
    if "PAND" in form.modifiers:
        return None
    return lambda a, b, c, table, also: (bits := look_up(a, b, c, table)) | (1 if bits else also) << FLAG


def predicate_logic(a: int, b: int, c: int, table: int, *_: int) -> int:
    if a | b | c >= 0:
        return table >> 4 * a + 2 * b + c & 1
    answers = {table >> 4 * x + 2 * y + z & 1 for x, y, z in product(*((0, 1) if p < 0 else (p,) for p in (a, b, c)))}
    return answers.pop() if len(answers) == 1 else unknown_among((a, b, c))


def _extreme(form: Form) -> Compute | None:
    """Of its sources but the last, which says whether the least is wanted."""
    if not form.modifiers <= {"U32", "S32", "U64", "S64"} or form.has_flags:
        return None
    sign, mask = form.sign, form.mask
    return lambda *row: (min if row[-1] else max)((value & mask) ^ sign for value in row[:-1]) ^ sign


def _extreme_of_two(form: Form) -> Compute | None:
    """For 64 bits it has one more predicate, which has only been seen false."""
    extreme = _extreme(form)
    return extreme and (lambda a, b, wants_least, other=0: OPAQUE if other else extreme(a, b, wants_least))


def _add_extreme(form: Form) -> Compute | None:
    extreme = _extreme(form)
    return extreme and (lambda a, b, c, wants_least: extreme(a + b, c, wants_least))


def _extend(form: Form) -> Compute:
    return lambda a, bits: (
        0 if not bits else (signed(a, min(bits, 32)) if form.sign else a % (1 << min(bits, 32))) & WORD
    )


def _find_bit(form: Form) -> Compute:
    return lambda a: WORD if not a else 32 - a.bit_length() if "SH" in form.modifiers else a.bit_length() - 1


# A division starts from a reciprocal and corrects it, so any close one gives the same quotient.


def _float_bits(number: float) -> int:
    return int.from_bytes(struct.pack(">f", number))


def _float_of(bits: int) -> float:
    return float(struct.unpack(">f", bits.to_bytes(4))[0])


def _round_up_to_float(form: Form) -> Compute | None:
    def convert(a: int) -> int:
        bits = _float_bits(a)
        return OPAQUE if form.sign & a else bits + (_float_of(bits) < a)

    return convert if "RP" in form.modifiers and form.modifiers <= {"RP", "U32", "U64"} else None


def _reciprocal(a: int) -> int:
    return _float_bits(1 / number) if 1 <= (number := _float_of(a)) < math.inf else OPAQUE


def _truncate(form: Form) -> Compute | None:
    def convert(a: int) -> int:
        return min(int(number), form.mask) if 0 <= (number := _float_of(a)) < math.inf else OPAQUE

    return convert if "TRUNC" in form.modifiers and not form.sign and "F64" not in form.modifiers else None


def _plain(function: Compute, *allowed: str) -> Callable[[Form], Compute | None]:
    return lambda form: function if form.modifiers <= set(allowed) and not form.has_flags else None


RULES: dict[str, Callable[[Form], Compute | None]] = {
    **dict.fromkeys(("IADD", "IADD3", "IADD32I"), _add),
    **dict.fromkeys(("VIMNMX", "VIMNMX3"), _extreme),
    "IMNMX": _extreme_of_two,
    "VIADD": _plain(lambda a, b: a + b & WORD, "U32", "S32"),
    "VIADDMNMX": _add_extreme,
    "IMAD": _multiply_add,
    "LEA": shift_add,
    "SHF": _funnel_shift,
    "LOP3": _logic,
    "SEL": _plain(select, "64"),
    "PRMT": _plain(lambda a, selector, b: permute(a, b, selector)),
    "IABS": _plain(lambda a: abs(signed(a, 32))),
    "POPC": _plain(int.bit_count),
    "BREV": _plain(lambda a: int(f"{a:032b}"[::-1], 2)),
    "BMSK": _plain(lambda start, length: (1 << min(length, 32)) - 1 << min(start, 32) & WORD),
    "SGXT": lambda form: None if "W" in form.modifiers else _extend(form),
    "FLO": lambda form: None if form.sign or form.has_flags else _find_bit(form),
    "I2F": _round_up_to_float,
    "MUFU": lambda form: _reciprocal if form.modifiers == {"RCP"} else None,
    "F2I": _truncate,
}
