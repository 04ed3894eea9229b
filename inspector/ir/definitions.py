"""The value of each SSA definition, as an expression."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from inspector.ir.expr import Expr, Op, read, select
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Register
from inspector.ir.simplify import Simplifier
from inspector.ir.ssa import Definition


class Unknown(NamedTuple):
    """The key of a symbol that stands for a phi, for the result of an effect, or for a register's initial value."""

    definition: Definition
    part: Hashable  # the register, or the index of the effect's result


class DefinitionValues:
    """Computes each value on first use, in terms of special registers, parameters and `Unknown` symbols.

    `bind` may replace any simplified node with another, such as the read of a parameter with its argument.
    """

    def __init__(self, function: Function, bind: Callable[[Expr], Expr | None] | None = None) -> None:
        self.function = function
        self.simplifier = Simplifier()
        self._bind = bind
        self._values: dict[tuple[Definition, Register], Expr] = {}

    def at(self, operation: Operation, expression: Expr) -> Expr:
        """The value of an expression in an operation's semantics, such as its guard or its address."""
        if isinstance(expression.attribute, Register):
            return self.of(self.function.ssa.reads[operation][expression.attribute], expression.attribute)
        if expression.op is Op.RESULT:
            return self._unknown(operation, expression.index, expression.bits)
        value = self.simplifier.apply(expression, tuple(self.at(operation, part) for part in expression.operands))
        bound = self._bind(value) if self._bind else None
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
                    yield reads[node.attribute], node.attribute

    def _compute(self, definition: Definition, register: Register) -> Expr:
        if isinstance(definition, Operation) and (value := self._assigned(definition, register)):
            return self.at(definition, value)
        return self._unknown(definition, register, register.width)

    def _unknown(self, definition: Definition, part: Hashable, bits: int) -> Expr:
        return self.simplifier.apply(Expr(Op.SYMBOL, bits, attribute=Unknown(definition, part)), ())
