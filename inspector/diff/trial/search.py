"""Chooses the inputs of a trial, and decides its outcome."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count, islice

import numpy as np
from msgspec.structs import replace

from inspector.diff.prove.program import Program
from inspector.diff.side import Side, is_other_compiler
from inspector.diff.trial.assumptions import evaluate_condition, iter_assumed_conditions
from inspector.diff.trial.buffers import make_buffers
from inspector.diff.trial.data import Data, Style
from inspector.diff.trial.fields import match_fields
from inspector.diff.trial.hazards import line_of
from inspector.diff.trial.inputs import Pointer, SideLaunch, TestInput
from inspector.diff.trial.invented_launches import InventedLaunches
from inspector.diff.trial.real_runs import try_recorded_launches
from inspector.diff.trial.results import accumulators, first_difference
from inspector.diff.trial.runner import OutsideWindowError, Result, Runner
from inspector.diff.trial.source_launches import SourceLaunch, is_launched_differently, source_launches
from inspector.diff.trial.subject import Subject
from inspector.diff.trial.textures import is_fetch
from inspector.ir.operations import Operation
from inspector.model.trial import Difference, Hazard, Obstacle, Trial, TrialLaunch
from inspector.sim.launch import BudgetExceededError, UnsupportedError

_MIN_COVERAGE = 0.5  # for the outcome `agrees` on invented launches
_GOOD_COVERAGE = 0.85
# Budgets are in the simulator's unit of work, which is roughly a microsecond.
_REQUIRED_RUN = 3e6  # for one run, while there is no result yet
_QUICK_RUN = 3e5  # the same between compilers
_OPTIONAL_RUN = 1e5  # for a run that only adds confidence
_SEARCH = 8e5  # for all runs, while the coverage is not good
_THOROUGH = 2.5e5  # for all runs once it is
_QUICK_INPUTS = 3
_INVENTED_INPUTS = 24, 120  # the most to try with good coverage, and without
_ENOUGH_VALUES = 256  # with fewer results compared, a difference in rounding is easily missed
_MAX_THREADS = 1 << 21  # of a launch that is simulated whole
_SAMPLED_THREADS = 1 << 10
_STYLES: tuple[Style, ...] = ("positive", "signed", "whole", "wide")
_QUICK_STYLES: tuple[Style, ...] = ("spread", "positive", "signed", "whole")
_UNTYPED = [np.dtype(name) for name in ("float32", "uint32", "int32", "uint32", "float16")]


def try_kernel(sides: Sequence[Side], programs: Sequence[Program], user_files: Collection[str] | None) -> Trial:
    old, new = (side.kernels.get(program.function.symbol) for side, program in zip(sides, programs, strict=True))
    if not (old and new):
        return Trial.without_outcome(Obstacle("not_a_kernel"))
    if unread := next(filter(None, (program.ir.code.unread for program in programs)), None):
        return Trial.without_outcome(Obstacle("unsupported", unread))
    fields = match_fields((old, new), [program.ir for program in programs])
    subjects = [Subject(*parts, user_files) for parts in zip(sides, programs, fields, strict=True)]
    if trial := try_recorded_launches(subjects):
        return trial
    launches = source_launches(subjects)
    needed = [{f.key for f in subject.fields if f.kind == "pointer" or not launches} for subject in subjects]
    if needed[0] != needed[1]:
        return Trial.without_outcome(Obstacle("parameters"))
    search = _Search(subjects)
    is_only_recompiled = (
        search.is_quick and fields[0] == fields[1] and not is_launched_differently(sides, [old.symbol, new.symbol])
    )
    for launch in launches[:1] if is_only_recompiled else launches:
        search.try_source_launch(launch, _QUICK_INPUTS if is_only_recompiled else None)
    # Another compiler rewrites all the code, also what the constant arguments of the source's launches avoid.
    if not launches or is_only_recompiled:
        search.try_invented_launches()
    return search.result()


class _Search:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = subjects
        self._buffers = make_buffers(subjects)
        self._runners = [Runner(subject, self._buffers) for subject in subjects]
        # Between compilers nearly every kernel changes and hardly any differs, so a few plain inputs are enough.
        self.is_quick = is_other_compiler(subjects[0].side, subjects[1].side)
        self._conditions = [list(iter_assumed_conditions(subject)) for subject in subjects]
        self._unchecked_conditions: dict[str, None] = {}
        self._executed: list[set[Operation]] = [set(), set()]
        self._coverage = 0.0
        self._zeroed: frozenset[str] = frozenset()
        self._work = 0.0
        self._compared = 0
        self._clean = 0  # of those compared, the inputs on which neither side had a hazard
        self._stored_values = 0
        self._has_output = self._is_invented = False
        self._difference: Difference | None = None
        self._suspect: Difference | None = None  # from an input that may be invalid. It counts if none was clean
        self._common_hazard: Hazard | None = None
        self._sample: tuple[int, int] | None = None
        self._obstacles: Counter[Obstacle] = Counter()

    @property
    def _is_decided(self) -> bool:
        """After a difference in rounding, the search goes on for a real one."""
        if self._difference and not self._difference.is_rounding_only:
            return True
        return any(obstacle.kind == "unsupported" and times >= 3 for obstacle, times in self._obstacles.items())

    def result(self) -> Trial:
        coverage = self._coverage
        trial = Trial(None, coverage, self._compared, is_invented=self._is_invented, sample=self._sample)
        zeroed = tuple(self._buffers[key].name for key in sorted(self._zeroed))
        trial = replace(trial, zeroed=zeroed, has_textures=any(map(is_fetch, self._executed[1])))
        if not self._clean:
            trial = replace(trial, common_hazard=self._common_hazard)
        if difference := self._difference or (None if self._clean else self._suspect):
            return replace(trial, outcome="differs", difference=difference, unchecked=tuple(self._unchecked_conditions))
        is_enough = coverage >= _MIN_COVERAGE or (self._has_output and not self._is_invented)
        if self._compared and is_enough:
            return replace(trial, outcome="agrees")
        if self._obstacles.total() > self._compared:
            return replace(trial, obstacle=self._obstacles.most_common(1)[0][0])
        return replace(trial, obstacle=Obstacle("coverage"))

    def _data(self, seed: int) -> Data:
        styles = _QUICK_STYLES if self.is_quick else _STYLES
        untyped = _UNTYPED[seed % len(_UNTYPED)]
        old, new = (set(subject.iter_comparisons()) for subject in self._subjects) if seed % 4 == 3 else (set(), set())
        constants = tuple(sorted({number for _, number in old ^ new}))
        return Data(styles[seed % len(styles)], seed, untyped, constants, self._zeroed)

    def try_source_launch(self, source: SourceLaunch, most_inputs: int | None) -> None:
        compared_before, work_before = self._compared, self._work
        required_work = _QUICK_RUN if self.is_quick else _REQUIRED_RUN
        for seed, launches in enumerate(islice(source.iter_launches(), most_inputs)):
            is_done = self._coverage >= _GOOD_COVERAGE and (self.is_quick or self._work - work_before > _SEARCH)
            if self._is_decided or (seed >= (2 if self.is_quick else 3) and is_done):
                return
            is_required = self._compared - compared_before < 2 and seed < 3
            self._try(TestInput(launches, self._data(seed)), required_work if is_required else _OPTIONAL_RUN)
            if seed and self._work - work_before > required_work:  # the second input is the ragged one
                return

    def try_invented_launches(self) -> None:
        self._is_invented, self._work = not self._compared, 0.0
        launches = InventedLaunches(self._subjects, is_cautious=self.is_quick)
        useful: list[SideLaunch] = []  # each reached new code
        for seed in count():
            if self._is_decided or self._has_searched_enough(seed):
                return
            is_varied = useful and seed >= 3 and seed % (3 if self._coverage < _GOOD_COVERAGE else 2)
            launch = launches.varied(useful[-1 - seed % min(len(useful), 3)]) if is_varied else launches.fresh()
            aliased = launches.aliased(launch, 16 * (seed % 2)) if seed % 5 == 4 and not self.is_quick else None
            is_stuck = not self._compared and self._obstacles[Obstacle("budget")] == 3
            reached, clean = sum(map(len, self._executed)), self._clean
            test = TestInput([aliased or launch] * 2, self._data(seed), is_aliased=aliased is not None)
            self._try(test, _REQUIRED_RUN if is_stuck else _OPTIONAL_RUN)
            if sum(map(len, self._executed)) > reached:
                useful.append(launch)
            if self._clean == clean and seed % 2 == 0 and self._clean <= seed // 4:
                launches.reject_block()

    def _has_searched_enough(self, tries: int) -> bool:
        if self.is_quick and self._coverage >= _GOOD_COVERAGE:
            return True
        has_few_values = 0 < self._stored_values < _ENOUGH_VALUES and self._work < _THOROUGH
        if self._coverage < _GOOD_COVERAGE or has_few_values or (not self._clean and tries < 8):
            return tries >= _INVENTED_INPUTS[1] or self._work > _SEARCH
        return tries >= _INVENTED_INPUTS[0] or (tries >= 4 and self._work > _THOROUGH)

    def _try(self, test: TestInput, work: float) -> None:
        if not all(map(self._meets_conditions, self._subjects, self._conditions, test.launches)):
            return
        if not all(math.prod(launch.grid) * math.prod(launch.block) for launch in test.launches):
            return
        runs, is_sample = self._run_both(test, work, is_sample=False), False
        if runs is None and work == _REQUIRED_RUN and not (self._compared or test.is_invented):
            runs, is_sample = self._run_both(test, work / 3, is_sample=True), True
        if runs is None:
            self._obstacles[Obstacle("budget")] += 1
        elif obstacle := self._judge(test, runs, is_sample):
            self._obstacles[obstacle] += 1

    def _meets_conditions(self, subject: Subject, conditions: Sequence[str], launch: SideLaunch) -> bool:
        values = {f.name: value for f in subject.fields if isinstance(value := launch.values[f.key], int)}
        for axis, threads, blocks in zip("xyz", launch.block, launch.grid, strict=True):
            values |= {f"blockDim.{axis}": threads, f"gridDim.{axis}": blocks}
        results = {condition: evaluate_condition(condition, values) for condition in conditions}
        self._unchecked_conditions.update((condition, None) for condition in results if results[condition] is None)
        return False not in results.values()

    def _run_both(self, test: TestInput, work: float, *, is_sample: bool) -> list[Result] | None:
        """None if a side takes too long. Both sides start again whenever a buffer has to grow."""
        if not is_sample and any(math.prod((*each.grid, *each.block)) > _MAX_THREADS for each in test.launches):
            return None
        runs: list[Result] = []
        while len(runs) < 2:
            launch = test.launches[len(runs)]
            blocks = range(_sampled_blocks(launch)) if is_sample else None
            # The new side may rightly be much slower.
            run = self._runners[len(runs)].run(launch, test.data, work * (1 + len(runs)), blocks)
            self._work += run.outcome.work
            stop = run.outcome.stop
            if isinstance(stop, BudgetExceededError):
                return None
            has_grown = isinstance(stop, OutsideWindowError) and stop.buffer.grow_to(stop.offset)
            runs = [] if has_grown else [*runs, run]
        return runs

    def _judge(self, test: TestInput, runs: Sequence[Result], is_sample: bool) -> Obstacle | None:
        """Records what one input shows, or returns why it shows nothing."""
        stops = [run.outcome.stop for run in runs]
        for stop in stops:
            if isinstance(stop, UnsupportedError):
                return Obstacle("unsupported", stop.what)
        for run, subject, launch in zip(runs, self._subjects, test.launches, strict=True):
            if isinstance(stop := run.outcome.stop, OutsideWindowError):
                # No window can hold this access. That is a hazard only if the other side stays within its own.
                at = line_of(stop.operation, stop.callers, subject.user_files)
                is_known = launch.buffer_bytes or self.is_quick
                run.hazards = [] if is_known else [Hazard("stray_access", at, "global", stop.buffer.name)]
        hazards = [run.hazards for run in runs]
        if all(stops) or any(stop and not own for stop, own in zip(stops, hazards, strict=True)):
            return Obstacle("faults")
        if test.is_aliased and any(hazards):
            return Obstacle("faults")
        launches = tuple(map(_launch_record, self._subjects, test.launches))
        difference = first_difference(runs, self._subjects, launches, is_sample=is_sample)
        # An invented input on which the old side misbehaves probably breaks a precondition of the kernel.
        is_valid = not (hazards[0] and (hazards[1] or test.is_invented))
        if difference and difference.hazard:
            is_certain = difference.is_hazard_new and not test.is_invented
            is_explicit = difference.hazard.kind in ("trap", "assertion", "deadlock") and not all(hazards)
            self._record(difference, runs, is_valid=is_valid or is_certain or is_explicit)
            return None
        if any(stops):
            return Obstacle("faults")
        if difference and (unzeroed := accumulators(runs).intersection(self._buffers) - self._zeroed):
            self._zeroed |= unzeroed
            self._try(test._replace(data=test.data._replace(zeroed=self._zeroed)), _REQUIRED_RUN)
            return None
        if difference and (doubt := _doubt_about(test, runs)):
            return doubt
        if difference and self.is_quick and not is_valid:
            # Two compilers may order racing accesses differently, so the difference must also show in one thread.
            if not _is_one_thread(test):
                self._try(_with_one_thread(test), _OPTIONAL_RUN)
                return Obstacle("faults")
            is_valid = True
        if hazards[0]:
            self._common_hazard = self._common_hazard or hazards[1][0]
        if is_sample:
            self._sample = _sampled_blocks(test.launches[1]), math.prod(test.launches[1].grid)
        self._record(difference, runs, is_valid=is_valid)
        return None

    def _record(self, difference: Difference | None, runs: Sequence[Result], *, is_valid: bool) -> None:
        if difference and not is_valid:
            self._suspect = self._suspect or difference
            return
        self._compared += 1
        self._clean += is_valid
        writes = [write for array in runs[1].arrays.values() for write in array.writes]
        self._has_output |= bool(writes or runs[1].printed)
        if self._stored_values < _ENOUGH_VALUES:
            self._stored_values += sum(np.unique(write.offsets).size for write in writes[:_ENOUGH_VALUES])
        if any(run.executed - executed for executed, run in zip(self._executed, runs, strict=True)):
            self._executed = [executed | run.executed for executed, run in zip(self._executed, runs, strict=True)]
            self._coverage = min(map(Subject.coverage, self._subjects, self._executed))
        if difference and (self._difference is None or not difference.is_rounding_only):
            self._difference = difference


def _is_one_thread(test: TestInput) -> bool:
    return math.prod((*test.launches[1].grid, *test.launches[1].block)) == 1


def _with_one_thread(test: TestInput) -> TestInput:
    return test._replace(launches=[launch._replace(grid=(1, 1, 1), block=(1, 1, 1)) for launch in test.launches])


def _doubt_about(test: TestInput, runs: Sequence[Result]) -> Obstacle | None:
    """Why different results on this input would not show that the kernels differ."""
    old, new = test.launches
    if test.is_invented and any(hazard.kind not in ("race", "uninitialized") for hazard in runs[0].hazards):
        return Obstacle("faults")
    if old.buffer_bytes != new.buffer_bytes and old.buffer_bytes.keys() == new.buffer_bytes.keys():
        return Obstacle("buffer_sizes")
    if any("clock" in str(each.sources) or "globaltimer" in str(each.sources) for run in runs for each in run.executed):
        return Obstacle("clock")
    return None


def _sampled_blocks(launch: SideLaunch) -> int:
    return min(math.prod(launch.grid), max(2, _SAMPLED_THREADS // math.prod(launch.block)))


def _launch_record(subject: Subject, launch: SideLaunch) -> TrialLaunch:
    arguments: list[tuple[str, int | float | str]] = []
    for field in subject.fields:
        value = launch.values[field.key]
        if not isinstance(value, Pointer):
            arguments.append((field.name, value))
        elif value.buffer != field.key:
            arguments.append((field.name, f"{value.buffer} + {value.offset} bytes" if value.offset else value.buffer))
    return TrialLaunch(launch.grid, launch.block, tuple(arguments), launch.at)
