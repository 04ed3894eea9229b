"""A simulated launch, with what is needed to describe it in the user's terms and to replay it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property

from msgspec import Struct, field

from inspector.analysis.checks.budget import Meter
from inspector.analysis.simulation.launches import budget_for
from inspector.analysis.threads.places import thread_index
from inspector.ir.function import Function
from inspector.ir.operations import Operation, source_lines
from inspector.lift.functions import function_of
from inspector.model.code import PtxModule, is_user_line
from inspector.model.device_findings import Actor
from inspector.model.program import Kernel
from inspector.model.source import Allocation, Location, SourceFile
from inspector.sim.events import Event, Observer
from inspector.sim.images import PtxImage
from inspector.sim.launch import Launch
from inspector.sim.memory import Region
from inspector.sim.observers.check import Witness
from inspector.sim.simulator import simulate
from inspector.sim.threads import ThreadId, flatten
from inspector.source.statements import Statement, Statements

Nesting = list[tuple[str, Statement]]  # each with its file


class CheckedLaunch(Struct, dict=True, eq=False):
    image: PtxImage
    kernel: Kernel
    launch: Launch
    files: Sequence[SourceFile]
    at: Location | None = None
    allocations: Mapping[Region, Allocation] = {}
    meter: Meter = field(default_factory=Meter)  # limits the replays

    @cached_property
    def _statements(self) -> Callable[[str], Statements]:
        return cache(lambda name: Statements(_device_code(next(file for file in self.files if file.name == name))))

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        return {file.name: [line.text for line in file.lines] for file in self.files}

    @property
    def function(self) -> Function:
        return self.image.program(self.kernel.symbol).function

    def text_of(self, at: Location | None) -> str:
        return "".join(self.texts.get(at.file, [])[at.line - 1 : at.line]) if at else ""

    def lines_of(self, operation: Operation, callers: Sequence[Operation] = ()) -> tuple[Location, ...]:
        return source_lines(operation, callers, self.texts)

    def is_own_code(self, operation: Operation) -> bool:
        return any(is_user_line(frame.at, self.texts) for frame in operation.instruction.origin[:1])

    def path(self, step: Witness | Event) -> tuple[Location, ...]:
        return self.lines_of(step.operation, step.callers)

    def line(self, step: Witness | Event) -> Location | None:
        return next(iter(self.path(step)), None)

    def actor(self, step: Witness) -> Actor:
        return Actor(thread_index(step.thread, self.launch), self.line(step))

    def nesting(self, step: Witness) -> Nesting:
        """The statements around an operation, from the kernel's body inwards, through calls."""
        lines = (at for at in reversed(self.path(step)) if at.file in self.texts)
        return [(at.file, each) for at in lines for each in self._statements(at.file).around(at.line)]

    def replay(
        self, observers: Sequence[Observer], threads: Iterable[ThreadId], module: PtxModule | None = None
    ) -> bool:
        """Runs the blocks of these threads again with unknown data, so that nothing of the first run is changed.

        False if they did not run to their end.
        """
        image = PtxImage(module or self.image.module, self.image.memory.without_contents(), function_of)
        blocks = sorted({flatten(thread.block, self.launch.grid) for thread in threads})
        observers, budget = [*observers, self.meter], budget_for(self.function)
        return not simulate(image, self.kernel.symbol, self.launch, observers, blocks=blocks, budget=budget).stop


def _device_code(file: SourceFile) -> str:
    """Preprocessed if possible, since a macro can hide a statement's structure."""
    arch = next((arch for line in file.lines for arch, _ in line.device_text), None)
    return "\n".join(dict(line.device_text).get(arch, "") if arch else line.text for line in file.lines)
