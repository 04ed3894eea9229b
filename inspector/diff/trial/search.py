"""Tries launches until the two sides part, or the budget is spent. Each is picked to reach what the others missed."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from inspector.diff.prove.program import Program
from inspector.diff.side import Side
from inspector.diff.trial.arguments import kernel_arguments
from inspector.diff.trial.cases import Aim, Case, Picker
from inspector.diff.trial.effects import Parting, first_parting
from inspector.diff.trial.frontier import Frontier
from inspector.diff.trial.hazards import Replay
from inspector.diff.trial.limits import is_other_compiler, limits_of
from inspector.diff.trial.siblings import Lead, Siblings
from inspector.diff.trial.stalls import stall_of
from inspector.diff.trial.subject import Run, Subject
from inspector.diff.trial.thresholds import fillings
from inspector.diff.trial.together import Together, compare_together, is_settled_alone, use_shared_memory_alike
from inspector.diff.trial.wording import difference_of
from inspector.ir.evaluator.memory import AddressSpace
from inspector.model.changes import Trial

_LEAST_COVERAGE = 0.5  # for an outcome
_GOOD_COVERAGE = 0.85
_LAUNCHES = 60
_FEWEST_LAUNCHES = 4
# A budget is in steps of one thread: a fixed part, and a part for each instruction of the two sides.
_USUAL_BUDGET = 20_000, 4
_LEAN_BUDGET = 2_000, 2  # between two compilers, where nearly every kernel changes and hardly any differs
_FULL_BUDGET = 40_000, 25  # while the coverage is not good
_LONGEST_RUN = 10_000
_RUN_COST = 60  # of starting a run, in steps
_MOST_BLOCK_RUNS = 10
_PATIENCE = 120  # tries that reach nothing new
_TOO_LONG = "a thread runs too long to be followed"
_NO_WHOLE_BLOCK = "its threads do other things, and no launch showed what a whole block leaves"


def try_kernel(
    sides: Sequence[Side], programs: Sequence[Program], files: Collection[str] | None, siblings: Siblings
) -> Trial:
    """`files` are the user's."""
    kernels = [side.kernels.get(program.function.symbol) for side, program in zip(sides, programs, strict=True)]
    if not (kernels[0] and kernels[1]):
        return untried("only a kernel can be launched")
    if [param.size for param in kernels[0].params] != [param.size for param in kernels[1].params]:
        return untried("the two sides take other arguments")
    if unread := next(filter(None, (program.ir.code.unread for program in programs)), None):
        return untried(f"cuinspect cannot read {unread}")
    addresses = AddressSpace()
    subjects = [Subject(program, addresses) for program in programs]
    arguments = kernel_arguments(kernels[1], programs)
    limits = limits_of(sides, subjects, arguments)
    if limits is None:
        return untried("the two sides are launched with other blocks")
    picker, is_other = Picker(arguments, limits), is_other_compiler(*sides)
    lead = siblings.lead_for(kernels[1].name, picker) if is_other else Lead()
    search = _Search(subjects, picker, is_other, lead)
    found = search.run()
    coverage = math.floor(1000 * search.coverage) / 1000
    if found:
        return Trial(
            "differs", coverage, search.launches, difference_of(found[0], arguments, subjects, found[1], files)
        )
    reason = search.doubt or search.open_question or (search.obstacle() if coverage < _LEAST_COVERAGE else None)
    return Trial(None if reason else "agrees", coverage, search.launches, reason=reason)


def untried(reason: str) -> Trial:
    return Trial(None, 0.0, 0, reason=reason)


