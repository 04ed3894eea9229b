"""Tells a loop that makes no progress from one that is merely long."""

from inspector.diff.trial.cases import Case, Picker
from inspector.diff.trial.data import MadeUp
from inspector.diff.trial.effects import Act
from inspector.diff.trial.subject import Subject
from inspector.ir.evaluator.integers import Compute
from inspector.ir.evaluator.trace import Branch
from inspector.ir.operations import Opcode
from inspector.lift.ptx.opcodes import is_weak_access

_STEPS = 8_000


class Comparisons(MadeUp):
    """Notes when a test last saw operands that it had not seen before."""

    def prepare(self, case: Case, is_whole_block: bool) -> None:
        super().prepare(case, is_whole_block)
        self.count = self.last_new = 0
        self._seen: set[tuple[object, ...]] = set()

    def rule(self, opcode: Opcode) -> Compute | None:
        compute = super().rule(opcode)
        if not compute or opcode.base != "setp":
            return compute

        def watched(*sources: int) -> int:
            self.count += 1
            if (watched, sources) not in self._seen:
                self._seen.add((watched, sources))
                self.last_new = self.count
            return compute(*sources)

        return watched


def stall_of(subject: Subject, picker: Picker, case: Case) -> Act | None:
    """The branch of a loop in which the thread only repeats its tests. One that may wait for other threads is none."""
    trace, _, policy = subject.run(picker, case, _STEPS, Comparisons)
    assert isinstance(policy, Comparisons)
    is_alone = all(o.role in ("pure", "branch") or is_weak_access(o.opcode) for o in trace.reached)
    if trace.steps <= _STEPS or not is_alone or 8 * policy.last_new > policy.count:
        return None
    branch = next((event for event in reversed(trace.events) if isinstance(event, Branch)), None)
    return Act("stall", "", 0, 0, (), branch) if branch else None
