"""Compiles the operations that need no scheduling into functions of a group."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.effects import (
    AsyncCopy,
    AsyncWait,
    Atomic,
    Effect,
    Fence,
    Load,
    LoadMatrices,
    MatrixMultiply,
    Semantics,
    Series,
    Store,
    StoreMatrices,
    TransposeMatrix,
    Unsupported,
)
from inspector.ir.expr import Expr
from inspector.ir.operations import Operation, Register
from inspector.sim.accesses import Request, load, store
from inspector.sim.atomics import AtomicUpdate
from inspector.sim.copies import StartCopy, wait_for_copies
from inspector.sim.events import Doubt
from inspector.sim.expressions import Evaluate, compile_expression
from inspector.sim.groups import Group, Subgroup
from inspector.sim.launch import UnsupportedError
from inspector.sim.matrices import Multiply, load_matrices, store_matrices, transpose_matrix
from inspector.sim.program import registers_written
from inspector.sim.values import (
    Mask,
    Tainted,
    Unknown,
    Value,
    bits_of,
    join_taints,
    overlay,
    spread,
    taint_of,
    take,
    with_taint,
    worst_taint,
)

Step = Callable[[Group], None]


def compile_step(operation: Operation, semantics: Semantics) -> Step:
    step = compile_assignments(semantics)
    if effect := semantics.effect:
        step = _in_sequence(_EFFECTS[type(effect)](operation, effect), step)
    return _Guarded(operation, semantics.guard, step) if semantics.guard else step


def compile_assignments(semantics: Semantics) -> Step:
    registers = [register for register, _ in semantics.assignments]
    values = [compile_expression(value) for _, value in semantics.assignments]
    if len(registers) != 1:
        return lambda group: group.update(zip(registers, [value(group) for value in values], strict=True))
    register, value = registers[0], values[0]

    def assign(group: Group) -> None:
        group[register] = value(group)

    return assign


def _in_sequence(first: Step, second: Step) -> Step:
    def step(group: Group) -> None:
        first(group)
        second(group)

    return step


def evaluate_guard(group: Group, operation: Operation, guard: Evaluate) -> Value:
    """With concrete memory the result is never tainted, because threads follow even an uninitialized value."""
    condition, batch = guard(group), group.batch
    if isinstance(condition, Tainted):
        if worst_taint(condition) >= Unknown.UNINITIALIZED:
            batch.observer.on_uninitialized_use(group.event(operation), "branch", condition)
        if batch.state.is_concrete:
            condition = bits_of(condition, bool)
        elif "on_unknown_wait" in batch.observer.wanted and operation in group.frame.program.waits:
            batch.observer.on_unknown_wait(group.event(operation))
    if "on_branch" in batch.observer.wanted:
        batch.observer.on_branch(group.event(operation), condition)
    return condition


class _Guarded:
    def __init__(self, operation: Operation, guard: Expr, step: Step) -> None:
        self._operation, self._guard, self._step = operation, guard, step
        self._evaluate = compile_expression(guard)
        self._inputs = [node.attribute for node in guard.walk() if isinstance(node.attribute, Register)]

    def __call__(self, group: Group) -> None:
        condition = evaluate_guard(group, self._operation, self._evaluate)
        if isinstance(condition, Tainted):
            self._run_doubtfully(group, condition)
        elif (count := np.count_nonzero(condition)) == np.size(condition):
            self._step(group)
        elif count:
            active = Subgroup(group, np.flatnonzero(condition))
            self._step(active)
            active.write_back()

    def _run_doubtfully(self, group: Group, condition: Tainted) -> None:
        """ptxas predicates a short branch's address computation too, so results are remembered under their guard."""
        operation, is_unknown = self._operation, spread(condition.taint, group.count) != 0
        predicate = _Predicate(self._guard, [group[register] for register in self._inputs])
        before = {register: group[register] for register in registers_written(operation)}
        active = Subgroup(group, np.flatnonzero(is_unknown | bits_of(condition, bool)))
        add_doubt(active, condition)
        for register in operation.uses:
            value = group[register] if register.width else None
            if isinstance(value, Tainted) and value.under_guard and value.under_guard[0] == predicate:
                active[register] = take(value.under_guard[1], active.lanes)
        self._step(active)
        if operation.role != "pure":
            group.batch.state.outcome.unknown_branches[operation] = None
        for register, old in before.items():
            new = active[register]
            if active.count < group.count:
                new = overlay(old, group.count, active.lanes, new, register.width)
            joined = group[register] = either(new, old, is_unknown, worst_taint(condition), register.width)
            if isinstance(joined, Tainted):
                joined.under_guard = predicate, new


