"""Reduces a kernel's SASS to what decides its branches and addresses, which is all that costs depend on.

Most of a tuned kernel is arithmetic on loaded data. It is then neither lifted nor executed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.ir.effects import Effect, Match, Semantics, Shuffle, Space, WarpReduce, deciding_operands, iter_accesses
from inspector.ir.expr import FALSE, TRUE, Expr, Op
from inspector.ir.function import Function
from inspector.ir.operations import Operation, Register
from inspector.ir.ssa import Definition, Phi
from inspector.lift.mix import FLOATING_POINT, work_of
from inspector.lift.sass.slow_paths import calls_slow_path, is_range_check
from inspector.sim.program import registers_written, spaces_written

_EXCHANGES = (Shuffle, WarpReduce, Match)
_LOADS_DATA = ("global_load", "shared_load", "generic_load", "texture")
_ON_CHIP: tuple[Space, ...] = ("shared", "local")


class Slice(NamedTuple):
    function: Function
    unread_spaces: frozenset[Space]  # no branch or address depends on what they hold
    skips_slow_paths: bool
    depends_on_data: bool  # whether a branch or an address may


def slice_for_costs(function: Function, *, knows_data: bool) -> Slice:
    slicer = _Slicer(function, knows_data)
    unread = frozenset(_ON_CHIP) - slicer.read_spaces
    return Slice(function.with_semantics(slicer.semantics), unread, bool(slicer.fixed_guards), slicer.depends_on_data)


class _Slicer:
    def __init__(self, function: Function, knows_data: bool) -> None:
        self._function, self._reads = function, function.ssa.reads
        self._unknown = function.ssa.dependents(
            each for each in self._reads if is_range_check(each) or (not knows_data and work_of(each) in _LOADS_DATA)
        )
        self.fixed_guards = dict(self._iter_slow_path_guards())
        self.read_spaces: set[Space] = set()
        self._needed: set[Definition] = set()
        self._writers: defaultdict[Register, list[Operation]] = defaultdict(list)
        for operation in self._reads:
            for register in registers_written(operation):
                self._writers[register].append(operation)
        self._pending = [read for operation in self._reads for read in self._iter_deciding_reads(operation)]
        while self._pending:
            self._require(*self._pending.pop())

    @property
    def depends_on_data(self) -> bool:
        return not self._needed.isdisjoint(self._unknown)

    def semantics(self, operation: Operation) -> Semantics:
        is_needed = operation in self._needed
        is_unknown = is_needed and self._is_arithmetic_on_data(operation)
        if is_unknown or (not is_needed and self._only_computes(operation)):
            results = registers_written(operation) if is_unknown else ()
            guard = self._function.semantics(operation).guard if _is_counted(operation) else None
            return Semantics(tuple((register, Expr(Op.SYMBOL, register.width)) for register in results), guard=guard)
        whole = self._function.semantics(operation)
        guard = self.fixed_guards.get(operation, whole.guard)
        return Semantics(whole.assignments if is_needed else (), whole.effect, guard)

    def _is_arithmetic_on_data(self, operation: Operation) -> bool:
        return operation in self._unknown and work_of(operation) in FLOATING_POINT

    def _only_computes(self, operation: Operation) -> bool:
        if operation.role == "pure" or work_of(operation) == "tensor":
            return True
        return isinstance(self._function.semantics(operation).effect, _EXCHANGES)

    def _iter_slow_path_guards(self) -> Iterator[tuple[Operation, Expr]]:
        """Division and square roots call a routine for extreme values. Unknown data is assumed not to need it."""
        for block in self._function.flow.blocks:
            for operation in block.operations:
                if operation.guard and operation in self._unknown and calls_slow_path(operation):
                    yield operation, FALSE
            if block.operations and (branch := block.operations[-1]) in self._unknown and len(block.successors) == 2:
                taken, passed = (any(map(_always_calls_slow_path, way.operations)) for way in block.successors)
                if passed and not taken:
                    yield branch, TRUE

    def _iter_deciding_reads(self, operation: Operation) -> Iterator[tuple[Definition, Register]]:
        """What decides whether an operation executes, where it goes and what it accesses."""
        if operation in self.fixed_guards or (self._only_computes(operation) and not _is_counted(operation)):
            return
        semantics = self._function.semantics(operation)
        deciding = [semantics.guard] if semantics.guard else []
        if semantics.effect and not self._only_computes(operation):
            deciding += deciding_operands(semantics.effect)
        for node in (node for expression in deciding for node in expression.walk()):
            if isinstance(node.attribute, Register):
                yield self._reads[operation].get(node.attribute), node.attribute

    def _require(self, definition: Definition, register: Register) -> None:
        if definition is None or (isinstance(definition, Operation) and work_of(definition) == "call"):
            # SSA does not follow a value into or out of a subroutine.
            self._pending += ((writer, register) for writer in self._writers.pop(register, ()))
        if definition is None or definition in self._needed:
            return
        self._needed.add(definition)
        if isinstance(definition, Phi):
            self._pending += ((incoming, register) for incoming in definition.incoming)
        elif self._is_arithmetic_on_data(definition):
            kept = registers_written(definition) if definition.guard else ()
            self._pending += ((self._reads[definition][register], register) for register in kept)
        else:
            self._require_inputs(definition)
            if definition.role != "pure":
                self._require_contents(_spaces_accessed(self._function.semantics(definition).effect))

    def _require_inputs(self, operation: Operation) -> None:
        self._pending += ((definition, register) for register, definition in self._reads[operation].items())

    def _require_contents(self, spaces: Iterable[Space]) -> None:
        for space in set(spaces) - self.read_spaces:
            self.read_spaces.add(space)
            for operation in self._reads:
                effect = None if operation.role == "pure" else self._function.semantics(operation).effect
                if effect and _writes(effect, space):
                    self._require_inputs(operation)


def _is_counted(operation: Operation) -> bool:
    """FLOPs count only the threads that a predicate lets through."""
    return bool(operation.guard) and work_of(operation) in FLOATING_POINT


def _always_calls_slow_path(operation: Operation) -> bool:
    return not operation.guard and calls_slow_path(operation)


def _spaces_accessed(effect: Effect | None) -> set[Space]:
    spaces = {access.space for access in iter_accesses(effect)}
    return {*_ON_CHIP, "global"} if "generic" in spaces else spaces


def _writes(effect: Effect, space: Space) -> bool:
    return space in spaces_written(effect) or (space == "global" and space in _spaces_accessed(effect))
