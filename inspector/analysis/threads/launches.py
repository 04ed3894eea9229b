"""What one launch means for its threads."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from math import prod
from typing import NamedTuple

from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.launch.following import evaluator_launch
from inspector.analysis.threads.guards import Guards, find_guards
from inspector.analysis.threads.places import Thread, element_bytes, extents, is_certain, source_line
from inspector.analysis.threads.printing import printed_text
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget
from inspector.ir.evaluator.trace import AccessKind, Call, Event, Trace
from inspector.ir.evaluator.values import WARP_SIZE, lanes_of
from inspector.model.assumptions import Sizes
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Location

MOST_PRINTING_THREADS = 128

_MOST_LAUNCHES = 6  # of one kernel
_MOST_WARPS = 32  # that are all followed
_SAMPLE = Budget(steps=4_000, turns=12)
_WHOLE = Budget(steps=8_000)


class Touch(NamedTuple):
    """A thread's first access of one kind through a pointer argument."""

    name: str
    kind: AccessKind
    offset: int  # in bytes
    element: int | None  # the bytes of one, if the offset is a whole number of them


class Split(NamedTuple):
    at: Location | None
    thread: Thread  # the first of the first warp that splits there
    ways: tuple[int, int] | None  # its lanes that go each way, or None where unknown values decide
    warps: int  # of those followed


class Printed(NamedTuple):
    thread: Thread
    text: str


