"""Loops whose counters advance by fixed steps, described in terms of the registers at the loop's header."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from inspector.ir.definitions import DefinitionValues, Unknown
from inspector.ir.expr import Expr, Op, binary, constant, invert, read
from inspector.ir.function import Function
from inspector.ir.loops import Loop
from inspector.ir.operations import Register
from inspector.ir.ssa import Definition, Phi
from inspector.ir.sums import terms_of

_ASSOCIATIVE = (Op.MUL, Op.AND, Op.OR, Op.XOR)
_LARGEST_EXPRESSION = 200  # nodes


class LinearLoop(NamedTuple):
    steps: dict[Register, Expr]  # what one iteration adds to each induction variable
    # Registers whose step depends on one induction variable, as the high half of a pointer's does on the low half.
    high_halves: dict[Register, tuple[Register, Expr]]
    conditions: list[Expr]  # the loop goes on while all of them hold
    comparisons: list[Expr]  # the parts of the conditions that depend on induction variables


class _LoopValues(DefinitionValues):
    """Whatever is defined outside the loop stays a symbol."""

    def __init__(self, function: Function, loop: Loop) -> None:
        super().__init__(function)
        self._loop = loop
        self._inside: set[Definition] = {*loop.operations}
        self._inside.update(phi for block in loop.iter_blocks() for phi in function.ssa.phis.get(block, {}).values())

    def _assigned(self, definition: Definition, register: Register) -> Expr | None:
        return super()._assigned(definition, register) if definition in self._inside else None

    def varying(self, value: Expr) -> set[Definition]:
        """The definitions inside the loop that a value depends on."""
        symbols = (node.attribute for node in value.walk() if isinstance(node.attribute, Unknown))
        return {symbol.definition for symbol in symbols} & self._inside

    def step_of(self, phi: Phi) -> Expr | None:
        incoming = zip(self._loop.header.predecessors, phi.incoming, strict=True)
        ends = {self.of(definition, phi.register) for source, definition in incoming if source in self._loop.latches}
        if len(ends) > 1 or phi.register.width < 16:
            return None
        step = self.simplifier.add(ends.pop(), self.of(phi, phi.register), -1)
        return step if _is_small(step) else None


def as_linear_loop(function: Function, loop: Loop) -> LinearLoop | None:
    """None unless every exit is decided by induction variables and by values that the loop does not change."""
    values, inside = _LoopValues(function, loop), set(loop.iter_blocks())
    phis = [phi for phi in function.ssa.phis.get(loop.header, {}).values() if phi.register.width]
    changes = {phi: step for phi in phis if (step := values.step_of(phi))}
    steps: dict[Definition, Expr] = {phi: step for phi, step in changes.items() if not values.varying(step)}
    conditions, comparisons = [], []
    for block in (block for block in loop.iter_blocks() if not inside.issuperset(block.successors)):
        branch = block.operations[-1]
        guard = function.semantics(branch).guard
        if guard is None or len(block.successors) != 2:
            return None
        condition = values.at(branch, guard)
        if not steps.keys() >= values.varying(condition) or not _is_small(condition):
            return None
        comparisons += [_lowered(part) for part in _iter_atoms(condition) if values.varying(part)]
        conditions.append(_lowered(condition) if block.successors[0] in inside else invert(_lowered(condition)))
    if not comparisons or any(
        each.op not in (Op.EQ, Op.LT) or not each.type or each.type.is_float for each in comparisons
    ):
        return None
    high_halves = {
        high.register: (low.register, _lowered(step))
        for high, step in changes.items()
        for low in values.varying(step)
        if isinstance(low, Phi) and low in steps and values.varying(step) <= {low, high}
        if low.register.width == high.register.width == 32
    }
    lowered = {phi.register: _lowered(steps[phi]) for phi in phis if phi in steps}
    return LinearLoop(lowered, high_halves, conditions, comparisons)


def _is_small(value: Expr) -> bool:
    return _tree_size(value, _LARGEST_EXPRESSION) <= _LARGEST_EXPRESSION


def _tree_size(value: Expr, limit: int) -> int:
    """Counts shared operands each time, and stops soon after `limit`."""
    size = 1
    for operand in value.operands:
        if size <= limit:
            size += _tree_size(operand, limit - size)
    return size


def _iter_atoms(predicate: Expr) -> Iterator[Expr]:
    if predicate.op in _ASSOCIATIVE:
        for operand in predicate.operands:
            yield from _iter_atoms(operand)
    else:
        yield predicate


def _lowered(value: Expr) -> Expr:
    """A simplified expression in the binary operators that lifted code uses, with registers for its symbols."""
    if isinstance(value.attribute, Unknown) and isinstance(value.attribute.part, Register):
        return read(value.attribute.part)
    if value.op is Op.SUM:
        products = ([constant(factor, value.bits), *map(_lowered, term)] for term, factor in terms_of(value).items())
        return _folded(Op.ADD, [_folded(Op.MUL, factors) for factors in products])
    operands = tuple(map(_lowered, value.operands))
    if value.op in _ASSOCIATIVE:
        return _folded(value.op, list(operands))
    return Expr(value.op, value.bits, operands, value.type, value.attribute)


def _folded(op: Op, operands: list[Expr]) -> Expr:
    return reduce(lambda left, right: binary(op, left, right), operands)
