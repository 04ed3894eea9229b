"""Follows one warp through a kernel whose inputs are unknown.

Constants are propagated, because a pipeline's stage counters decide which mbarrier it uses and how many groups a wait
leaves. At any other branch the warp follows a route.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from inspector.analysis.device.pipeline.routes import Route, route_to
from inspector.ir.expr import Expr, Op
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.integer_source import fold_integers
from inspector.ir.operations import Operation, Register
from inspector.lift.mix import MATH, work_of
from inspector.lift.sass.integers import writes_low_half
from inspector.lift.transfers import mbarrier_address


class Step(NamedTuple):
    operation: Operation
    is_guess: bool  # it has a guard, whose value is not known
    mbarrier: int | None  # the address that it signals or polls, if that is known


class Walk:
    def __init__(self, function: Function, start: Block) -> None:
        self._function, self._start = function, start
        self._values: dict[Register | None, int] = {}
        self._address_of = cache(partial(mbarrier_address, function))
        self._follow(route_to(function, start), function.flow.blocks[0], is_arriving=True)

    def next_iteration(self, route: Route) -> list[Step]:
        """Of the loop whose header is the start."""
        return self._follow(route, self._start)

    def iter_steps(self, operations: list[Operation]) -> Iterator[Step]:
        """Leaves out those whose guard is false."""
        for operation in operations:
            holds = self._guard(operation) if operation.guard else 1
            if holds == 0:
                continue
            address = self._address_of(operation)
            yield Step(operation, holds is None, self._value(address) if address else None)
            if writes_low_half(operation):  # the other half of the register is unused
                self._values.setdefault(operation.results[0], 0)
            is_known = holds and work_of(operation) not in MATH and all(each in self._values for each in operation.uses)
            assignments = self._function.semantics(operation).assignments if is_known else ()
            values = [(register, self._value(value)) for register, value in assignments]
            self._forget(operation)
            self._values.update((register, value) for register, value in values if value is not None)

    def _follow(self, route: Route, block: Block | None, is_arriving: bool = False) -> list[Step]:
        steps: list[Step] = []
        while block and not (is_arriving and block is self._start):
            inner = route.inner.get(block)
            if inner and block is inner.header:
                self._forget(*inner.operations)
            steps += self.iter_steps(route.at(block))
            decided = None if inner else self._decided_successor(block)
            if decided is self._start:
                break
            is_forward = decided and decided in route.next and decided.rank > block.rank
            block = decided if is_forward else route.next.get(block)
        return steps

    def _decided_successor(self, block: Block) -> Block | None:
        if len(block.successors) < 2 or not block.operations:
            return None
        branch = block.operations[-1]
        holds, index = self._guard(branch), getattr(self._function.semantics(branch).effect, "index", None)
        if holds == 0:
            return block.successors[-1]
        chosen = self._value(index) if index else 0 if len(branch.targets) == 1 else None
        return block.successors[chosen] if holds and chosen is not None and chosen < len(branch.targets) else None

    def _guard(self, operation: Operation) -> int | None:
        guard = self._function.semantics(operation).guard
        return self._value(guard) if guard else 1

    def _value(self, expression: Expr) -> int | None:
        if expression.op is Op.REGISTER and isinstance(expression.attribute, Register):
            return self._values.get(expression.attribute)
        if not expression.operands:
            return expression.value
        operands = [value for value in map(self._value, expression.operands) if value is not None]
        return fold_integers(expression, operands) if len(operands) == len(expression.operands) else None

    def _forget(self, *operations: Operation) -> None:
        for operation in operations:
            for register in operation.results + operation.clobbers:
                self._values.pop(register, None)