class LaunchThreads:
    def __init__(self, kernel: Kernel, launch: ConcreteLaunch, evaluator: Evaluator, files: set[str]) -> None:
        self.kernel, self.launch, self._evaluator, self._files = kernel, launch, evaluator, files
        self._code = evaluator.function(kernel.symbol)
        self._input = evaluator_launch(launch, self._code).launch
        self.total = prod(launch.grid) * launch.threads
        self.warps = prod(launch.grid) * -(-launch.threads // WARP_SIZE)
        self.has_loops = bool(self._code.loops)

    @cached_property
    def guards(self) -> Guards:
        return find_guards(self._code, self._input)

    @property
    def passing(self) -> list[tuple[Location | None, int]]:
        """Each line with a test, and the threads that are left after it."""
        return list({source_line(branch, (), self._files): left for branch, left in self.guards.passing}.items())

    @cached_property
    def chosen(self) -> Thread:
        """The last thread that passes, where that is known."""
        lasts = [extent - 1 for extent in extents(self.launch)]
        spans = zip(lasts, self.guards.spans or (), strict=False)
        place = [last if span.last is None else max(0, min(last, span.last)) for last, span in spans]
        return Thread.at(place or (0, 0, 0), self.launch)

    @cached_property
    def touches(self) -> dict[int, list[Touch]]:
        """For the threads of the chosen one's warp, by their number."""
        found: dict[int, dict[tuple[str, str], Touch]] = {}
        indices = {argument.name: index for index, argument in enumerate(self.launch.arguments)}
        accesses = (a for a in self._traces[self.chosen.block].accesses if a.warp == self.chosen.number // WARP_SIZE)
        for access in {access.operation: access for access in reversed(list(filter(is_certain, accesses)))}.values():
            for lane, number in zip(lanes_of(access.mask), access.threads, strict=True):
                region, offset = self._evaluator.addresses.locate(access.address(lane))
                if region and region.name in indices and access.address(lane) >= 0:
                    element = element_bytes(self.kernel, indices[region.name])
                    touch = Touch(
                        region.name, access.kind, offset, element if element and not offset % element else None
                    )
                    found.setdefault(number, {})[region.name, access.kind] = touch
        return {n: sorted(each.values(), key=lambda t: (t.kind, indices[t.name])) for n, each in found.items()}

    @cached_property
    def array(self) -> tuple[str, int] | None:
        """The name and the length of a known allocation that the threads index by their place along x."""
        start = self.chosen.block[0] * self.launch.block[0]
        sizes = {argument.name: argument.allocation.bytes for argument in self.launch.arguments if argument.allocation}
        for touch in self.touches.get(self.chosen.number, ()):
            if touch.name in sizes and touch.element and self.chosen.number:
                places = {n: touch._replace(offset=(start + n) * touch.element) for n in self.touches}
                if all(places[n] in touches for n, touches in self.touches.items()):
                    return touch.name, sizes[touch.name] // touch.element
        return None

    @cached_property
    def splits(self) -> list[Split]:
        firsts: dict[tuple[Location | None, bool], tuple[Thread, tuple[int, int] | None]] = {}
        warps: dict[tuple[Location | None, bool], set[Thread]] = {}
        for block, trace in self._traces.items():
            for branch in trace.branches:
                if not branch.doubt and (branch.unknown.bit_count() > 1 or branch.taken not in (0, branch.mask)):
                    key = source_line(branch.operation, branch.callers, self._files), bool(branch.unknown)
                    thread, taken = Thread(block, WARP_SIZE * branch.warp), branch.taken.bit_count()
                    firsts.setdefault(
                        key, (thread, None if branch.unknown else (branch.mask.bit_count() - taken, taken))
                    )
                    warps.setdefault(key, set()).add(thread)
        return [Split(key[0], *first, len(warps[key])) for key, first in firsts.items()]

    @property
    def followed_warps(self) -> int:
        return self.warps if self.warps <= _MOST_WARPS else len(self._sampled_warps)

    @property
    def stopped(self) -> str | None:
        """Why the warps were not followed to their end."""
        stopped = next((trace.stopped for trace in self._traces.values() if trace.stopped), None)
        is_cut = any(trace.cut_short for trace in self._traces.values())
        return stopped or (f"a loop has more than {_SAMPLE.turns} turns" if is_cut else None)

    @cached_property
    def prints(self) -> bool:
        return any(_is_printf(event) for trace in self._traces.values() for event in trace.events)

    @cached_property
    def printed(self) -> list[Printed] | None:
        """None unless the launch is small, and it is known which thread prints what."""
        if not self.prints or not self._is_small or self.stopped:
            return None
        calls = [
            (block, e) for block, t in self._traces.items() for e in t.events if isinstance(e, Call) and _is_printf(e)
        ]
        if any(call.doubt or call.format is None for _, call in calls):
            return None
        texts: dict[Thread, str] = {}
        for block, call in calls:
            for lane, number in zip(lanes_of(call.mask), call.threads, strict=True):
                texts[Thread(block, number)] = texts.get(Thread(block, number), "") + printed_text(call, lane)
        return [
            Printed(*each) for each in sorted(texts.items(), key=lambda each: (each[0].block[::-1], each[0].number))
        ]

    @property
    def _is_small(self) -> bool:
        return self.total <= MOST_PRINTING_THREADS and self.warps <= _MOST_WARPS

    @cached_property
    def _sampled_warps(self) -> list[Thread]:
        last = Thread.at([extent - 1 for extent in extents(self.launch)], self.launch)
        threads = (Thread((0, 0, 0), 0), self.chosen, last)
        return list(dict.fromkeys(Thread(block, number - number % WARP_SIZE) for block, number in threads))

    @cached_property
    def _traces(self) -> dict[Sizes, Trace]:
        size, threads = self.launch.threads, dict[Sizes, list[int]]()
        if self.warps <= _MOST_WARPS:
            threads = {(x, y, z): list(range(size)) for z, y, x in product(*map(range, self.launch.grid[::-1]))}
        else:
            for block, start in self._sampled_warps:
                threads.setdefault(block, []).extend(range(start, min(size, start + WARP_SIZE)))
        is_printing = self._is_small and any(o.opcode.base == "call" for o in self._code.operations)
        budget = _WHOLE if is_printing else _SAMPLE
        return {b: self._evaluator.run(self.kernel.symbol, self._input, b, each, budget) for b, each in threads.items()}


def iter_launch_threads(inspection: Inspection, target: Target) -> Iterator[LaunchThreads]:
    """For each kernel that has PTX, its first few launches that differ."""
    if target.ptx is None:
        return
    evaluator, files = Evaluator(target.ptx), {file.name for file in inspection.files}
    entries = {entry.symbol for entry in target.ptx.entries}
    for kernel in (kernel for kernel in target.kernels if kernel.symbol in entries):
        distinct: dict[object, ConcreteLaunch] = {}
        for launch in concrete_launches(inspection, kernel, evaluator.function(kernel.symbol)):
            sizes = (each.allocation.bytes if each.allocation else each.value for each in launch.arguments)
            distinct.setdefault((launch.grid, launch.block, *sizes), launch)
        for launch in list(distinct.values())[:_MOST_LAUNCHES]:
            yield LaunchThreads(kernel, launch, evaluator, files)


def _is_printf(event: Event) -> bool:
    return isinstance(event, Call) and event.name == "vprintf"
