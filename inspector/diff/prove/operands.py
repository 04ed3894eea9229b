"""Evaluates an operation's expressions in a value graph."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from inspector.diff.prove.graph import ValueGraph
from inspector.ir.expr import Expr, Op, Variable
from inspector.ir.operations import Operand, Operation, Register, Special, Symbol, UnreadableError, iter_leaves
from inspector.ir.ranges import SPECIAL_RANGES
from inspector.ir.sums import terms_of

Identify = Callable[[Symbol], Hashable]  # what a name stands for, in a form that is equal on both sides


class Evaluator:
    """Evaluates the expressions of one operation. `register` gives the value that reaches it in a register."""

    def __init__(
        self, graph: ValueGraph, operation: Operation, register: Callable[[Register], Expr], identify: Identify
    ) -> None:
        self.guard: Expr | None = None  # once set, registers are read on the assumption that it holds
        self.results: Sequence[Expr] = ()  # of the operation's effect
        self._graph = graph
        self._operation = operation
        self._register = register
        self._identify = identify

    def evaluate(self, expression: Expr) -> Expr:
        graph, op, attribute = self._graph, expression.op, expression.attribute
        if isinstance(attribute, Register):
            value = self._register(attribute)
            return graph.assuming(self.guard, value) if self.guard else value
        if op is Op.RESULT:
            return self.results[expression.index]
        if op is Op.SPECIAL:
            return self._special(str(attribute), expression.bits)
        if op is Op.CONCAT:
            return graph.concatenate([self.evaluate(part) for part in _iter_parts(expression)])
        if op is Op.READ:
            return self._parameter(self.evaluate(expression.operands[0]), expression.bits)
        if isinstance(attribute, Variable):
            return graph.node(op, expression.bits, attribute=self._identity(attribute))
        return graph.apply(expression, tuple(map(self.evaluate, expression.operands)))

    def _iter_leaves(self) -> Iterator[Operand]:
        return (leaf for source in self._operation.sources for leaf in iter_leaves(source))

    def _identity(self, variable: Variable) -> Hashable:
        if variable.index is not None:
            return "parameter", variable.index, variable.is_result
        for leaf in self._iter_leaves():
            if isinstance(leaf, Symbol) and leaf.name == variable.name:
                return "name", self._identify(leaf)
        raise UnreadableError(f"the address of {variable.name}")

    def _special(self, name: str, bits: int) -> Expr:
        """One that may change, such as a clock, is read only by an effect, whose state tells the readings apart."""
        is_changing = any(isinstance(leaf, Special) and not leaf.is_fixed for leaf in self._iter_leaves())
        if is_changing and self._operation.role in ("pure", "load"):
            raise UnreadableError(f"%{name} in {self._operation.opcode.label}")
        if bits and name in SPECIAL_RANGES:
            narrow = self._graph.node(Op.SPECIAL, SPECIAL_RANGES[name][1].bit_length(), attribute=name)
            return self._graph.resize(narrow, bits)
        return self._graph.node(Op.SPECIAL, bits, attribute=name)

    def _parameter(self, address: Expr, bits: int) -> Expr:
        """It is cut from a word of eight bytes, so that a struct has the same members in whatever pieces it is read."""
        graph = self._graph
        start = terms_of(address).get((), 0) % 8
        word_address = graph.add(address, graph.constant(-start, address.bits))
        word = graph.node(Op.READ, max(64, 8 * start + bits), (word_address,))
        return graph.field(word, 8 * start, 8 * start + bits)


def _iter_parts(expression: Expr) -> Iterator[Expr]:
    """The parts of nested concatenations, least significant first."""
    if expression.op is Op.CONCAT:
        for half in expression.operands:
            yield from _iter_parts(half)
    else:
        yield expression
