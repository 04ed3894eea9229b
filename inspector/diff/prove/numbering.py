"""Value numbering: a function as a graph of the values that it computes and the effects that it has.

Effects and branches form a chain of states, which fixes their order. A load depends on the state in which it reads.
Pure operations depend only on their operands, so their position in the text does not count.
"""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct

from inspector.diff.prove.graph import AGGREGATE, STATE, ValueGraph, without_negation
from inspector.diff.prove.operands import Evaluator, Identify
from inspector.diff.prove.phis import Phis
from inspector.ir.effects import Load, Semantics, Store
from inspector.ir.expr import Expr, Op, read
from inspector.ir.flow import Block, Edge
from inspector.ir.function import Function
from inspector.ir.operations import Address, Operation, Register, UnreadableError
from inspector.ir.ssa import Definition, Phi
from inspector.lift.ptx.decode import ERA
from inspector.lift.ptx.integers import CARRY
from inspector.lift.ptx.opcodes import is_weak_access
from inspector.lift.ptx.uninterpreted import (
    ExactOperands,
    access_label,
    is_access,
    is_best_uninterpreted,
    is_commutative,
    label_of,
)
from inspector.model.code import PtxFunction

_MAX_PASSES = 4  # each finds the invariant phis of one more level of loops
_WORD = 32

_Outputs = dict[Register, Expr]


class Numbered(Struct):
    """An operation with the node that stands for it: its first result if it is pure, else its effect."""

    operation: Operation
    value: Expr
    guard: Expr | None


def number_values(function: Function, identify: Identify, address_bits: int) -> "Numbering":
    if function.code.unread:
        raise UnreadableError(function.code.unread)
    invariant: set[Phi] = set()
    for _ in range(_MAX_PASSES):
        numbering = Numbering(function, identify, address_bits, invariant)
        if not numbering.invariant:
            break
        invariant |= numbering.invariant
    return numbering


