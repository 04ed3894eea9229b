"""Limits the time that the checks of one file take. It is counted, not measured, so results are reproducible."""

from collections.abc import Sequence

from inspector.ir.operations import Operation
from inspector.sim.events import Access, Event, Observer
from inspector.sim.launch import BudgetExceededError

# Work is roughly microseconds.
WORK_PER_FILE = 3_000_000
_WORK_PER_LAUNCH = 1_000_000
_COMPILING = 150  # an operation
_EXECUTING = 6
_CHECKING = 150  # an access


class Meter(Observer):
    """Counts the work of a kernel's simulations with all checks, which is several times the simulator's own."""

    def __init__(self) -> None:
        self.work, self._limit = 0.0, float(_WORK_PER_LAUNCH)
        self._compiled: set[Operation] = set()

    def renew(self) -> None:
        """Grants the work for one launch, or for all the replays that test the advice on it."""
        self._limit = self.work + _WORK_PER_LAUNCH

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        self.work += len(operations) * (_EXECUTING if event.operation in self._compiled else _COMPILING)
        self._compiled.add(event.operation)

    def on_access(self, access: Access) -> None:
        self.work += _CHECKING + access.threads.size / 16
        if self.work > self._limit:
            raise BudgetExceededError(access.operation, access.callers)
