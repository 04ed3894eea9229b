"""Induction variables: the registers that each iteration of a loop changes by a constant."""

from collections.abc import Iterator

from inspector.ir.definitions import DefinitionValues, Unknown
from inspector.ir.expr import Expr, Op
from inspector.ir.loops import Loop
from inspector.ir.ssa import Phi
from inspector.ir.sums import terms_of

_COMPARISONS = (Op.EQ, Op.LT)


class Induction:
    """`steps` has the size of each variable's step, and `counters` has those of the variables that end the loop."""

    def __init__(self, loop: Loop, values: DefinitionValues) -> None:
        self._loop, self._values = loop, values
        phis = values.function.ssa.phis.get(loop.header, {}).values()
        self.steps = {phi: step for phi in phis if (step := self._step(phi))}
        self.counters = {self.steps[phi] for phi in self._iter_tested() if phi in self.steps}

    def _step(self, phi: Phi) -> int | None:
        """Of a 64-bit variable in SASS, the low word has the step."""
        incoming = zip(self._loop.header.predecessors, phi.incoming, strict=True)
        definitions = {definition for source, definition in incoming if source in self._loop.latches}
        ends = {_as_offset(self._values.of(definition, phi.register)) for definition in definitions}
        end = ends.pop() if len(ends) == 1 else None
        return abs(end[1]) if end and end[0] is phi else None

    def _iter_tested(self) -> Iterator[Phi]:
        """The phis that the loop's exit conditions compare."""
        for branch in self._loop.exits:
            guard = self._values.function.semantics(branch).guard
            pending = [self._values.at(branch, guard)] if guard else []
            seen = set(pending)
            while pending:
                predicate = pending.pop()
                if predicate.op in _COMPARISONS:
                    yield from (found[0] for side in predicate.operands if (found := _as_offset(side)))
                else:
                    pending += {part for part in predicate.operands if part.bits == 1} - seen
                    seen.update(predicate.operands)


def _as_offset(value: Expr) -> tuple[Phi, int] | None:
    """The value as a phi plus a constant, looking through changes of width and of state space."""
    offset = 0
    while True:
        terms = terms_of(value)
        offset += terms.pop((), 0)
        if list(terms.values()) != [1] or len(product := next(iter(terms))) != 1:
            return None
        (value,) = product
        if isinstance(value.attribute, Unknown) and isinstance(value.attribute.definition, Phi):
            return value.attribute.definition, offset
        if value.op not in (Op.RESIZE, Op.CONCAT, Op.TO_GENERIC, Op.FROM_GENERIC):
            return None
        value = value.operands[0]
