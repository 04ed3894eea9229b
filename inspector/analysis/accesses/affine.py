"""Proves that a box of blocks behaves as its probes do.

That holds if every address is an affine function of the block's index, and every predicate compares such functions at
most once along each axis. A predicate then takes no value inside the box that it does not take at a corner, and an
address moves by the same amount from each block to the next.
"""

from collections.abc import Iterable, Iterator

from inspector.ir.effects import Load, LoadMatrices, Semantics, deciding_operands, iter_accesses
from inspector.ir.expr import Expr, Op
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Register, iter_registers
from inspector.ir.ssa import Definition, Phi
from inspector.lift.mix import FLOATING_POINT, work_of

# The axes of the block's index that a value depends on. None if it does so in some other way than those above.
Axes = frozenset[str] | None

_NONE: frozenset[str] = frozenset()
_LINEAR = (Op.ADD, Op.SUB, Op.RESIZE, Op.TO_GENERIC, Op.FROM_GENERIC)
_LOGIC = (Op.AND, Op.OR, Op.XOR)


def is_affine_in_block_index(function: Function) -> bool:
    if function.code.entries or any(operation.opcode.base == "call" for operation in function.operations):
        return False
    analysis = _Dependence(function)
    return all(
        analysis.of(operation, value) is not None
        for operation in function.ssa.reads
        for value in _deciding(operation, function.semantics(operation))
    )


def _deciding(operation: Operation, semantics: Semantics) -> list[Expr]:
    guards = [semantics.guard] if semantics.guard and _is_observed(operation, semantics) else []
    return guards + (deciding_operands(semantics.effect) if semantics.effect else [])


def _is_observed(operation: Operation, semantics: Semantics) -> bool:
    """Whether probes that behave alike agree on which threads execute it."""
    is_counted = any(access.space in ("global", "shared") for access in iter_accesses(semantics.effect))
    return is_counted or bool(operation.targets) or work_of(operation) in FLOATING_POINT


def _stores_on_chip(semantics: Semantics) -> bool:
    accesses = iter_accesses(semantics.effect)
    return any(access.space != "global" and not isinstance(access, Load | LoadMatrices) for access in accesses)


class _Dependence:
    def __init__(self, function: Function) -> None:
        self._function, ssa = function, function.ssa
        self._axes: dict[tuple[Definition, Register], Axes] = {}
        self._is_memory_dependent = False  # whether shared or local memory may hold a value that depends on the block
        self._agreed = {each for block in function.flow.blocks for each in self._iter_agreed(block.operations)}
        definitions: list[Operation | Phi] = [*ssa.reads, *(phi for phis in ssa.phis.values() for phi in phis.values())]
        while any([self._update(definition) for definition in definitions]):  # noqa: C419
            pass

    def _iter_agreed(self, operations: list[Operation]) -> Iterator[Operation]:
        """The operations of a basic block whose predicate is also that of an observed one."""
        function = self._function
        predicates = {
            operation: tuple(map(function.ssa.reads[operation].get, iter_registers(operation.guard)))
            for operation in operations
            if operation.guard
        }
        observed = {own for each, own in predicates.items() if _is_observed(each, function.semantics(each))}
        return (operation for operation, own in predicates.items() if own in observed)

    def _update(self, definition: Operation | Phi) -> bool:
        found: dict[Register, Axes]
        if isinstance(definition, Phi):
            register = definition.register
            found = {register: _union(self._axes.get((each, register), _NONE) for each in definition.incoming)}
        else:
            semantics, reads = self._function.semantics(definition), self._function.ssa.reads[definition]
            found = {register: self.of(definition, value) for register, value in semantics.assignments}
            if not self._is_memory_dependent and _stores_on_chip(semantics) and self._has_dependent_operand(definition):
                self._is_memory_dependent = True
                return True
            if semantics.guard:
                is_alike = definition in self._agreed or self.of(definition, semantics.guard) == _NONE
                for register, axes in found.items():
                    kept = self._axes.get((reads.get(register), register), _NONE)
                    found[register] = _union([axes, kept]) if is_alike else None
        changed = {(definition, r): axes for r, axes in found.items() if self._axes.get((definition, r), _NONE) != axes}
        self._axes.update(changed.items())
        return bool(changed)

    def _has_dependent_operand(self, operation: Operation) -> bool:
        effect = self._function.semantics(operation).effect
        operands = (node for operand in (effect.iter_operands() if effect else ()) for node in operand.walk())
        return any(self.of(operation, node) != _NONE for node in operands if node.op in (Op.REGISTER, Op.SPECIAL))

    def of(self, operation: Operation, value: Expr) -> Axes:
        """Only the low 32 bits count, since they decide sectors and banks."""
        if isinstance(value.attribute, Register):
            return self._axes.get((self._function.ssa.reads[operation].get(value.attribute), value.attribute), _NONE)
        if value.op is Op.SPECIAL:
            name, _, axis = str(value.attribute).partition(".")
            return frozenset(axis) if name in ("ctaid", "clusterid") else _NONE
        if value.op is Op.RESULT:
            effect = self._function.semantics(operation).effect
            # What is loaded from global memory is unknown, so nothing that was simulated exactly depends on it.
            is_data = {access.space for access in iter_accesses(effect)} == {"global"}
            return (
                _NONE if is_data or not (self._is_memory_dependent or self._has_dependent_operand(operation)) else None
            )
        operands = [self.of(operation, operand) for operand in value.operands]
        if value.op is Op.CONCAT and value.bits == 64:
            return operands[0]
        axes = _union(operands)
        return axes if not axes or _preserves_form(value, [len(each or ()) for each in operands], len(axes)) else None


def _preserves_form(value: Expr, counts: list[int], count: int) -> bool:
    """`counts` are the numbers of axes that the operands depend on, and `count` that of them all."""
    if value.op in _LOGIC:
        return value.bits == 1 and sum(counts) == count
    if value.op in (Op.LT, Op.LE):
        return not (value.type and value.type.is_float)
    if value.op is Op.MUL:
        return 0 in counts
    if value.op is Op.SHL:
        return not counts[1]
    return value.op in _LINEAR and min(value.bits, value.operands[0].bits) >= 32


def _union(all_axes: Iterable[Axes]) -> Axes:
    union = _NONE
    for axes in all_axes:
        if axes is None:
            return None
        union |= axes
    return union
