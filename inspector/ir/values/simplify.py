"""The value of a pure instruction, in a form that all its spellings share.

Each rule is exact for every input. Floating-point arithmetic is commuted and never regrouped.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial, reduce

from inspector.ir.operations import Opcode
from inspector.ir.values.bits import BitGraph
from inspector.ir.values.comparisons import compare
from inspector.ir.values.ranges import possible_ones
from inspector.lift.ptx.opcodes import is_integer, is_signed, width_of

_MOST_FIELDS = 4
_TYPED_SOURCES = {"cvt": 0, "shl": 1, "shr": 1, "bfe": 1}  # how many must be as wide as the opcode's type, if not two
_COMMUTING = {"add", "mul", "mad", "fma", "min", "max", "and", "or", "xor", "mul24", "mad24", "addc", "madc", "sad"}
_SYMMETRIC_TESTS = {"eq", "ne", "equ", "neu", "num", "nan"}

_Rule = Callable[[BitGraph, Opcode, int, Sequence[int]], int | None]


def simplified(graph: BitGraph, opcode: Opcode, sources: Sequence[int]) -> int | None:
    """The one result of `opcode`, or None where no rule applies."""
    rule = _RULES.get((opcode.base, len(sources)))
    if rule is None or not opcode.bits or (len(opcode.types) != 1 and opcode.base != "cvt"):
        return None
    widths = [graph.width(source) for source in sources]
    typed = widths[: _TYPED_SOURCES.get(opcode.base, 2)]
    return rule(graph, opcode, opcode.bits, sources) if all(widths) and set(typed) <= {opcode.bits} else None


def commuted(graph: BitGraph, opcode: Opcode, sources: Sequence[int]) -> tuple[int, ...]:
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


def _may_fuse(graph: BitGraph, value: int) -> bool:
    label = graph.label(value)
    while isinstance(label, str) and label.startswith(("neg.", "abs.")):
        value = graph.operands(value)[0]
        label = graph.label(value)
    return isinstance(label, str) and label.startswith("mul.") and {"rn", "rz", "rm", "rp"}.isdisjoint(label.split("."))


def _is_plain_integer(opcode: Opcode) -> bool:
    return not opcode.modifiers and is_integer(opcode.type)


def _move(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    return sources[0] if not opcode.modifiers and graph.width(sources[0]) == width else None


def _add(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    sign = 1 if opcode.base == "add" else -1
    return graph.add(width, sources[0], sources[1], sign) if _is_plain_integer(opcode) else None


def _negate(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    if opcode.type == "pred":
        return graph.negation(sources[0])
    if not _is_plain_integer(opcode):
        return None
    return graph.add(width, graph.constant(width, 0 if opcode.base == "neg" else -1), sources[0], -1)


def _multiply(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    if not is_integer(opcode.type) or opcode.modifiers not in (("lo",), ("wide",)):
        return None
    left, right, *addend = sources
    if opcode.modifiers == ("wide",):
        width *= 2
        left, right = (graph.resize(factor, width, is_signed(opcode.type)) for factor in (left, right))
    product = graph.trimmed(graph.multiply(width, left, right))
    return graph.add(width, product, addend[0]) if addend else product


def _shift_left(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    distance = graph.constant_in(sources[1])
    if distance is None or not _is_plain_integer(opcode):
        return None
    return graph.place(sources[0], min(distance, width), width)


def _shift_right(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    distance = graph.constant_in(sources[1])
    if distance is None or distance >= width or not _is_plain_integer(opcode):
        return None
    return graph.resize(graph.high(sources[0], distance), width, is_signed(opcode.type))


def _extract(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    start, length = map(graph.constant_in, sources[1:])
    if start is None or not length or start + length > width or not _is_plain_integer(opcode):
        return None
    return graph.resize(graph.field(sources[0], start, start + length), width, is_signed(opcode.type))


def _permute(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    selector = graph.constant_in(sources[2])
    if selector is None or not _is_plain_integer(opcode):
        return None
    chosen = []
    for choice in (selector >> shift for shift in (0, 4, 8, 12)):
        source, start = sources[choice >> 2 & 1], 8 * (choice & 3)
        only_sign = 7 if choice & 8 else 0
        chosen.append(graph.resize(graph.field(source, start + only_sign, start + 8), 8, signed=True))
    return graph.concatenate(chosen)


def _and(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    """A mask keeps a few fields."""
    if opcode.label == "and.pred":
        return graph.conjunction(*sources)
    for value, other in (sources, sources[::-1]) if _is_plain_integer(opcode) else ():
        if (mask := graph.constant_in(other)) is not None:
            runs = [run.span() for run in re.finditer("1+", f"{mask:b}"[::-1])]
            if len(runs) > _MOST_FIELDS:
                return None
            fields = (graph.place(graph.field(value, start, end), start, width) for start, end in runs)
            return reduce(partial(graph.add, width), fields, graph.constant(width, 0))
    return None


def _set_bits(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    """`or` and `xor` add two values that have no bit in common."""
    left, right = sources
    if opcode.label == "or.pred":
        return graph.negation(graph.conjunction(graph.negation(left), graph.negation(right)))
    if opcode.label == "xor.pred" and 1 in map(graph.constant_in, sources):
        return graph.negation(right if graph.constant_in(left) == 1 else left)
    if _is_plain_integer(opcode) and not possible_ones(graph, left) & possible_ones(graph, right):
        return graph.add(width, left, right)
    return None


def _extreme(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    narrow = graph.narrowed(sources, is_signed(opcode.type)) if _is_plain_integer(opcode) else None
    return graph.resize(graph.unordered(opcode.base, graph.width(narrow[0]), narrow), width) if narrow else None


def _divide(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    """By a constant only: what a division by zero gives may depend on the type."""
    divisor = graph.constant_in(sources[1])
    narrow = graph.narrowed(sources, is_signed(opcode.type)) if divisor and _is_plain_integer(opcode) else None
    if not (divisor and narrow):
        return None
    if divisor.bit_count() == 1 and (shift := divisor.bit_length() - 1):
        part = graph.high(sources[0], shift) if opcode.base == "div" else graph.resize(sources[0], shift)
        return graph.resize(part, width)
    return graph.resize(graph.node(opcode.base, graph.width(narrow[0]), tuple(narrow)), width)


def _convert(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    if len(opcode.types) != 2 or not is_integer(opcode.type) or not (result_width := width_of(opcode.types[0])):
        return None
    source = graph.resize(sources[0], width)
    if is_integer(opcode.types[0]):
        return None if opcode.modifiers else graph.resize(source, result_width, is_signed(opcode.type))
    narrow = graph.narrowed([source], is_signed(opcode.type))
    return graph.node((opcode.label.rpartition(".")[0], "unsigned"), result_width, tuple(narrow)) if narrow else None


def _select(graph: BitGraph, opcode: Opcode, width: int, sources: Sequence[int]) -> int | None:
    return None if opcode.modifiers else graph.select(width, sources[2], sources[0], sources[1])


_RULES: dict[tuple[str, int], _Rule] = {
    ("mov", 1): _move,
    ("add", 2): _add,
    ("sub", 2): _add,
    ("neg", 1): _negate,
    ("not", 1): _negate,
    ("mul", 2): _multiply,
    ("mad", 3): _multiply,
    ("shl", 2): _shift_left,
    ("shr", 2): _shift_right,
    ("bfe", 3): _extract,
    ("prmt", 3): _permute,
    ("min", 2): _extreme,
    ("max", 2): _extreme,
    ("div", 2): _divide,
    ("rem", 2): _divide,
    ("and", 2): _and,
    ("or", 2): _set_bits,
    ("xor", 2): _set_bits,
    ("cvt", 1): _convert,
    ("selp", 3): _select,
    ("setp", 2): compare,
}
