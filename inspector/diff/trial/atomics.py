"""Atomics that come to the same total, as when a warp adds up its values first and one lane does the atomic."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce

from inspector.diff.trial.effects import Act
from inspector.ir.evaluator.floats import FORMATS, Format, reader
from inspector.ir.evaluator.integers import integer_rule
from inspector.ir.evaluator.transfers import COMBINATIONS, atomic_name
from inspector.lift.ptx.opcodes import is_integer, parse_opcode

_Place = tuple[str, int, int]  # an atomic's name, address and size


def without_equal_totals(old: list[Act], new: list[Act], held: Callable[[Act, int], int]) -> list[list[Act]]:
    """Each side's other acts. `held` gives what a byte held before."""
    groups: defaultdict[_Place, tuple[list[Act], list[Act]]] = defaultdict(lambda: ([], []))
    for side, acts in enumerate((old, new)):
        for act in acts:
            if act.kind == "atomic":
                groups[act.name, act.address, act.size][side].append(act)
    equal = {place for place, sides in groups.items() if _have_one_total(*sides, held)}
    return [[act for act in acts if (act.name, act.address, act.size) not in equal] for acts in (old, new)]


def _have_one_total(old: Sequence[Act], new: Sequence[Act], held: Callable[[Act, int], int]) -> bool:
    first = (old or new)[0]
    opcode = first.event.operation.opcode
    name, operands = atomic_name(opcode), [[act.values[0] for act in acts] for acts in (old, new)]
    if name not in COMBINATIONS or opcode.lanes > 1:
        return False
    if opcode.type in FORMATS:
        return name == "add" and _differ_by_rounding(*operands, form=FORMATS[opcode.type])
    combine = integer_rule(parse_opcode(f"{name}.{opcode.type}")) if is_integer(opcode.type) else None
    start = sum(held(first, first.address + index) << 8 * index for index in range(first.size))
    return combine is not None and start >= 0 and len({reduce(combine, each, start) for each in operands}) == 1


def _differ_by_rounding(*operands: list[int], form: Format) -> bool:
    """The order of atomics is not fixed, so neither are the roundings of their sum."""
    old, new = ([reader(form)(bits) for bits in each] for each in operands)
    roundings, magnitude = max(len(old), len(new)) - 1, sum(map(abs, (*old, *new)))
    if roundings and not math.isfinite(magnitude):
        return math.isfinite(sum(old)) == math.isfinite(sum(new))
    return abs(sum(old) - sum(new)) <= roundings * magnitude * 2.0 ** -(form.fraction + 1)
