"""Chooses the functions to execute, so that their traces together cover every way in which a call of CUDA can run."""

from functools import cache, cached_property

from inspector.analysis.host.execution.calls import api_name
from inspector.analysis.host.execution.events import Trace
from inspector.analysis.host.execution.executor import Budget, Executor
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.values import Values
from inspector.analysis.source.positions import PUSH_CONFIGURATION
from inspector.reference.runtime import runtime_function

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
        """The user's functions that use CUDA, with `main` first. A header's are left out if they only query the GPU."""
        program, working = self.program, self.program.users_of(_gives_work)

        def is_root(symbol: str) -> bool:
            is_in_main_file = (at := program.dump.place(symbol)) is not None and at.file == program.main_file
            return symbol in (program.cuda_users if is_in_main_file else working)

        found = filter(is_root, program.user_functions)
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


def _gives_work(symbol: str) -> bool:
    function = runtime_function(api_name(symbol))
    return symbol == PUSH_CONFIGURATION or (function is not None and function.kind != "other")
