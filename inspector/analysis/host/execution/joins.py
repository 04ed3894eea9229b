"""Joins the states of paths that meet, and widens a loop's state until it covers every iteration."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.host.execution.memory import Memory, State, child
from inspector.analysis.host.execution.values import Aggregate, Pointer, Unknown, Value, is_same_array
from inspector.ir.expr import Expr, Op, number_of
from inspector.ir.ranges import is_nonnegative, range_of
from inspector.ir.types import Type


class Arrival(NamedTuple):
    """A path that has reached a block, with the values that it brings: those of the block's phis."""

    state: State
    values: Sequence[Value]


class _Fork:
    """Arrivals whose guards start with the same `shared` conditions, and the branches that they take from there."""

    def __init__(self, arrivals: list[Arrival], known_shared: int) -> None:
        first, *others = (arrival.state.guard for arrival in arrivals)
        shortest = min(map(len, (first, *others)))
        differing = (n for n in range(known_shared, shortest) if any(guard[n] is not first[n] for guard in others))
        self.arrivals, self.shared = arrivals, next(differing, shortest)
        self.branches: list[_Fork] = []

    def split(self) -> None:
        by_condition: dict[object, list[Arrival]] = {}
        for arrival in self.arrivals:
            guard = arrival.state.guard
            by_condition.setdefault(guard[self.shared] if self.shared < len(guard) else id(arrival), []).append(arrival)
        self.branches = [_Fork(arrivals, self.shared) for arrivals in by_condition.values()]


def join(memory: Memory, arrivals: list[Arrival], *, is_final: bool = False) -> Arrival:
    """`is_final` says that no other path is open, so the guard need not tell this one from any other."""
    if len(arrivals) == 1:
        return arrivals[0]
    forks = [_Fork(arrivals, 0)]
    for fork in forks:  # the list grows; recursion would be as deep as a function has early returns
        fork.split()
        forks += (branch for branch in fork.branches if len(branch.arrivals) > 1)
    for fork in reversed(forks):
        *others, joined = (branch.arrivals[0] for branch in fork.branches)
        for other in reversed(others):
            joined = _join_two(memory, other, joined, fork.shared)
        fork.arrivals = [joined]
    if is_final:
        joined.state.guard = joined.state.guard[: forks[0].shared]
    return joined


def _join_two(memory: Memory, first: Arrival, second: Arrival, shared: int) -> Arrival:
    values, simplifier = memory.values, memory.values.simplifier
    own, other = (arrival.state.guard[shared:] for arrival in (first, second))
    if own and other and own[0] is simplifier.negate(other[0]):
        condition = own[0]
    else:
        condition = simplifier.conjoin(*own) if own else values.input(Type.U1)
    either = simplifier.negate(simplifier.conjoin(*(simplifier.negate(simplifier.conjoin(*g)) for g in (own, other))))
    guard = first.state.guard[:shared] + (() if either is simplifier.true else (either,))

    def merge(if_true: Value, if_false: Value) -> Value:
        if if_true is if_false:
            return if_true
        if isinstance(if_true, Aggregate) and isinstance(if_false, Aggregate):
            return _combine(if_true, if_false, merge, _either_rest(if_true, if_false))
        if isinstance(if_true, Pointer) and isinstance(if_false, Pointer):
            return values.choose(condition, if_true, if_false)
        merged = values.defer(condition, if_true, if_false)
        if isinstance(merged, Aggregate):  # there were too many choices
            memory.escape(if_true)
            memory.escape(if_false)
        return merged

    contents = {}
    for target in first.state.memory | second.state.memory:
        if_true, if_false = (arrival.state.memory.get(target, target.initial) for arrival in (first, second))
        is_same = if_true is if_false
        contents[target] = if_true if is_same else _combine(if_true, if_false, merge, _either_rest(if_true, if_false))
    return Arrival(State(guard, contents), list(map(merge, first.values, second.values)))


def _has_same_rest(first: Aggregate, second: Aggregate) -> bool:
    return first.rest is second.rest and (first.rest is None or first.path == second.path)


def _either_rest(first: Aggregate, second: Aggregate) -> Aggregate:
    if _has_same_rest(first, second):
        return first
    is_device = any(side.rest and side.rest.kind == "device" for side in (first, second))
    return Aggregate({}, Unknown("device" if is_device else "input"))


def _combine(
    first: Aggregate, second: Aggregate, combine: Callable[[Value, Value], Value], rest: Aggregate
) -> Aggregate:
    parts = {key: combine(child(first, key), child(second, key)) for key in first.parts | second.parts}
    return Aggregate(parts, rest.rest, rest.path)


class Widening:
    """Replaces whatever an iteration changes by a placeholder that stands for its value in any iteration."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._values = memory.values
        self._first_serial = memory.values.serial()
        self._placeholders: set[Unknown | Expr] = set()
        self.has_changed = False

    def state(self, before: State, after: State) -> State:
        contents = before.memory.copy()
        for target, changed in after.memory.items():
            original = contents.get(target, target.initial)
            # An object that the iteration made is reached only through a cell that changed, and is now unknown.
            is_older = target.serial < self._first_serial or target.maker == "variable"
            if changed is not original and is_older and isinstance(widened := self.value(original, changed), Aggregate):
                contents[target] = widened
        return State(before.guard, contents)

    def covers(self, value: Value) -> bool:
        """Whether it is a placeholder for any value at all."""
        return isinstance(value, Aggregate) and value.rest in self._placeholders and not value.parts

    def value(self, before: Value, after: Value) -> Value:
        if before is after or before == after:
            return before
        if isinstance(before, Aggregate) and isinstance(after, Aggregate) and not self.covers(before):
            is_covered = before.rest in self._placeholders or _has_same_rest(before, after)
            return _combine(before, after, self.value, before if is_covered else self._placeholder())
        if isinstance(before, Pointer) and isinstance(after, Pointer) and is_same_array(before, after):
            is_valid = before.is_valid
            if is_valid is not after.is_valid:
                is_valid = self._number(is_valid, Type.U1)
            offset = before.offset if before.offset is after.offset else self._number(before.offset, Type.U64)
            return replace(before, offset=offset, is_valid=is_valid)
        self._memory.escape(before)
        self._memory.escape(after)
        return before if self.covers(before) else self._placeholder()

    def counter(self, before: Expr, after: Expr, of_type: Type, name: str, depth: int) -> Expr:
        """A phi's placeholder. A signed counter that starts at 0 or more and only counts up is never negative."""
        step = number_of(self._values.simplifier.add(after, before, -1), of_type) if of_type.is_signed else None
        stays_nonnegative = step is not None and step > 0 and is_nonnegative(before)
        if before is after or (before in self._placeholders and (stays_nonnegative or before.bounds is None)):
            return before
        low = range_of(before)[0] if stays_nonnegative else None
        placeholder = self._values.input(
            of_type, name, "loop", before if before.op is Op.CONST else None, (low, None), depth
        )
        self._placeholders.add(placeholder)
        self.has_changed = True
        return placeholder

    def _number(self, before: Expr | None, of_type: Type) -> Expr:
        if before is None or before not in self._placeholders:
            before = self._values.input(of_type, kind="loop")
            self._placeholders.add(before)
            self.has_changed = True
        return before

    def _placeholder(self) -> Aggregate:
        contents = Unknown("loop")
        self._placeholders.add(contents)
        self.has_changed = True
        return Aggregate({}, contents)
