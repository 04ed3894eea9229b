"""Threads that are at one position, and their registers.

A call's register file has a lane for every thread of the batch. A group works on compact copies, which it gathers on
first use and writes back when it splits or merges, so arithmetic needs no lane masks.
"""

from functools import cached_property

import numpy as np

from inspector.ir.arithmetic.lanes import DTYPES
from inspector.ir.expr import Variable
from inspector.ir.operations import Operation, Register
from inspector.sim.events import Doubt, Event
from inspector.sim.program import Program
from inspector.sim.state import Batch
from inspector.sim.values import Indexes, Mask, Tainted, Unknown, Value, overlay, take


class RegisterFile(dict[Register, Value]):
    population = 0  # the threads that use it

    def clone(self) -> "RegisterFile":
        """Arrays are never changed in place, so the two can share them."""
        copy = RegisterFile(self)
        copy.population = self.population
        return copy


class Frame:
    """One call, shared by all threads that made it from the same position."""

    def __init__(self, program: Program, caller: "Frame | None" = None, call: Operation | None = None) -> None:
        self.program, self.caller = program, caller
        self.callers: tuple[Operation, ...] = (*caller.callers, call) if caller and call else ()
        self.path: tuple[int, ...] = ()  # the positions of the calls that lead here
        self.return_position = 0
        self.stack_bytes = 0  # of the calls in progress, without the kernel's own frame
        self.file = RegisterFile()
        self.addresses: dict[Variable, int] = {}
        self.arguments: list[int] = []  # the addresses in local memory that the caller passed
        self.returns: list[int] = []
        self.population = 0
        self.callees: dict[tuple[Operation, Program], Frame] = {}
        self.shares_registers = False  # with its caller, as a SASS subroutine does


class Group(dict[Register, Value]):
    """Maps each register to its value in these threads."""

    def __init__(self, batch: Batch, frame: Frame, threads: Indexes, position: int, file: RegisterFile) -> None:
        self.batch, self.frame, self.threads, self.position, self.file = batch, frame, threads, position, file
        self.count = threads.size
        self.doubt, self.doubt_taint = Doubt.NONE, 0
        self.effect_results: list[Value] = []
        self._gathered: dict[Register, Value] = {}
        self._specials: dict[str, Value] = {}

    def __missing__(self, register: Register) -> Value:
        value = self[register] = self._gathered[register] = self._gather(register)
        return value

    def _gather(self, register: Register) -> Value:
        value = self.file.get(register)
        if value is None:
            zero = np.dtype(DTYPES[register.width]).type(0)
            return Tainted(zero if self.batch.state.is_concrete else None, Unknown.UNINITIALIZED.value)
        return self.own_lanes(value)

    def own_lanes(self, value: Value) -> Value:
        """Selects this group's lanes from a value of the whole batch."""
        return value if self.count == self.batch.layout.size else take(value, self.threads)

    def special(self, name: str) -> Value | None:
        if name not in self._specials:
            if (value := self.batch.special(name)) is None:
                return None
            self._specials[name] = self.own_lanes(value)
        return self._specials[name]

    def address_of(self, variable: Variable) -> int:
        frame = self.frame
        address = frame.addresses.get(variable)
        if address is None:
            passed = frame.returns if variable.is_result else frame.arguments
            if variable.space == "local" and variable.index is not None and variable.index < len(passed):
                address = passed[variable.index]
            else:
                address = self.batch.state.address_of(variable, len(frame.callers))
            frame.addresses[variable] = address
        return address

    def changed(self) -> list[tuple[Register, Value]]:
        return [(register, value) for register, value in self.items() if value is not self._gathered.get(register)]

    def write_back(self) -> None:
        file, size = self.file, self.batch.layout.size
        for register, value in self.changed():
            if self.count == size:
                file[register] = value
            else:
                old = None if self.count == file.population else file.get(register)
                file[register] = overlay(old, size, self.threads, value, register.width)
            self._gathered[register] = value

    def drop(self, registers: list[Register]) -> None:
        for register in registers:
            self.pop(register, None)
            self._gathered.pop(register, None)

    def sibling(self, threads: Indexes, file: RegisterFile | None = None) -> "Group":
        """Other threads at the same position. They see only what has been written back."""
        group = Group(self.batch, self.frame, threads, self.position, self.file if file is None else file)
        group.doubt, group.doubt_taint = self.doubt, self.doubt_taint
        return group

    def split(self, condition: Mask) -> tuple["Group | None", "Group | None"]:
        """The threads for which a condition holds, and the others."""
        count = np.count_nonzero(condition)
        if count in (0, self.count) or not isinstance(condition, np.ndarray):
            return (self, None) if count else (None, self)
        self.write_back()
        return self.sibling(self.threads[condition]), self.sibling(self.threads[~condition])

    def event(self, operation: Operation) -> Event:
        return Event(operation, self.frame.callers, self.batch.layout, self.threads, self.doubt, self.doubt_taint)

    def is_warp_uniform(self, value: Value) -> bool:
        if isinstance(value, Tainted):
            return value.is_uniform
        return not isinstance(value, np.ndarray) or not ((value[1:] != value[:-1]) & self._same_warp).any()

    @cached_property
    def _same_warp(self) -> Mask:
        warps = self.threads >> 5
        same: Mask = warps[1:] == warps[:-1]
        return same


class Subgroup(Group):
    """Some lanes of a group, for the duration of one operation."""

    def __init__(self, parent: Group, lanes: Indexes) -> None:
        super().__init__(parent.batch, parent.frame, parent.threads[lanes], parent.position, parent.file)
        self.doubt, self.doubt_taint = parent.doubt, parent.doubt_taint
        self.parent, self.lanes = parent, lanes

    def _gather(self, register: Register) -> Value:
        return take(self.parent[register], self.lanes)

    def write_back(self) -> None:
        parent = self.parent
        for register, value in self.changed():
            old = parent[register] if register in parent or register in parent.file else None
            parent[register] = overlay(old, parent.count, self.lanes, value, register.width)


def merge(one: Group, other: Group) -> Group:
    """Joins two groups that have no thread in common."""
    one.write_back()
    other.write_back()
    is_member = np.zeros(one.batch.layout.size, bool)
    is_member[one.threads] = is_member[other.threads] = True
    return one.sibling(np.flatnonzero(is_member))
