"""The value of a `setp`, in one form for a test, its mirror image and its negation."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.ir.operations import Opcode
from inspector.ir.values.bits import BitGraph
from inspector.ir.values.ranges import possible_ones
from inspector.lift.ptx.opcodes import is_integer, is_signed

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


def compare(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    name, *options = opcode.modifiers or ("",)
    integer = is_integer(opcode.type)
    if opcode.type[0] == "u":
        name = _UNSIGNED_TESTS.get(name, name)
    test = (_INTEGER_TESTS if integer else _FLOAT_TESTS).get(name)
    if test is None or (integer and options):
        return None
    left, right = sources[::-1] if test.swapped else sources
    if integer:
        answer = _equal(graph, left, right) if test.name == "eq" else _less(graph, left, right, is_signed(opcode.type))
    elif test.name in ("lt", "le"):
        answer = graph.node(("test", test.name, opcode.type, *options), 1, (left, right))
    else:
        answer = graph.unordered(("test", test.name, opcode.type, *options), 1, (left, right))
    return graph.negation(answer) if test.negated else answer


def _equal(graph: BitGraph, left: int, right: int) -> int:
    for value, other in ((left, right), (right, left)):
        number, zeros = graph.constant_in(other), _low_zeros(graph, value)
        if number is not None and zeros and not number % (1 << zeros):
            return _equal(graph, graph.high(value, zeros), graph.high(other, zeros))
    pair = graph.narrowed((left, right), signed=False) or (left, right)
    for value, other in (pair, pair[::-1]):
        if graph.width(value) == 1 and graph.constant_in(other) == 1:
            return graph.negation(graph.unordered("equal", 1, (value, graph.constant(1, 0))))
    return graph.unordered("equal", 1, pair)


def _less(graph: BitGraph, left: int, right: int, signed: bool) -> int:
    width, lower = graph.width(left), graph.constant_in(left)
    if lower is not None and graph.constant_in(right) is None and lower != (1 << width - signed) - 1:
        return graph.negation(_less(graph, right, graph.constant(width, lower + 1), signed))  # c < x: not x < c + 1
    narrow = graph.narrowed((left, right), signed)
    if narrow is None:
        return graph.node("signed less", 1, (left, right))
    (left, right), bound = narrow, graph.constant_in(right)
    width = graph.width(left)
    if bound and bound.bit_count() == 1:  # no higher bit is set
        high = graph.high(left, bound.bit_length() - 1)
        return _equal(graph, high, graph.constant(graph.width(high), 0))
    if bound and (zeros := _low_zeros(graph, left)):
        return _less(
            graph, graph.resize(graph.high(left, zeros), width), graph.constant(width, -(-bound >> zeros)), False
        )
    return graph.node("less", 1, (left, right))


def _low_zeros(graph: BitGraph, value: int) -> int:
    """None are counted in a constant."""
    ones = possible_ones(graph, value) if graph.constant_in(value) is None else 0
    return (ones & -ones).bit_length() - 1 if ones else 0
