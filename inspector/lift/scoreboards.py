"""Which earlier instructions a SASS instruction waits for.

An instruction of variable latency holds a scoreboard until it finishes. A wait mask waits until a scoreboard is zero,
and `DEPBAR.LE SB0, n` until only its n newest holders are left. Groups of `wgmma` have a counter of their own, `gsb0`.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from inspector.ir.function import Function
from inspector.ir.operations import Operation
from inspector.lift.transfers import groups_left_by, transfer_of
from inspector.model.code import Control, SassFunction

_WARPGROUP = 6  # the number that stands for `gsb0`
# The instructions of a queue finish in order, so only the last of a run needs a scoreboard.
_QUEUES = {"LDGDEPBAR": "cp.async", "UTMACMDFLUSH": "TMA store", "MUFU": "special"}
_QUEUES |= dict.fromkeys(("LDS", "LDSM", "SHFL"), "shared")
_GROUPED = ("cp.async", "TMA store", "wgmma")


class Hold(NamedTuple):
    operation: Operation
    is_result: bool  # or else it lasts only until the sources have been read


class _Waiting(NamedTuple):
    """Holds on one scoreboard that `age` newer ones have followed."""

    scoreboard: int
    age: int


# Each set of holds is the bits of an integer. A queue's name stands for those that have no scoreboard yet.
State = dict[_Waiting | str, int]


class _Use(NamedTuple):
    waits: dict[int, int]  # the number of holders that may remain on each scoreboard
    writes: int | None
    reads: int | None
    queue: str | None


class Scoreboards:
    def __init__(self, function: Function) -> None:
        self._function, routine = function, function.routine
        assert isinstance(routine, SassFunction)
        uses = ((each, _use(each, routine.control_of(each.instruction))) for each in function.operations)
        self._uses = {operation: use for operation, use in uses if use}
        self._holds = [Hold(operation, is_result) for operation in self._uses for is_result in (True, False)]
        self._bits = {operation: 1 << (2 * index) for index, operation in enumerate(self._uses)}
        self._oldest: dict[int, int] = {}  # no wait tells greater ages apart
        for use in self._uses.values():
            for scoreboard, remaining in use.waits.items():
                self._oldest[scoreboard] = max(remaining, self._oldest.get(scoreboard, 0))

    def step(self, state: State, operation: Operation) -> int:
        """Updates the state, and returns the holds that the operation waits for."""
        use, released = self._uses.get(operation), 0
        if use is None:
            return 0
        for scoreboard, remaining in use.waits.items():
            for age in range(remaining, self._oldest[scoreboard] + 1):
                released |= state.pop(_Waiting(scoreboard, age), 0)
        bit = self._bits[operation]
        if use.writes is not None:
            self._add(state, use.writes, bit | (state.pop(use.queue, 0) if use.queue else 0))
        elif use.queue:
            state[use.queue] = state.get(use.queue, 0) | bit
        if use.reads is not None:
            self._add(state, use.reads, bit << 1)
        return released

    def _add(self, state: State, scoreboard: int, holds: int) -> None:
        oldest = self._oldest.get(scoreboard, 0)
        for age in reversed(range(oldest)):
            older = _Waiting(scoreboard, age + 1)
            state[older] = state.get(older, 0) | state.pop(_Waiting(scoreboard, age), 0)
        state[_Waiting(scoreboard, 0)] = state.get(_Waiting(scoreboard, 0), 0) | holds

    def holds(self, bits: int) -> list[Hold]:
        found = []
        while bits:
            found.append(self._holds[(bits & -bits).bit_length() - 1])
            bits &= bits - 1
        return found

    def iter_states(self) -> Iterator[tuple[Operation, State, int]]:
        """After each operation, what may be unfinished on any path, and what the operation has waited for."""
        blocks = self._function.flow.blocks
        entries: dict[int, State] = {0: {}}
        pending = [0]
        while pending:
            block = blocks[heappop(pending)]
            state = dict(entries[block.rank])
            for operation in block.operations:
                self.step(state, operation)
            for successor in block.successors:
                before = entries.get(successor.rank)
                after = (before or {}) | {key: bits | (before or {}).get(key, 0) for key, bits in state.items()}
                if after != before and successor.rank not in pending:
                    heappush(pending, successor.rank)
                entries[successor.rank] = after
        for block in blocks:
            state = entries[block.rank]
            for operation in block.operations:
                yield operation, state, self.step(state, operation)


def awaited_operations(function: Function) -> dict[Operation, list[Operation]]:
    """For each instruction that waits, those that it may be waiting for, in program order."""
    scoreboards = Scoreboards(function)
    return {
        operation: list(dict.fromkeys(hold.operation for hold in scoreboards.holds(released)))
        for operation, _, released in scoreboards.iter_states()
        if released
    }


def _use(operation: Operation, control: Control | None) -> _Use | None:
    if control is None:
        return None
    opcode, operands, transfer = operation.opcode, operation.instruction.operands, transfer_of(operation)
    waits, writes, reads = dict.fromkeys(control.waits, 0), control.writes, control.reads
    queue = transfer if transfer in _GROUPED else _QUEUES.get(opcode.base)
    if "DEPBAR" in (opcode.base, *opcode.modifiers):
        waits = _counted_waits(operation) | waits
    elif "gsb0" in operands:
        writes, queue = _WARPGROUP, "wgmma"
    elif opcode.base == "UTMACMDFLUSH" and writes is None:  # its group is only waited for until it has been read
        writes, reads = reads, None
    elif operation.instruction.guard == "!PT":  # it never executes
        queue = None
    is_idle = not waits and writes is None and reads is None and not queue
    return None if is_idle else _Use(waits, writes, reads, queue)


def _counted_waits(operation: Operation) -> dict[int, int]:
    """`SB0, 0x2, {3,4}` leaves two holders on scoreboard 0, and none on 3 and 4."""
    operands, left = operation.instruction.operands, groups_left_by(operation)
    waits = {int(digit): 0 for each in operands if each.startswith("{") for digit in each if digit.isdigit()}
    if left is not None:
        waits[int(operands[0][2:]) if operands[0].startswith("SB") else _WARPGROUP] = left
    return waits
