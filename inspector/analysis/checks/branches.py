"""The conditions on which the threads of a block disagree. No barrier may stand inside one."""

import numpy as np

from inspector.analysis.checks.launch import CheckedLaunch, Nesting
from inspector.model.source import Location
from inspector.sim.events import Event, Observer
from inspector.sim.threads import ThreadId, unflatten
from inspector.sim.values import Tainted, Value


class DivergentLines(Observer):
    """Replays one thread's block, and the last block, which is the likeliest to meet the end of the data."""

    def __init__(self, checked: CheckedLaunch, thread: ThreadId) -> None:
        self._checked = checked
        self._lines: set[Location | None] = set()
        last = ThreadId(unflatten(checked.launch.block_count - 1, checked.launch.grid), thread.thread)
        checked.replay([self], [thread, last])

    def on_branch(self, event: Event, taken: Value) -> None:
        if isinstance(taken, np.ndarray):
            slots = event.layout.slots[event.threads]
            diverges = ((taken[1:] != taken[:-1]) & (slots[1:] == slots[:-1])).any()
        else:
            diverges = isinstance(taken, Tainted) and not taken.is_uniform
        if diverges:
            self._lines.add(self._checked.line(event))

    def uniform_depth(self, nesting: Nesting) -> int:
        """How many of the nested statements all threads of a block enter together."""
        for depth, (file, statement) in enumerate(nesting):
            if any(Location(file, line) in self._lines for line in statement.header):
                return depth
        return len(nesting)
