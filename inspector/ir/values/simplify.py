"""The value of a pure instruction, in a form that all its spellings share.

Each rule is exact for every input. Floating-point arithmetic is commuted and never regrouped.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from inspector.ir.operations import Opcode
from inspector.ir.ptx.opcodes import is_integer, is_signed, width_of
from inspector.ir.values.graph import Graph

_COMMUTING = {"add", "mul", "mad", "fma", "min", "max", "and", "or", "xor", "mul24", "mad24", "addc", "madc", "sad"}
_SYMMETRIC_TESTS = {"eq", "ne", "equ", "neu", "num", "nan"}
_UNSIGNED_TESTS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}


class _Test(NamedTuple):
    """A comparison in terms of another."""

    name: str
    swapped: bool = False
    negated: bool = False


_INTEGER_TESTS = {
    "eq": _Test("eq"),
    "ne": _Test("eq", negated=True),
    "lt": _Test("lt"),
    "gt": _Test("lt", swapped=True),
    "ge": _Test("lt", negated=True),
    "le": _Test("lt", swapped=True, negated=True),
}
_FLOAT_TESTS = {
    **{name: _Test(name) for name in ("eq", "ne", "lt", "le", "num")},
    "gt": _Test("lt", swapped=True),
    "ge": _Test("le", swapped=True),
    "neu": _Test("eq", negated=True),
    "equ": _Test("ne", negated=True),
    "geu": _Test("lt", negated=True),
    "gtu": _Test("le", negated=True),
    "leu": _Test("lt", swapped=True, negated=True),
    "ltu": _Test("le", swapped=True, negated=True),
    "nan": _Test("num", negated=True),
}

_Rule = Callable[[Graph, Opcode, int, Sequence[int]], int | None]


def simplified(graph: Graph, opcode: Opcode, sources: Sequence[int]) -> int | None:
    """The one result of `opcode`, or None where no rule applies."""
    rule = _RULES.get((opcode.base, len(sources)))
    if rule is None or not opcode.bits or (len(opcode.types) != 1 and opcode.base != "cvt"):
        return None
    return rule(graph, opcode, opcode.bits, sources)


def commuted(graph: Graph, opcode: Opcode, sources: Sequence[int]) -> tuple[int, ...]:
    """The sources, with the first two as one unordered pair where their order means nothing."""
    if len(sources) < 2 or not commutes(opcode):
        return tuple(sources)
    if opcode.base == "add" and all(_may_fuse(graph, source) for source in sources):
        return tuple(sources)  # ptxas fuses one of the two products, and their order says which
    return (graph.unordered("either order", 0, sources[:2]), *sources[2:])


def commutes(opcode: Opcode) -> bool:
    if opcode.base in ("setp", "set"):
        return not _SYMMETRIC_TESTS.isdisjoint(opcode.modifiers)
    if opcode.base == "dp4a":
        return len(set(opcode.types)) == 1
    return opcode.base in _COMMUTING and len(opcode.types) == 1


def _may_fuse(graph: Graph, value: int) -> bool:
    label = graph.label(value)
    while isinstance(label, str) and label.startswith(("neg.", "abs.")):
        value = graph.operands(value)[0]
        label = graph.label(value)
    return isinstance(label, str) and label.startswith("mul.") and {"rn", "rz", "rm", "rp"}.isdisjoint(label.split("."))


def _is_plain_integer(opcode: Opcode) -> bool:
    return not opcode.modifiers and is_integer(opcode.type)


def _move(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    return sources[0] if not opcode.modifiers and graph.width(sources[0]) == width else None


def _add(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    sign = 1 if opcode.base == "add" else -1
    return graph.add(width, sources[0], sources[1], sign) if _is_plain_integer(opcode) else None


def _negate(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    if opcode.type == "pred":
        return graph.negation(sources[0])
    if not _is_plain_integer(opcode):
        return None
    return graph.add(width, graph.constant(width, 0 if opcode.base == "neg" else -1), sources[0], -1)


def _multiply(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    if not is_integer(opcode.type) or opcode.modifiers not in (("lo",), ("wide",)):
        return None
    left, right, *addend = sources
    if opcode.modifiers == ("wide",):
        width *= 2
        left, right = (graph.resize(factor, width, is_signed(opcode.type)) for factor in (left, right))
    product = graph.multiply(width, left, right)
    return graph.add(width, product, addend[0]) if addend else product


def _shift_left(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    distance = graph.constant_in(sources[1])
    if distance is None or not _is_plain_integer(opcode):
        return None
    return graph.scale(width, sources[0], 1 << min(distance, width))


def _set_bits(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    """`or` and `xor` add a constant whose bits the other operand leaves clear."""
    for value, other in (sources, sources[::-1]):
        mask = graph.constant_in(other)
        if mask is not None and _is_plain_integer(opcode) and graph.is_clear_of(value, mask):
            return graph.add(width, value, other)
        if mask == 1 and opcode.label == "xor.pred":
            return graph.negation(value)
    return None


def _convert(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    if opcode.modifiers or len(opcode.types) != 2 or not all(map(is_integer, opcode.types)):
        return None
    return graph.resize(graph.resize(sources[0], width), width_of(opcode.types[0]) or 0, is_signed(opcode.type))


def _select(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    return None if opcode.modifiers else graph.select(width, sources[2], sources[0], sources[1])


def _compare(graph: Graph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    test, *options = opcode.modifiers or ("",)
    integer = is_integer(opcode.type)
    if opcode.type[0] == "u":
        test = _UNSIGNED_TESTS.get(test, test)
    form = (_INTEGER_TESTS if integer else _FLOAT_TESTS).get(test)
    if form is None:
        return None
    test, swapped, negated = form
    left, right = sources[::-1] if swapped else sources
    if test in ("lt", "le"):
        bound = graph.constant_in(left) if integer else None
        if bound is not None and bound != _largest(opcode.type, width):  # c < x is not (x < c + 1)
            left, right, negated = right, graph.constant(width, bound + 1), not negated
        answer = graph.node(("test", test, opcode.type, *options), 1, (left, right))
    else:
        answer = graph.unordered(("test", test, width if integer else opcode.type, *options), 1, (left, right))
    return graph.negation(answer) if negated else answer


def _largest(type_name: str, width: int) -> int:
    value_bits = width - 1 if is_signed(type_name) else width
    return (1 << value_bits) - 1


_RULES: dict[tuple[str, int], _Rule] = {
    ("mov", 1): _move,
    ("add", 2): _add,
    ("sub", 2): _add,
    ("neg", 1): _negate,
    ("not", 1): _negate,
    ("mul", 2): _multiply,
    ("mad", 3): _multiply,
    ("shl", 2): _shift_left,
    ("or", 2): _set_bits,
    ("xor", 2): _set_bits,
    ("cvt", 1): _convert,
    ("selp", 3): _select,
    ("setp", 2): _compare,
}
