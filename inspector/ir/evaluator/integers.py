"""What integer and predicate instructions compute. A rule takes an opcode and gives a function of known sources."""

import operator
from collections.abc import Callable
from functools import lru_cache

from inspector.ir.evaluator.values import OPAQUE, signed, unknown_among
from inspector.ir.operations import Opcode
from inspector.lift.ptx.opcodes import is_integer, is_signed, width_of

Compute = Callable[..., int]
_Rule = Callable[[Opcode, int], Compute | None]  # with the mask of the opcode's type

_TESTS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_TESTS |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


@lru_cache(maxsize=4096)
def integer_rule(opcode: Opcode) -> Compute | None:
    if opcode.base in ("mov", "cvta"):  # every state space has addresses of its own, so they serve as generic ones
        return _same
    if opcode.base == "selp":
        return select
    rule = _RULES.get(opcode.base)
    if not rule or not opcode.types or not all(name == "pred" or is_integer(name) for name in opcode.types):
        return None
    compute = rule(opcode, (1 << opcode.bits) - 1)
    if compute and "relu" in opcode.modifiers:
        return lambda *sources: max(signed(compute(*sources), opcode.bits), 0)
    return compute


def carry_rule(opcode: Opcode) -> Compute:
    """The carry flag that a `.cc` instruction leaves."""
    bits = opcode.bits
    if opcode.base.startswith("sub"):
        return lambda a, b, borrow=0: int(a < b + borrow)
    if opcode.base.startswith("add"):
        return lambda a, b, carry=0: a + b + carry >> bits
    product = _multiply(opcode, (1 << bits) - 1)
    return lambda a, b, c, carry=0: product(a, b) + c + carry >> bits


def _same(value: int) -> int:
    return value


def select(a: int, b: int, condition: int) -> int:
    if condition < 0:
        return a if a == b else unknown_among((a, b, condition))
    return a if condition else b


def _and(a: int, b: int) -> int:
    return a & b if a | b >= 0 else 0 if 0 in (a, b) else unknown_among((a, b))


def _either(a: int, b: int) -> int:
    return a | b if a | b >= 0 else 1 if 1 in (a, b) else unknown_among((a, b))


PARTIAL = frozenset({_same, select, _and, _either})  # these may know their result without knowing every source


def _reader(type_name: str) -> Callable[[int], int]:
    """From bits to the number that they stand for."""
    mask = (1 << (width_of(type_name) or 0)) - 1
    sign = (mask + 1) >> 1 if is_signed(type_name) else 0
    return lambda value: ((value & mask) ^ sign) - sign


def _clamper(type_name: str) -> Callable[[int], int]:
    bits = width_of(type_name) or 0
    low = -(1 << bits - 1) if is_signed(type_name) else 0
    return lambda number: min(max(number, low), low + (1 << bits) - 1)


def _on_numbers(function: Compute) -> _Rule:
    def rule(opcode: Opcode, mask: int) -> Compute:
        read = _reader(opcode.type)
        return lambda *sources: function(*map(read, sources)) & mask

    return rule


def _add(opcode: Opcode, mask: int) -> Compute:
    sign = -1 if opcode.base.startswith("sub") else 1
    if "sat" in opcode.modifiers:
        read, clamp = _reader(opcode.type), _clamper(opcode.type)
        return lambda a, b: clamp(read(a) + sign * read(b)) & mask
    if opcode.base == "add":
        return lambda a, b: a + b & mask
    return lambda a, b, carry=0: a + sign * (b + carry) & mask


def _multiply(opcode: Opcode, mask: int) -> Compute:
    is_24 = opcode.base.endswith("24")
    factor = (1 << 24) - 1 if is_24 else mask
    sign = (factor + 1) >> 1 if is_signed(opcode.type) else 0
    shift = 0 if "hi" not in opcode.modifiers else 16 if is_24 else opcode.bits
    if "lo" in opcode.modifiers and not is_24:
        return lambda a, b: a * b & mask
    kept = _result_mask(opcode, mask)
    return lambda a, b: (((a & factor) ^ sign) - sign) * (((b & factor) ^ sign) - sign) >> shift & kept


def _result_mask(opcode: Opcode, mask: int) -> int:
    return (1 << 2 * opcode.bits) - 1 if "wide" in opcode.modifiers else mask


def _multiply_add(opcode: Opcode, mask: int) -> Compute | None:
    if opcode.base == "mad" and "lo" in opcode.modifiers:
        return lambda a, b, c: a * b + c & mask
    product, kept = _multiply(opcode, mask), _result_mask(opcode, mask)
    return None if "sat" in opcode.modifiers else lambda a, b, c, carry=0: product(a, b) + c + carry & kept


def _divide(opcode: Opcode, mask: int) -> Compute:
    read, wants_rest = _reader(opcode.type), opcode.base == "rem"

    def divide(a: int, b: int) -> int:
        a, b = read(a), read(b)
        if not b:
            return OPAQUE
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return (a - quotient * b if wants_rest else quotient) & mask

    return divide


def _shift_left(opcode: Opcode, mask: int) -> Compute:
    bits = opcode.bits
    return lambda a, distance: a << distance & mask if distance < bits else 0


