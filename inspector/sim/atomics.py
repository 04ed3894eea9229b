"""Atomics. Threads that share an address take turns in the order of their numbers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.arithmetic.scalar import SCALAR_NAMESPACE, scalar_source
from inspector.ir.effects import Atomic
from inspector.ir.expr import Expr, Op
from inspector.ir.operations import Operation
from inspector.ir.types import Type
from inspector.sim.accesses import Request, Target, read, resolve
from inspector.sim.expressions import Evaluate, compile_expression
from inspector.sim.groups import Group, Subgroup
from inspector.sim.values import Indexes, Tainted, Unknown, Value, bits_of, overlay, spread, worst_taint

_SCANS: dict[Op, np.ufunc] = {
    Op.ADD: np.add,
    Op.FADD: np.add,
    Op.MIN: np.minimum,
    Op.MAX: np.maximum,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
}
_LONG_QUEUE = 8  # threads at one address, from which one scan is quicker than a round for each
_THREADS_PER_ROUND = 256  # a round that serves fewer is slower than serving them one by one
_SMALLEST_NORMAL = np.finfo(np.float32).tiny


class AtomicUpdate:
    def __init__(self, operation: Operation, atomic: Atomic) -> None:
        self._width = atomic.updates[0].bits
        self._dtype = DTYPES[self._width]
        self._request = Request(
            operation, "atomic", atomic.space, self._width, len(atomic.updates), atomic.order, atomic.scope
        )
        self._address = compile_expression(atomic.address)
        self._updates = [compile_expression(update) for update in atomic.updates]
        self._scan = _as_scan(atomic.updates)
        self._expressions = atomic.updates

    def __call__(self, group: Group) -> None:
        is_concrete = group.batch.state.is_concrete
        missing: Value = np.dtype(self._dtype).type(0) if is_concrete else Tainted(None, Unknown.DATA.value)
        olds = [missing] * len(self._updates)
        for target in resolve(group, self._request, self._address(group)):
            lanes = np.arange(group.count) if target.lanes is None else target.lanes
            found = self._apply(Subgroup(group, lanes), target)
            olds = [overlay(old, group.count, lanes, new, self._width) for old, new in zip(olds, found, strict=True)]
        group.effect_results = olds

    def _apply(self, group: Group, target: Target) -> list[Value]:
        batch, elements = group.batch, spread(target.elements, group.count)
        group.effect_results = read(batch, self._request, target)
        inputs = (*group.effect_results, *(update(group) for update in self._updates))
        worst = max(inputs, key=worst_taint)
        if worst_taint(worst) >= Unknown.UNINITIALIZED:
            batch.observer.on_uninitialized_use(group.event(self._request.operation), "value", worst)
        if not batch.state.is_concrete and (group.doubt or isinstance(worst, Tainted)):
            unknown = Tainted(None, Unknown.DATA.value)
            self._write(group, target, elements, [unknown] * len(self._updates))
            return [unknown] * len(self._updates)
        olds = [np.empty(group.count, self._dtype) for _ in self._updates]
        pending = self._scan_long_queues(group, target, elements, olds[0])
        while pending.size:
            before, pending = pending.size, self._run_round(Subgroup(group, pending), target, elements[pending], olds)
            if len(olds) == 1 and before - pending.size < min(pending.size // _LONG_QUEUE, _THREADS_PER_ROUND):
                olds[0][pending] = self._run_serially(Subgroup(group, pending), target, elements[pending])
                break
        return list(olds)

    def _read(self, group: Group, target: Target, elements: Indexes) -> list[NDArray[Any]]:
        values = read(group.batch, self._request, target._replace(elements=elements))
        return [spread(bits_of(value, self._dtype), elements.size) for value in values]

    def _write(self, group: Group, target: Target, elements: Indexes, values: Sequence[Value]) -> None:
        group.batch.state.stores += 1
        for index, value in enumerate(values):
            target.storage.write(
                group.batch.next_element(target.region, elements, index, self._width), self._width, value
            )

    def _run_round(self, group: Subgroup, target: Target, elements: Indexes, olds: list[NDArray[Any]]) -> Indexes:
        """At each address, the threads up to the first that changes memory take effect. Returns the others."""
        current = self._read(group, target, elements)
        group.effect_results = list(current)
        updated = [spread(bits_of(update(group), self._dtype), group.count) for update in self._updates]
        changes = np.logical_or.reduce([new != old for new, old in zip(updated, current, strict=True)])
        changers = np.flatnonzero(changes)
        first = changers[np.unique(elements[changers], return_index=True)[1]]
        is_done = np.ones(group.count, bool)
        if first.size:
            self._write(group, target, elements[first], [new[first] for new in updated])
            nearest = first[np.minimum(np.searchsorted(elements[first], elements), first.size - 1)]
            is_done = (elements[nearest] != elements) | (np.arange(group.count) <= nearest)
        for old, value in zip(olds, current, strict=True):
            old[group.lanes[is_done]] = value[is_done]
        return group.lanes[~is_done]

    def _run_serially(self, group: Subgroup, target: Target, elements: Indexes) -> list[int]:
        """One thread after another, in plain Python. Returns the old values."""
        update, operands = self._scalar_update
        columns = (spread(bits_of(each(group), DTYPES[bits]), group.count).tolist() for each, bits in operands)
        distinct = np.unique(elements)
        before = self._read(group, target, distinct)[0]
        cells, olds = dict(zip(distinct.tolist(), before.tolist(), strict=True)), []
        for element, *values in zip(elements.tolist(), *columns, strict=True):
            olds.append(cells[element])
            cells[element] = update(cells[element], *values)
        after = np.array(list(cells.values()), self._dtype)
        if (after != before).any():
            self._write(group, target, distinct, [after])
        return olds

    @cached_property
    def _scalar_update(self) -> tuple[Callable[..., int], list[tuple[Evaluate, int]]]:
        """The update as a function of the old value and of the operands that do not depend on it, with their widths."""
        names: dict[Expr, str] = {}

        def source(node: Expr) -> str:
            if node.op is Op.RESULT:
                return "old"
            if any(part.op is Op.RESULT for part in node.walk()):
                return scalar_source(node, [source(operand) for operand in node.operands])
            return names.setdefault(node, f"x{len(names)}")

        body = source(self._expressions[0])  # it holds only numbers and generated names, nothing of the input
        function = eval(f"lambda old, {', '.join(names.values())}: {body}", dict(SCALAR_NAMESPACE))
        return function, [(compile_expression(node), node.bits) for node in names]

    def _scan_long_queues(self, group: Group, target: Target, elements: Indexes, olds: NDArray[Any]) -> Indexes:
        """Serves the addresses that many threads share. Returns the other threads."""
        is_pending = np.ones(group.count, bool)
        if not self._scan or group.count < _LONG_QUEUE:
            return np.flatnonzero(is_pending)
        function, dtype, operand_of = self._scan
        operands = spread(bits_of(operand_of(group), self._dtype), group.count).view(dtype)
        order = np.argsort(elements, kind="stable")
        starts = np.flatnonzero(np.diff(elements[order], prepend=-1, append=-1))
        for queue in np.flatnonzero(np.diff(starts) >= _LONG_QUEUE):
            lanes = order[starts[queue] : starts[queue + 1]]
            element = elements[lanes[:1]]
            inputs = np.concatenate([self._read(group, target, element)[0].view(dtype), operands[lanes]])
            totals = function.accumulate(inputs, dtype=dtype)
            if dtype.kind == "f" and not (_are_ordinary(inputs) and _are_ordinary(totals)):
                continue
            olds[lanes], is_pending[lanes] = totals[:-1].view(self._dtype), False
            if (totals != totals[0]).any():
                self._write(group, target, element, [totals[-1:].view(self._dtype)])
        return np.flatnonzero(is_pending)


def _are_ordinary(numbers: NDArray[Any]) -> bool:
    """NumPy and the GPU differ on NaN's bits and on whether subnormal numbers are flushed."""
    return bool(((np.abs(numbers) >= _SMALLEST_NORMAL) | (numbers == 0)).all())


def _as_scan(updates: tuple[Expr, ...]) -> tuple[np.ufunc, np.dtype[Any], Evaluate] | None:
    """The NumPy function, element type and operand of an update of the form `old + value`."""
    update = _without_flush(updates[0])
    if len(updates) > 1 or update.op not in _SCANS or not update.type or update.type in (Type.F16, Type.BF16):
        return None
    old, operand = map(_without_flush, update.operands)
    if old.op is not Op.RESULT or any(node.op is Op.RESULT for node in operand.walk()):
        return None
    kind = "f" if update.type.is_float else "i" if update.type.is_signed else "u"
    return _SCANS[update.op], np.dtype(f"{kind}{update.bits // 8}"), compile_expression(operand)


def _without_flush(node: Expr) -> Expr:
    return node.operands[0] if node.op is Op.FLUSH else node