class _Search:
    def __init__(self, subjects: Sequence[Subject], picker: Picker, is_other_compiler: bool, lead: Lead) -> None:
        self.launches = 0  # that were followed to the end on both sides, and counted
        self.doubt: str | None = None  # why a difference that showed could be neither confirmed nor set aside
        self._subjects, self._picker, self._is_other_compiler = subjects, picker, is_other_compiler
        self._frontiers = [Frontier(subject, picker.arguments) for subject in subjects]
        self._size = sum(len(subject.operations) for subject in subjects)
        self._most_steps = 1000 + 2 * self._size  # of one run
        self._lead = lead
        self._inherited = list(map(picker.adopted, reversed(lead.cases)))
        self._telling: dict[object, Case] = {}  # by what each was the first to show
        self._tries = self._last_gain = 0
        self._block_runs: Counter[Together] = Counter()
        self._stall_checks = 3
        self._reaches: dict[Case, int] = {}  # the instructions that each counted launch reached
        self._obstacles: Counter[str] = Counter()

    @property
    def coverage(self) -> float:
        return min(subject.coverage for subject in self._subjects)

    @property
    def open_question(self) -> str | None:
        return _NO_WHOLE_BLOCK if self._block_runs["not followed"] and not self._block_runs["same"] else None

    def obstacle(self) -> str:
        """The commonest reason why a launch did not count."""
        if self._obstacles.total() > self.launches:
            return self._obstacles.most_common(1)[0][0]
        return "no launch that was tried reaches the rest"

    def run(self) -> tuple[Case, Parting] | None:
        seen: set[Case] = set()
        while not (self._is_done() or self.doubt):
            aim = None if self._inherited else self._aim()
            case: Case | None = self._next_case(aim)
            self._tries += 1
            while case and case not in seen and not self._is_exhausted:
                seen.add(case)
                too_long = self._obstacles[_TOO_LONG]
                if parting := self._try(case, is_aimed=aim is not None):
                    return case, parting
                case = self._picker.between(aim.case, case) if aim and self._obstacles[_TOO_LONG] > too_long else None
        self._lead.cases = list(dict.fromkeys(self._telling.values())) or self._lead.cases
        self._lead.failures = 0 if self.coverage >= _GOOD_COVERAGE else self._lead.failures + 1
        return None if self.doubt or self._is_other_compiler else self._try_thresholds()

    def _next_case(self, aim: Aim | None) -> Case:
        if self._inherited:
            return self._inherited.pop()
        return self._picker.varied(aim) if aim else self._picker.fresh()

    def _try_thresholds(self) -> tuple[Case, Parting] | None:
        """On the launch that reached most."""
        widest = max(self._reaches, key=self._reaches.__getitem__, default=None)
        for case in (widest._replace(filling=each) for each in fillings(self._subjects)) if widest else ():
            if parting := self._try(case, is_aimed=False):
                return case, parting
        return None

    def _used(self, budget: tuple[int, int]) -> float:
        spent = sum(subject.steps for subject in self._subjects) + 2 * _RUN_COST * self._tries
        return spent / (budget[0] + budget[1] * self._size)

    @property
    def _is_exhausted(self) -> bool:
        """Each failure on a sibling halves the budget, as far as a quarter."""
        return not self._inherited and self._used(_FULL_BUDGET) >= 0.5 ** min(self._lead.failures, 2)

    def _is_done(self) -> bool:
        if self._is_exhausted or self._block_runs.total() >= _MOST_BLOCK_RUNS:
            return True
        if self._tries - self._last_gain > _PATIENCE or (not self.launches and self._obstacles[_TOO_LONG] >= 5):
            return True
        budget = _LEAN_BUDGET if self._is_other_compiler else _USUAL_BUDGET
        is_spent = not self._inherited if self._lead.cases else self._used(budget) >= 1
        is_enough = self.launches >= _LAUNCHES or (self.launches >= _FEWEST_LAUNCHES and is_spent)
        return is_enough and self.coverage >= _GOOD_COVERAGE

    @property
    def _laggard(self) -> int:
        """The side with the lower coverage."""
        return int(self._subjects[1].coverage < self._subjects[0].coverage)

    def _aim(self) -> Aim | None:
        is_aimed = self._tries >= 3 and self._tries % (2 if self.coverage >= _GOOD_COVERAGE else 6)
        return self._frontiers[self._laggard].pick(self._picker.random) if is_aimed else None

    def _follow(self, side: int, case: Case, most_steps: int) -> Run | None:
        run = self._subjects[side].run(self._picker, case, most_steps)
        if run.effects.stopped is None:
            return run
        is_long = run.trace.steps > most_steps
        self._obstacles[_TOO_LONG if is_long else run.effects.stopped] += 1
        if is_long and self._obstacles[_TOO_LONG] > 1 + self.launches:  # its loops may be long in every launch
            self._most_steps = min(2 * self._most_steps, _LONGEST_RUN + 2 * self._size)
        return None

    def _try(self, case: Case, is_aimed: bool) -> Parting | None:
        side = self._laggard
        first = self._follow(side, case, self._most_steps)
        is_miss = is_aimed and first and first.trace.reached <= self._subjects[side].reached
        if not first:
            return self._stall(side, case, other=None)
        if is_miss and self.coverage < _GOOD_COVERAGE and self.launches >= _FEWEST_LAUNCHES:
            return None
        if not (second := self._follow(1 - side, case, 3 * self._most_steps)):
            return self._stall(1 - side, case, other=first)
        runs = [second, first] if side else [first, second]
        parting = first_parting(runs[0].effects, runs[1].effects, runs[0].held)
        if parting and not (is_real := self._is_real(case, runs, parting)):
            if is_real is None:
                return None
            parting = None
        self.launches += 1
        self._reaches[case] = len(first.trace.reached)
        for frontier, run in zip(self._frontiers, runs, strict=True):
            if frontier.note(case, run.trace):
                self._last_gain = self._tries
                self._telling[case] = case
        for trait in ("overlap",) * case.is_hostile + ("negative",) * case.has_negatives:
            self._telling.setdefault(trait, case)
        return parting

    def _stall(self, side: int, case: Case, other: Run | None) -> Parting | None:
        """Where one side did not come to its end. Between two compilers, that is put down to the launch."""
        if self._is_other_compiler or not self._stall_checks:
            return None
        self._stall_checks -= 1
        ends = other or self._subjects[1 - side].run(self._picker, case, self._most_steps)
        stall = None if ends.effects.stopped else stall_of(self._subjects[side], self._picker, case)
        if stall is None:
            return None
        self.launches += 1
        return (None, stall) if side else (stall, None)

    def _is_real(self, case: Case, runs: Sequence[Run], parting: Parting) -> bool | None:
        """Whether the sides truly part on this case. None if it cannot count either way."""
        replay = Replay(self._subjects, self._picker, case, runs)
        if hazard := replay.hazard(self._is_other_compiler):
            self._obstacles[f"the sides differ only where {hazard}"] += 1
            return None
        if replay.agrees_if_fused():
            return False
        old, new = ({operation.opcode.label for operation in run.uncomputed} for run in runs)
        if old != new:
            self.doubt = f"only one side runs `{min(old ^ new)}`, whose result cuinspect does not compute"
            return None
        if is_settled_alone(runs, parting):
            return True
        together = compare_together(self._subjects, self._picker, case, runs)
        self._block_runs[together] += 1
        # One thread's shared memory is made up by address, so another layout of it shows nothing.
        if together == "nothing shown" or (together == "not followed" and not use_shared_memory_alike(runs)):
            self._obstacles[_NO_WHOLE_BLOCK] += 1
            return None
        return together != "same"
