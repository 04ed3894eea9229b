"""The branches that have gone only one way, and what their conditions depend on."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

from inspector.diff.trial.arguments import Argument, parameter_place
from inspector.diff.trial.cases import Aim, Case, Knob
from inspector.diff.trial.subject import Subject
from inspector.formats.graph import reachable
from inspector.ir.evaluator.trace import Trace
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.operations import Literal, Operation, Special
from inspector.ir.ssa import Definition, Phi
from inspector.lift.ptx.literals import parse_integer

_LARGEST_CONSTANT = 1 << 20
_FARTHEST = 200  # blocks or definitions that one walk looks at


class Frontier:
    def __init__(self, subject: Subject, arguments: Sequence[Argument]) -> None:
        self._subject, self._arguments = subject, arguments
        self._cases: dict[Operation, tuple[Case, int]] = {}  # a recent and short one that came to each, and its steps
        self._attempts: Counter[Operation] = Counter()
        self._inputs: dict[Operation, tuple[list[Knob], list[int]]] = {}
        self._hidden: dict[Operation, int] | None = None  # how many instructions lie unreached behind each
        self._choices = {
            block.operations[-1]: (function, block)
            for function in subject.functions
            for block in function.flow.blocks
            if block.operations and len(block.successors) > 1
        }

    def note(self, case: Case, trace: Trace) -> bool:
        """Returns whether it reached anything new."""
        reached = trace.reached
        for branch in self._choices:
            if branch in reached and (branch not in self._cases or trace.steps <= 1.3 * self._cases[branch][1]):
                self._cases[branch] = case, trace.steps
        if reached <= self._subject.reached:
            return False
        self._subject.reached |= reached
        self._hidden = None
        return True

    def pick(self, rng: random.Random) -> Aim | None:
        """Most often a branch with much behind it."""
        if self._hidden is None:
            self._hidden = {b: count for b in self._cases if (count := self._count_hidden(self._choices[b][1]))}
        if not self._hidden:
            return None
        weights = [count / (3 + self._attempts[branch]) for branch, count in self._hidden.items()]
        (branch,) = rng.choices(list(self._hidden), weights)
        self._attempts[branch] += 1
        if branch not in self._inputs:
            self._inputs[branch] = self._find_inputs(self._choices[branch][0], branch)
        knobs, constants = self._inputs[branch]
        is_stuck = self._attempts[branch] % 5 == 0 or not knobs
        return Aim(self._cases[branch][0], self._all_knobs() if is_stuck else knobs, constants)

    def _count_hidden(self, block: Block) -> int:
        def unreached(source: Block) -> Iterable[Block]:
            return (b for b in source.successors if b.operations and b.operations[0] not in self._subject.reached)

        return sum(len(b.operations) for b in reachable(unreached(block), unreached, _FARTHEST))

    def _all_knobs(self) -> list[Knob]:
        numbers = (index for index, argument in enumerate(self._arguments) if argument.kind != "pointer")
        return ["thread", "shape", "data", *numbers]

    def _find_inputs(self, function: Function, branch: Operation) -> tuple[list[Knob], list[int]]:
        def inputs(definition: Definition) -> Iterable[Definition]:
            if isinstance(definition, Phi):
                return definition.incoming
            return (
                function.ssa.reads[definition].values() if definition and definition.role in ("pure", "branch") else ()
            )

        if function is not self._subject.functions[0]:
            return [], []
        knobs: list[Knob] = []
        constants: list[int] = []
        start: list[Definition] = [branch]
        for operation in reachable(start, inputs, _FARTHEST):
            if not isinstance(operation, Operation):
                continue
            if place := parameter_place(operation):
                read = range(place[1], place[1] + operation.opcode.bits // 8 * operation.opcode.lanes)
                knobs += (i for i, a in enumerate(self._arguments) if a.parameter == place[0] and a.offset in read)
            elif operation.role not in ("pure", "branch"):
                knobs.append("data")
            for source in operation.sources:
                if isinstance(source, Special):
                    knobs.append("shape" if source.name.startswith("%n") else "thread")
                elif isinstance(source, Literal) and (number := parse_integer(source.text)) is not None:
                    constants += [number] if abs(number) <= _LARGEST_CONSTANT else []
        return list(dict.fromkeys(knobs)), list(dict.fromkeys(constants))
