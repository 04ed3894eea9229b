"""`--run`: records the first launches of each kernel while a program runs, and compares two programs' recordings."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from inspector.diff.trial.data import element_of
from inspector.diff.trial.hazards import HazardChecks
from inspector.diff.trial.results import first_difference
from inspector.diff.trial.runner import Array, Recorder, Result
from inspector.diff.trial.subject import Subject
from inspector.model.run import Run, RunLaunch
from inspector.model.trial import Difference, Obstacle, Trial, TrialLaunch
from inspector.runtime.memory import Allocation
from inspector.runtime.watching import LiveLaunch
from inspector.sim.events import Observer
from inspector.sim.launch import Outcome

_MAX_LAUNCHES = 4  # of one kernel
_POINTER_BYTES = 8


@dataclass
class RecordedLaunch:
    launch: RunLaunch
    inputs: dict[str, tuple[int, int]]  # the size and checksum of each buffer beforehand
    result: Result  # an array's key is "PARAMETER+OFFSET" of the pointer to it, or "::NAME" of a variable


class RecordedRun(Run, kw_only=True):
    recorded: dict[str, list[RecordedLaunch]]  # by kernel symbol


class LaunchRecorder:
    def __init__(self, user_files: Collection[str]) -> None:
        self._user_files = user_files
        self._recorded: defaultdict[str, list[RecordedLaunch]] = defaultdict(list)

    def attach_to(self, run: Run) -> RecordedRun:
        return RecordedRun(**asdict(run), recorded=dict(self._recorded))

    @contextmanager
    def watch(self, live: LiveLaunch) -> Iterator[Sequence[Observer]]:
        recorded = self._recorded[live.kernel.symbol]
        if len(recorded) >= _MAX_LAUNCHES:
            yield ()
            return
        buffers = dict(_iter_buffers(live))
        inputs = {key: (each.size, zlib.crc32(each.storage.data[: each.size].data)) for key, each in buffers.items()}
        recorder, checks = Recorder({}), HazardChecks()
        yield [recorder, *checks.observers]
        outcome = live.outcome or Outcome()
        result = Result(outcome, recorder.executed, [], list(checks.iter_hazards(outcome, self._user_files)))
        for key, buffer in buffers.items():
            contents = buffer.storage.data[: buffer.size].copy()
            result.arrays[key] = Array(key.removeprefix("::"), None, 0, contents, recorder.writes[buffer.region])
        recorded.append(RecordedLaunch(live.record, inputs, result))


def _iter_buffers(live: LiveLaunch) -> Iterator[tuple[str, Allocation]]:
    for index, argument in enumerate(live.record.arguments):
        for offset in range(0, len(argument.data) - _POINTER_BYTES + 1, _POINTER_BYTES):
            buffer = live.memory.find(int.from_bytes(argument.data[offset : offset + _POINTER_BYTES], "little"))
            if buffer and not buffer.is_freed:
                yield f"{index}+{offset}", buffer
    yield from ((f"::{each.buffer.name}", each) for each in live.memory.by_region.values() if each.buffer.name)


def try_recorded_launches(subjects: Sequence[Subject]) -> Trial | None:
    """None unless both programs launch the kernel equally often, and at least once on the same data.

    The data differs if, for example, an earlier kernel already gave other results. That is no fault of this one.
    """
    (old_count, old), (new_count, new) = map(_launches_of, subjects)
    comparable = [pair for pair in zip(old, new, strict=False) if old_count == new_count and _have_same_inputs(*pair)]
    if not comparable:
        return None
    executed = [{each for pair in comparable for each in pair[side].result.executed} for side in (0, 1)]
    trial = Trial("agrees", min(map(Subject.coverage, subjects, executed)), len(comparable), is_real_data=True)
    differences: list[Difference] = []
    for pair in comparable:
        results = [each.result for each in pair]
        launches = tuple(map(_launch_record, pair))
        if difference := first_difference(results, subjects, launches):
            differences.append(difference)
        elif any(result.outcome.stop for result in results):
            return Trial.without_outcome(Obstacle("stopped"))
        elif results[1].hazards:
            trial = replace(trial, common_hazard=results[1].hazards[0])
    if not differences:
        return trial
    return replace(trial, outcome="differs", difference=min(differences, key=lambda each: each.is_rounding_only))


def _launches_of(subject: Subject) -> tuple[int, list[RecordedLaunch]]:
    """How often the kernel was launched, and the launches that were recorded."""
    run, symbol = subject.side.run, subject.kernel.symbol
    if not isinstance(run, RecordedRun):
        return 0, []
    count = sum(launch.symbol == symbol for launch in run.launches)
    return count, [_by_field(each, subject) for each in run.recorded.get(symbol, ())]


def _by_field(recorded: RecordedLaunch, subject: Subject) -> RecordedLaunch:
    """Gives each buffer the key, name and type of the field that points to it, which match between the sides."""
    inputs, arrays = {}, {}
    fields = {f"{field.parameter}+{field.offset}": field for field in subject.fields}
    for key, array in recorded.result.arrays.items():
        field = fields.get(key)
        own = field.key if field else key
        inputs[own] = recorded.inputs[key]
        arrays[own] = array._replace(name=field.name, element=element_of(field.pointee)) if field else array
    result = recorded.result
    return RecordedLaunch(recorded.launch, inputs, Result(result.outcome, result.executed, [], result.hazards, arrays))


def _have_same_inputs(old: RecordedLaunch, new: RecordedLaunch) -> bool:
    """A buffer that only one side has is taken for scratch space."""
    return all(old.inputs[key] == new.inputs[key] for key in old.inputs.keys() & new.inputs.keys())


def _launch_record(recorded: RecordedLaunch) -> TrialLaunch:
    launch = recorded.launch
    numbers = ((each.name, each.value) for each in launch.arguments if not each.buffer)
    arguments = tuple((name, value) for name, value in numbers if name and value is not None)
    return TrialLaunch(launch.grid, launch.block, arguments, launch.at)