def _shift_right(opcode: Opcode, mask: int) -> Compute:
    sign = (mask + 1) >> 1 if is_signed(opcode.type) else 0
    return lambda a, distance: (a ^ sign) - sign >> distance & mask


def _funnel_shift(opcode: Opcode, mask: int) -> Compute:
    clamps, is_left = "clamp" in opcode.modifiers, "l" in opcode.modifiers

    def shift(low: int, high: int, distance: int) -> int:
        distance = min(distance, 32) if clamps else distance & 31
        return (high << 32 | low) >> (32 - distance if is_left else distance) & mask

    return shift


def _compare(opcode: Opcode, mask: int) -> Compute | None:
    test = next((_TESTS[name] for name in opcode.modifiers if name in _TESTS), None)
    logic = next((LOGIC[name] for name in opcode.modifiers if name in LOGIC), None)
    sign = (mask + 1) >> 1 if is_signed(opcode.type) else 0
    true = 1 if opcode.base == "setp" else (1 << (width_of(opcode.types[0]) or 0)) - 1
    if not test:
        return None
    if logic:
        return lambda a, b, c: true if logic(test(a ^ sign, b ^ sign), c) else 0
    return lambda a, b: true if test(a ^ sign, b ^ sign) else 0


def _convert(opcode: Opcode, mask: int) -> Compute | None:
    if len(opcode.types) != 2 or "pack" in opcode.modifiers:
        return None
    read, kept = _reader(opcode.type), (1 << (width_of(opcode.types[0]) or 0)) - 1
    if "sat" in opcode.modifiers:
        clamp = _clamper(opcode.types[0])
        return lambda a: clamp(read(a)) & kept
    return lambda a: read(a) & kept


def _extract(opcode: Opcode, mask: int) -> Compute:
    read, extends = _reader(opcode.type), is_signed(opcode.type)

    def extract(a: int, start: int, length: int) -> int:
        length &= 255
        field = read(a) >> (start & 255) & (1 << length) - 1
        return (signed(field, length) if extends and length else field) & mask

    return extract


def _insert(opcode: Opcode, mask: int) -> Compute:
    def insert(field: int, into: int, start: int, length: int) -> int:
        place = (1 << (length & 255)) - 1 << (start & 255)
        return (into & ~place | field << (start & 255) & place) & mask

    return insert


def _find_bit(opcode: Opcode, mask: int) -> Compute:
    read, wants_shift = _reader(opcode.type), "shiftamt" in opcode.modifiers

    def find(a: int) -> int:
        length = max(read(a), ~read(a)).bit_length()
        return 0xFFFFFFFF if not length else opcode.bits - length if wants_shift else length - 1

    return find


def permute(a: int, b: int, selector: int) -> int:
    result = 0
    for place in range(4):
        choice = selector >> 4 * place
        byte = (b << 32 | a) >> 8 * (choice & 7) & 255
        result |= (255 * (byte >> 7) if choice & 8 else byte) << 8 * place
    return result


def look_up(a: int, b: int, c: int, table: int) -> int:
    result = 0
    for row in range(8):
        if table >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result & 0xFFFFFFFF


def _dot_product(opcode: Opcode, mask: int) -> Compute:
    left, right = (_reader(name[0] + "8") for name in opcode.types)
    return lambda a, b, c: c + sum(left(a >> shift) * right(b >> shift) for shift in (0, 8, 16, 24)) & mask


_RULES: dict[str, _Rule] = {
    **dict.fromkeys(("add", "sub", "addc", "subc"), _add),
    **dict.fromkeys(("mul", "mul24"), _multiply),
    **dict.fromkeys(("mad", "mad24", "madc"), _multiply_add),
    **dict.fromkeys(("div", "rem"), _divide),
    **dict.fromkeys(("setp", "set"), _compare),
    "min": _on_numbers(min),
    "max": _on_numbers(max),
    "abs": _on_numbers(abs),
    "sad": _on_numbers(lambda a, b, c: abs(a - b) + c),
    "neg": lambda opcode, mask: lambda a: -a & mask,
    "not": lambda opcode, mask: lambda a: a ^ mask,
    "cnot": lambda opcode, mask: lambda a: int(not a),
    "and": lambda opcode, mask: _and,
    "or": lambda opcode, mask: _either if opcode.type == "pred" else operator.or_,
    "xor": lambda opcode, mask: operator.xor,
    "lop3": lambda opcode, mask: None if opcode.modifiers else look_up,
    "shl": _shift_left,
    "shr": _shift_right,
    "shf": _funnel_shift,
    "cvt": _convert,
    "popc": lambda opcode, mask: int.bit_count,
    "clz": lambda opcode, mask: lambda a: opcode.bits - a.bit_length(),
    "brev": lambda opcode, mask: lambda a: int(f"{a:0{opcode.bits}b}"[::-1], 2),
    "bfind": _find_bit,
    "bfe": _extract,
    "bfi": _insert,
    "prmt": lambda opcode, mask: None if opcode.modifiers else permute,
    "dp4a": _dot_product,
    "slct": lambda opcode, mask: lambda a, b, c: b if c >> 31 else a,
}
