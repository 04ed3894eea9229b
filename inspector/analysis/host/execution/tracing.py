"""Chooses the functions to execute, so that their traces together cover every way in which a call of CUDA can run."""

from functools import cache, cached_property

from inspector.analysis.host.execution.events import Trace
from inspector.analysis.host.execution.executor import Budget, Executor
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Values

_BASE_STEPS = 400_000
_STEPS_PER_LINE = 10  # of the dump


class Traces:
    def __init__(self, program: HostProgram, deadline: float) -> None:
        self.program = program
        self.values = Values()
        lines = sum(body.count("\n") for body in program.dump.bodies.values())
        self._budget = Budget(_BASE_STEPS + _STEPS_PER_LINE * lines, deadline)
        self.of = cache(self._execute)

    def _execute(self, symbol: str) -> Trace:
        return Executor(self.program, self.values, self._budget, symbol).run()

    @cached_property
    def roots(self) -> list[str]:
        """The user's functions from which CUDA can be reached, with `main` first."""
        found = (symbol for symbol in self.program.user_functions if symbol in self.program.cuda_users)
        return sorted(found, key=lambda symbol: symbol != "main")

    @cached_property
    def covering(self) -> list[Trace]:
        """The traces of the functions that may be called from outside the executed code."""
        program = self.program
        called = {program.definition(name) for names in program.dump.callees.values() for name in names}
        exported = frozenset() if program.is_whole_program else program.exports
        pending = [
            s for s in self.roots if s == "main" or s in exported or not (s in called or s in program.address_taken)
        ]
        traces: dict[str, Trace] = {}
        while pending:
            traces |= {symbol: self.of(symbol) for symbol in pending}
            skipped = {symbol for trace in traces.values() for symbol in trace.skipped}
            entered = {symbol for trace in traces.values() for symbol in trace.entered}
            # A library function that was not entered may call the user's.
            wanted = skipped | (program.address_taken - entered) | (program.called_by_libraries - entered)
            pending = [symbol for symbol in self.roots if symbol in wanted and symbol not in traces]
        return list(traces.values())
