"""Skips the middle of a long loop, so that its first and last iterations are simulated. Only with unknown inputs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES, Bits
from inspector.ir.expr import Expr, Op
from inspector.ir.linear_loops import LinearLoop
from inspector.ir.operations import Register
from inspector.sim.expressions import compile_expression
from inspector.sim.groups import Group, Subgroup
from inspector.sim.values import Indexes, Tainted, spread, worst_taint

_ODD = 0x2545F491  # spreads trial values
_MOST_ITERATIONS = float(1 << 40)


class _UnknownValueError(Exception):
    pass


class FastForward:
    def __init__(self, loop: LinearLoop) -> None:
        self._steps = {register: _known(step) for register, step in loop.steps.items()}
        self._high_halves = {high: (low, _known(step)) for high, (low, step) in loop.high_halves.items()}
        self._conditions = [_known(condition) for condition in loop.conditions]
        self._distances = [_distance(comparison) for comparison in loop.comparisons]

    def plan(self, group: Group) -> tuple[Indexes, dict[Register, Bits]] | None:
        """How many iterations each thread can skip without passing an exit, and its induction variables after them."""
        try:
            if not all(np.all(condition(group)) for condition in self._conditions):
                return np.zeros(group.count, np.intp), {}
            second = self._after(group, np.ones(group.count, np.intp))
            starts = [distance(group) for distance in self._distances]
            slopes = [distance(second) - start for distance, start in zip(self._distances, starts, strict=True)]
            skips = _iterations_before_crossing(group, starts, slopes)
            if skips is None:
                return None
            last = self._after(group, skips)
            # A counter that wraps around, or a comparison that is not linear, fails this.
            expected = (start + skips * slope for start, slope in zip(starts, slopes, strict=True))
            if not all((distance(last) == end).all() for distance, end in zip(self._distances, expected, strict=True)):
                return None
        except _UnknownValueError:
            return None
        registers = {register: last[register] for register in self._steps}
        return skips, registers | dict(self._iter_high_halves(group, skips))

    def _iter_high_halves(self, group: Group, iterations: Indexes) -> Iterator[tuple[Register, Bits]]:
        """A register is a high half if its step is a constant plus the carry out of the low half."""
        for high, (low, high_step) in self._high_halves.items():
            if Tainted in (type(group[low]), type(group[high])):
                continue
            with suppress(_UnknownValueError):
                low_step = self._steps[low](group)
                lows = (group[low], np.uint32(0), ~low_step, -low_step, ~np.uint32(0))
                trials = [_with(group, {low: start, high: np.uint32(_ODD * n)}) for n, start in enumerate(lows)]
                steps = [_joined(high_step(each), each[low] + low_step) - each[low] for each in trials]
                if all(np.all(step == steps[0]) for step in steps):
                    pair = _joined(group[high], group[low]) + steps[0] * iterations.astype(np.uint64)
                    yield high, (pair >> 32).astype(np.uint32)

    def _after(self, group: Group, iterations: Indexes) -> Group:
        later = Subgroup(group, np.arange(group.count))
        counts = iterations[0] if (iterations == iterations[0]).all() else iterations
        for register, step in self._steps.items():
            value = group[register]
            if isinstance(value, Tainted):
                later[register] = Tainted(None, worst_taint(value), value.is_uniform)
                continue
            try:
                later[register] = value + step(group) * counts.astype(DTYPES[register.width])
            except _UnknownValueError as unknown:  # such as a pointer that advances by an unknown stride
                later[register] = unknown.args[0]
        return later


def _joined(high: Any, low: Any) -> Any:
    return (high.astype(np.uint64) << 32) | low


def _with(group: Group, values: dict[Register, Any]) -> Any:
    changed = Subgroup(group, np.arange(group.count))
    changed.update(values)
    return changed


def _iterations_before_crossing(group: Group, starts: list[Any], slopes: list[Any]) -> Indexes | None:
    """The threads of a warp skip together, so that their accesses keep their pattern."""
    crossings = np.full(group.count, np.inf)
    for start, slope in zip(starts, slopes, strict=True):
        crossings = np.minimum(crossings, np.where((slope != 0) & (start * slope <= 0), -start / slope, np.inf))
    warp_starts = np.flatnonzero(np.diff(group.threads >> 5, prepend=-1))
    by_warp = np.minimum.reduceat(crossings, warp_starts)
    if by_warp.max() > _MOST_ITERATIONS:
        return None
    skips = np.maximum(np.ceil(by_warp) - 1, 0).astype(np.intp)
    return np.repeat(skips, np.diff(warp_starts, append=group.count))


def _known(expression: Expr) -> Callable[[Group], Bits]:
    evaluate = compile_expression(expression)

    def known(group: Group) -> Bits:
        value = evaluate(group)
        if isinstance(value, Tainted):
            raise _UnknownValueError(Tainted(None, worst_taint(value)))
        return value

    return known


def _distance(comparison: Expr) -> Callable[[Group], Any]:
    """The signed difference of a comparison's sides. The comparison can change only where this reaches zero."""
    left, right = map(_known, comparison.operands)
    bits = comparison.operands[0].bits

    def distance(group: Group) -> Any:
        one, other = spread(left(group), group.count), spread(right(group), group.count)
        if bits == 64 or comparison.op is Op.EQ:
            return (one - other).view(f"i{bits // 8}").astype(np.float64)
        dtype = f"{'i' if comparison.is_signed else 'u'}{bits // 8}"
        return one.view(dtype).astype(np.float64) - other.view(dtype)

    return distance
