"""Simulates one side of a kernel on one test input, and records what it did."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.diff.trial.buffers import Buffer, declared_element, module_variables
from inspector.diff.trial.data import Data, Element, initial_bytes
from inspector.diff.trial.hazards import HazardChecks
from inspector.diff.trial.inputs import Pointer, SideLaunch, Value
from inspector.diff.trial.subject import Subject
from inspector.ir.operations import Operation
from inspector.model.trial import Hazard
from inspector.sim.events import Access, Event, Observer
from inspector.sim.launch import Budget, Launch, Outcome, StopError
from inspector.sim.memory import Region
from inspector.sim.observers.endless import EndlessLoopDetector
from inspector.sim.observers.output import OutputCollector
from inspector.sim.simulator import simulate
from inspector.sim.storage import Bytes, padded
from inspector.sim.values import Indexes

_LARGEST_COUNTER = 16  # bytes. A larger variable without an initial value is taken for an input that the host fills


class Write(NamedTuple):
    operation: Operation
    callers: tuple[Operation, ...]
    is_atomic: bool
    offsets: Indexes
    size: int


class Array(NamedTuple):
    """A buffer or a module variable, as one run left it."""

    name: str
    element: Element | None
    start: int  # the offset of the first byte
    contents: NDArray[np.uint8]
    writes: list[Write]


class OutsideWindowError(StopError):
    """An access may be valid, but lies outside the part of its buffer that exists."""

    def __init__(self, access: Access, buffer: Buffer, offset: int) -> None:
        super().__init__(access.operation, access.callers)
        self.buffer, self.offset = buffer, offset


@dataclass
class Result:
    outcome: Outcome
    executed: set[Operation]
    printed: list[str]
    hazards: list[Hazard]
    arrays: dict[str, Array] = field(default_factory=dict)


class Recorder(Observer):
    def __init__(self, windows: Mapping[Region, tuple[Buffer, int | None]]) -> None:
        self.executed: set[Operation] = set()
        self.writes: defaultdict[Region | None, list[Write]] = defaultdict(list)
        self._windows = windows

    def on_execute(self, event: Event, operations: Sequence[Operation], times: int) -> None:
        if operations[0] not in self.executed or operations[-1] not in self.executed:
            self.executed.update(operations)

    def on_access(self, access: Access) -> None:
        if access.out_of_bounds is not None and access.region and access.region in self._windows:
            buffer, size = self._windows[access.region]
            offsets = access.offsets[access.out_of_bounds] + (access.region.start - buffer.address)
            if size is not None:
                offsets = offsets[(offsets >= 0) & (offsets + access.size <= size)]
            if offsets.size:
                raise OutsideWindowError(access, buffer, int(offsets[np.abs(offsets).argmax()]))
        if access.kind != "load" and access.space == "global" and (valid := access.valid()):
            self.writes[access.region].append(
                Write(valid.operation, valid.callers, valid.kind != "store", valid.offsets, valid.size)
            )


class Runner:
    """Keeps the compiled code between runs, and resets memory for each."""

    def __init__(self, subject: Subject, buffers: Mapping[str, Buffer]) -> None:
        self.subject, self._buffers = subject, buffers
        self._image, self._memory = subject.image, subject.image.memory
        self._endless_loops = EndlessLoopDetector(subject.functions)
        self._variables = dict(sorted(module_variables(subject).items()))

    def run(self, launch: SideLaunch, data: Data, work: float, blocks: Sequence[int] | None) -> Result:
        pointers = [value for value in launch.values.values() if isinstance(value, Pointer)]
        used = {pointer.buffer for pointer in pointers}
        regions = {key: self._place(key, launch.buffer_bytes.get(key), data) for key in self._buffers if key in used}
        recorder = Recorder(
            {region: (self._buffers[key], launch.buffer_bytes.get(key)) for key, region in regions.items()}
        )
        output, checkers = OutputCollector(), HazardChecks()
        try:
            variables = self._reset_variables(data)
        except StopError as stop:
            outcome, variables = Outcome(stop), {}
        else:
            outcome = simulate(
                self._image,
                self.subject.kernel.symbol,
                Launch(launch.grid, launch.block, self._arguments(launch.values), launch.shared_bytes),
                [recorder, output, self._endless_loops, *checkers.observers],
                blocks=blocks,
                budget=Budget(work),
            )
        hazards = list(checkers.iter_hazards(outcome, self.subject.user_files))
        run = Result(outcome, recorder.executed, [line.text for line in output.printed], hazards)
        for key, region in regions.items():
            buffer = self._buffers[key]
            run.arrays[key] = _array(buffer.name, buffer.element, region, region.start - buffer.address, recorder)
            self._memory.global_space.remove(region)
        for name, region in variables.items():
            run.arrays[f"::{name}"] = _array(name, declared_element(self._variables[name]), region, 0, recorder)
        return run

    def _place(self, key: str, size: int | None, data: Data) -> Region:
        buffer = self._buffers[key]
        start, end = buffer.window(size)
        contents = initial_bytes(key, buffer.element, data, start, start + padded(end - start))
        storage = Bytes(end - start, buffer=contents)
        return self._memory.allocate(buffer.name, end - start, storage, start=buffer.address + start)

    def _reset_variables(self, data: Data) -> dict[str, Region]:
        regions = {name: self._image.region_of(variable.name) for name, variable in self._variables.items()}
        for name, variable in self._variables.items():
            size = variable.size or 0
            storage = regions[name].storage = Bytes(size)
            if variable.initializer:
                self._image.initialize(variable, storage)
            elif variable.space == "const" or size > _LARGEST_COUNTER:
                storage.set_bytes(0, initial_bytes(name, declared_element(variable), data, 0, size))
        return regions

    def _arguments(self, values: Mapping[str, Value]) -> list[dict[int, bytes]]:
        arguments: list[dict[int, bytes]] = [{} for _ in self.subject.kernel.params]
        for each in self.subject.fields:
            value = values[each.key]
            if isinstance(value, Pointer):
                value = self._buffers[value.buffer].address + value.offset
            if each.kind == "float":
                encoded = np.array(value, f"f{each.size}").tobytes()
            else:
                encoded = (int(value) % (1 << 8 * each.size)).to_bytes(each.size, "little")
            arguments[each.parameter][each.offset] = encoded
        return arguments


def _array(name: str, element: Element | None, region: Region, start: int, recorder: Recorder) -> Array:
    assert isinstance(region.storage, Bytes)
    return Array(name, element, start, region.storage.data[: region.size], recorder.writes[region])