class Numbering:
    def __init__(self, function: Function, identify: Identify, address_bits: int, invariant: Collection[Phi]) -> None:
        assert isinstance(function.routine, PtxFunction)
        self.function = function
        self.graph = graph = ValueGraph()
        self.numbered: dict[int, Numbered] = {}  # by position
        self.phis = Phis(graph, function.dominators, invariant)
        self._operands_of = partial(ExactOperands, function.routine, address_bits=address_bits)
        self._identify = identify
        self._values: dict[tuple[Definition, Register], Expr] = {}
        states = {block: self._number_block(block) for block in function.flow.blocks}
        if function.flow.exit in states:
            returned = (self._value_of(definition, register) for register, definition in function.ssa.returned.items())
            graph.roots.add(graph.opaque("return", STATE, states[function.flow.exit], *returned))
        for block, state in states.items():
            if block.back_edges:
                graph.carried[state] = [self.phis.edge_states[edge] for edge in block.back_edges]
        self.invariant = set(self.phis.close_loops(self._value_of))

    def sources_of(self, operation: Operation) -> list[Expr]:
        """The value of each of an operation's source operands."""
        return self._sources(operation, self._evaluator(operation), range(len(operation.sources)))

    def _sources(self, operation: Operation, evaluator: Evaluator, indices: Sequence[int]) -> list[Expr]:
        operands = self._operands_of(operation)
        return [evaluator.evaluate(operands.exact_source(index)) for index in indices]

    def _evaluator(self, operation: Operation) -> Evaluator:
        evaluator = Evaluator(self.graph, operation, partial(self._read, operation), self._identify)
        if operation.guard and (guard := self._operands_of(operation).guard()):
            if guard.bits != 1:
                raise UnreadableError("a guard that is not a predicate")
            evaluator.guard = evaluator.evaluate(guard)
        return evaluator

    def _read(self, operation: Operation, register: Register) -> Expr:
        return self._value_of(self.function.ssa.reads[operation][register], register)

    def _value_of(self, definition: Definition, register: Register) -> Expr:
        if definition is None:
            return self.graph.opaque(("start", register.start), register.width)
        return self._values[definition, register]

    def _number_block(self, block: Block) -> Expr:
        """Returns the state in which the block starts."""
        graph, edge_states = self.graph, self.phis.edge_states
        arriving = [edge_states[edge] for edge in block.forward_edges]
        state = arriving[0] if len(arriving) == 1 else graph.unordered("join", STATE, arriving)
        self._state = state = graph.loop_node(STATE, state) if block.back_edges else state
        graph.roots.add(state)
        for register, phi in self.function.ssa.phis.get(block, {}).items():
            self._values[phi, register] = self.phis.value(phi, state, self._value_of)
        exits = None
        for operation in block.operations:
            if operation.role != "branch":
                self._number_operation(operation)
            elif not operation.is_jump:
                exits = self._number_branch(operation)
        for index in range(len(block.successors)):
            edge_states[Edge(block, index)] = exits[index] if exits else self._state
        return state

    def _number_branch(self, branch: Operation) -> list[Expr]:
        """Returns the state on each outgoing edge."""
        graph, guard = self.graph, self._evaluator(branch).guard
        condition = without_negation(guard or graph.true)
        holds = condition is (guard or graph.true)
        label = "branch", branch.opcode.modifiers, branch.pragmas
        choice = graph.opaque(label, STATE, self._state, condition, *self.sources_of(branch))
        self.numbered[branch.position] = Numbered(branch, choice, guard)
        # An edge is named by the truth of the condition, and not by its position in the text.
        edges = [(holds, index) for index in range(len(branch.targets))] + [(not holds, 0)]
        states = [graph.opaque(("edge", edge), STATE, choice) for edge in edges]
        graph.roots.update(states)
        return states

    def _number_operation(self, operation: Operation) -> None:
        graph, evaluator = self.graph, self._evaluator(operation)
        if operation.role == "pure":
            outputs = self._interpret(operation, evaluator)
            if outputs is None:
                outputs = self._outputs(operation, self._uninterpreted(operation, evaluator))
            node = next(iter(outputs.values()), self._state)
            if ERA in operation.implicit:
                graph.roots.add(graph.opaque("computed", AGGREGATE, self._read(operation, ERA), *outputs.values()))
        else:
            node, outputs = self._effect(operation, evaluator)
            graph.roots.add(node)
            if operation.role != "load":
                self._state = node
        for register, value in outputs.items():
            if evaluator.guard:
                value = graph.select(evaluator.guard, value, self._read(operation, register))
            self._values[operation, register] = value
        self.numbered[operation.position] = Numbered(operation, node, evaluator.guard)

    def _interpret(self, operation: Operation, evaluator: Evaluator) -> _Outputs | None:
        """The results of a pure operation, by its semantics. None if they are not known exactly."""
        if is_best_uninterpreted(operation):
            return None
        semantics = self.function.semantics(operation)
        if operation.slot and isinstance(semantics.effect, Load | Store):
            return self._access_slot(operation, operation.slot, semantics, evaluator)
        if semantics.effect or any(value.op is Op.OPAQUE for _, value in semantics.assignments):
            return None
        return _assigned(semantics, evaluator)

    def _uninterpreted(self, operation: Operation, evaluator: Evaluator) -> Expr:
        """A pure operation as an unknown function of its operands."""
        sources = tuple(self._sources(operation, evaluator, range(len(operation.sources))))
        if len(sources) > 1 and is_commutative(operation.opcode) and not operation.pragmas:
            sources = self.graph.commuted(sources)
        implicit = (self._read(operation, register) for register in operation.implicit if register is not ERA)
        return self.graph.opaque(label_of(operation), AGGREGATE, *sources, *implicit)

    def _outputs(self, operation: Operation, node: Expr) -> _Outputs:
        """What an uninterpreted operation leaves in each register that it writes."""
        graph, reads = self.graph, self.function.ssa.reads[operation]
        outputs = {r: self._result(node, index, r.width) for index, r in enumerate(operation.results) if r}
        for register in operation.clobbers:
            before = [self._read(operation, register)] if register in reads else []
            outputs[register] = graph.opaque("clobbered", register.width, node, *before)
        return outputs

    def _result(self, node: Expr, index: int, bits: int) -> Expr:
        return self.graph.opaque("result", bits, node, self.graph.constant(index, 32))

    def _effect(self, operation: Operation, evaluator: Evaluator) -> tuple[Expr, _Outputs]:
        graph, count = self.graph, len(operation.sources)
        context = self._state, evaluator.guard or graph.true
        semantics = self.function.semantics(operation) if is_access(operation.opcode) else Semantics()
        effect = semantics.effect
        # A weak access goes by its bytes, however its vector type groups them.
        is_plain = is_weak_access(operation.opcode) and not operation.pragmas
        if is_plain and isinstance(effect, Store):
            address, *hints = self._sources(operation, evaluator, (0, *range(2, count)))
            words = self._words([evaluator.evaluate(value) for value in effect.values])
            return graph.opaque(access_label(operation.opcode), STATE, *context, address, *words, *hints), {}
        sources = self._sources(operation, evaluator, range(count))
        if is_plain and isinstance(effect, Load):
            node = graph.opaque(access_label(operation.opcode), effect.bits * effect.count, *context, *sources)
            evaluator.results = [graph.field(node, at, at + effect.bits) for at in range(0, node.bits, effect.bits)]
            return node, _assigned(semantics, evaluator)
        if CARRY in operation.implicit:
            sources.append(self._read(operation, CARRY))
        node = graph.opaque(label_of(operation), AGGREGATE if operation.role == "load" else STATE, *context, *sources)
        if isinstance(effect, Load):  # its label does not say how it extends a narrow value
            evaluator.results = [self._result(node, index, effect.bits) for index in range(effect.count)]
            return node, _assigned(semantics, evaluator)
        return node, self._outputs(operation, node)

    def _words(self, elements: list[Expr]) -> list[Expr]:
        """The same bytes in pieces of 32 bits."""
        graph, bits = self.graph, elements[0].bits
        if bits >= _WORD:
            return [graph.field(element, at, at + _WORD) for element in elements for at in range(0, bits, _WORD)]
        per_word = _WORD // bits
        return [graph.concatenate(elements[at : at + per_word]) for at in range(0, len(elements), per_word)]

    def _access_slot(
        self, operation: Operation, slot: Register, semantics: Semantics, evaluator: Evaluator
    ) -> _Outputs:
        """A call's parameter is accessed element by element, so neither order nor grouping counts."""
        address, effect, whole = operation.sources[0], semantics.effect, evaluator.evaluate(read(slot))
        assert isinstance(address, Address)
        if isinstance(effect, Store):
            for index, value in enumerate(effect.values):
                whole = self._with_piece(whole, address.offset + index * value.bits // 8, evaluator.evaluate(value))
            return {slot: whole}
        assert isinstance(effect, Load)
        offsets = (address.offset + index * effect.bits // 8 for index in range(effect.count))
        evaluator.results = [self.graph.opaque(("piece", offset), effect.bits, whole) for offset in offsets]
        return _assigned(semantics, evaluator)

    def _with_piece(self, whole: Expr, offset: int, value: Expr) -> Expr:
        """Pieces that do not overlap are kept in the order of their offsets, on top of what was there before."""
        label, span = whole.attribute, (offset, offset + value.bits // 8)
        beneath, pieces = whole, {}
        if isinstance(label, tuple) and label[0] == "pieces":
            spans = label[1:]
            if not any(start < span[1] and span[0] < end for start, end in spans):
                beneath, pieces = whole.operands[0], dict(zip(spans, whole.operands[1:], strict=True))
        pieces[span] = value
        in_order = sorted(pieces)
        return self.graph.opaque(("pieces", *in_order), AGGREGATE, beneath, *map(pieces.__getitem__, in_order))


def _assigned(semantics: Semantics, evaluator: Evaluator) -> _Outputs:
    return {register: evaluator.evaluate(value) for register, value in semantics.assignments}
