"""The value of each SSA definition, as an expression."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from inspector.ir.expr import Expr, Op, Variable, read, select
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Register
from inspector.ir.simplify import Simplifier
from inspector.ir.ssa import Definition
from inspector.ir.sums import terms_of


class Unknown(NamedTuple):
    """The key of a symbol that stands for a phi, for the result of an effect, or for a register's initial value."""

    definition: Definition
    part: Hashable  # the register, or the index of the effect's result


class DefinitionValues:
    """Computes each value on first use, in terms of special registers, parameters and `Unknown` symbols."""

    def __init__(self, function: Function, simplifier: Simplifier | None = None) -> None:
        self.function = function
        self.simplifier = simplifier or Simplifier()
        self._values: dict[tuple[Definition, Register], Expr] = {}

    def bind(self, node: Expr) -> Expr | None:
        """A subclass may replace any simplified node, such as the read of a parameter with its argument."""
        return None

    def at(self, operation: Operation, expression: Expr, results: Sequence[Expr] = ()) -> Expr:
        """The value of an expression in an operation's semantics. `results` are those of its effect, if known."""
        if isinstance(register := expression.attribute, Register):
            return self.of(self.function.ssa.reads[operation].get(register), register)
        if expression.op is Op.RESULT and results:
            return self.simplifier.simplify(results[expression.index])
        if expression.op is Op.RESULT:
            return self.unknown(operation, expression.index, expression.bits)
        operands = tuple(self.at(operation, operand, results) for operand in expression.operands)
        value = self.simplifier.apply(expression, operands)
        bound = self.bind(value)
        return self.simplifier.simplify(bound) if bound else value

    def of(self, definition: Definition, register: Register) -> Expr:
        """What a definition leaves in a register."""
        pending = [(definition, register)]  # a chain of definitions may be longer than Python's stack
        while pending:
            key = pending[-1]
            if key in self._values:
                pending.pop()
            elif missing := [read for read in self._iter_inputs(*key) if read not in self._values]:
                pending += missing
            else:
                self._values[key] = self._compute(*key)
        return self._values[definition, register]

    def _assigned(self, definition: Definition, register: Register) -> Expr | None:
        """None for a phi, and for an instruction that is not modelled."""
        if not isinstance(definition, Operation):
            return None
        semantics = self.function.semantics(definition)
        value = dict(semantics.assignments).get(register)
        return select(semantics.guard, value, read(register)) if value and semantics.guard else value

    def _iter_inputs(self, definition: Definition, register: Register) -> Iterator[tuple[Definition, Register]]:
        if isinstance(definition, Operation) and (value := self._assigned(definition, register)):
            reads = self.function.ssa.reads[definition]
            for node in value.walk():
                if isinstance(node.attribute, Register):
                    yield reads.get(node.attribute), node.attribute

    def _compute(self, definition: Definition, register: Register) -> Expr:
        if isinstance(definition, Operation) and (value := self._assigned(definition, register)):
            return self.at(definition, value)
        return self.unknown(definition, register, register.width)

    def unknown(self, definition: Definition, part: Hashable, bits: int) -> Expr:
        return self.simplifier.apply(Expr(Op.SYMBOL, bits, attribute=Unknown(definition, part)), ())


def parameter_read_by(node: Expr) -> tuple[int, int] | None:
    """The index of the kernel parameter that a simplified PTX `READ` reads, and the offset within it."""
    if node.op is not Op.READ:
        return None
    terms = terms_of(node.operands[0])
    offset = terms.pop((), 0)
    match list(terms.items()):
        case [((Expr(attribute=Variable(index=int() as index)),), 1)]:
            return index, offset
    return None