class _Predicate(NamedTuple):
    """A guard with the very values that its registers held."""

    guard: Expr
    inputs: list[Value]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Predicate) and self.guard == other.guard and all(map(is_, self.inputs, other.inputs))


def add_doubt(group: Group, condition: Tainted) -> None:
    group.doubt = max(group.doubt, Doubt.WHETHER if condition.is_uniform else Doubt.WHICH)
    group.doubt_taint = max(group.doubt_taint, min(worst_taint(condition), Unknown.DATA.value))


def either(one: Value, other: Value, is_open: Mask, taint: int, width: int) -> Value:
    """`one`, except that it is unknown in the open lanes where `other` may differ from it."""
    taint, dtype = min(taint, Unknown.DATA.value), DTYPES[width]
    # A value that is initialized on one of the paths is not known to be uninitialized.
    taints = np.minimum(join_taints(taint_of(one), taint_of(other)), Unknown.DATA.value)
    differs = is_open & ((taints != 0) | (bits_of(one, dtype) != bits_of(other, dtype)))
    joined = np.where(differs, np.maximum(taints, taint), taint_of(one)).astype(np.uint8)
    if joined.all():
        return Tainted(None, int(joined[0]) if joined.min() == joined.max() else joined)
    return with_taint(bits_of(one, dtype), joined)


def forget_registers(group: Group, registers: Iterable[Register], taint: int) -> None:
    group.update(dict.fromkeys(registers, Tainted(None, taint)))


def pass_over(group: Group, operation: Operation, effect: Unsupported, what: str) -> None:
    """Stops a concrete run. Otherwise whatever the operation could change becomes unknown."""
    batch = group.batch
    if batch.state.is_concrete:
        raise UnsupportedError(what, operation, group.frame.callers)
    batch.state.outcome.unsupported[operation] = what
    forget_registers(group, registers_written(operation), Unknown.UNMODELLED.value)
    for space in effect.writes:
        batch.forget(space, Unknown.UNMODELLED.value)
    if effect.synchronizes:
        batch.observer.on_unknown_order(group.event(operation))


def _load(operation: Operation, effect: Load) -> Step:
    request = Request(operation, "load", effect.space, effect.bits, effect.count, effect.order, effect.scope)
    address = compile_expression(effect.address)

    def step(group: Group) -> None:
        group.effect_results = load(group, request, address(group))

    return step


def _store(operation: Operation, effect: Store) -> Step:
    width, count = effect.values[0].bits, len(effect.values)
    request = Request(operation, "store", effect.space, width, count, effect.order, effect.scope)
    address, values = compile_expression(effect.address), [compile_expression(value) for value in effect.values]
    return lambda group: store(group, request, address(group), [value(group) for value in values])


def _series(operation: Operation, series: Series) -> Step:
    parts = [(_EFFECTS[type(effect)](operation, effect), len(effect.result_bits)) for effect in series.effects]

    def step(group: Group) -> None:
        results: list[Value] = []
        for part, count in parts:
            part(group)
            results += group.effect_results[:count]
        group.effect_results = results

    return step


def _fence(operation: Operation, effect: Fence) -> Step:
    return lambda group: group.batch.observer.on_fence(group.event(operation), effect.scope)


def _unsupported(operation: Operation, effect: Unsupported) -> Step:
    return lambda group: pass_over(group, operation, effect, operation.instruction.opcode)


_EFFECTS: dict[type[Effect], Callable[[Operation, Any], Step]] = {
    Load: _load,
    Store: _store,
    Atomic: AtomicUpdate,
    AsyncCopy: StartCopy,
    AsyncWait: lambda operation, effect: partial(wait_for_copies, operation, effect),
    LoadMatrices: load_matrices,
    StoreMatrices: store_matrices,
    TransposeMatrix: transpose_matrix,
    MatrixMultiply: Multiply,
    Series: _series,
    Fence: _fence,
    Unsupported: _unsupported,
}
