"""What one launch means for its threads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, product
from math import prod
from typing import NamedTuple, get_args

from inspector.analysis.launch.concrete import ConcreteLaunch, concrete_launches
from inspector.analysis.launch.following import evaluator_launch
from inspector.analysis.threads.guards import Guards, find_guards
from inspector.analysis.threads.places import Thread, element_bytes, extents, is_certain, source_line
from inspector.analysis.threads.printing import printed_text
from inspector.ir.evaluator.evaluator import Evaluator
from inspector.ir.evaluator.inputs import Budget
from inspector.ir.evaluator.trace import Access, AccessKind, Call, Event, Trace
from inspector.ir.evaluator.values import WARP_SIZE, lanes_of
from inspector.ir.operations import Operation
from inspector.model.assumptions import Sizes
from inspector.model.program import Inspection, Kernel, Target
from inspector.model.source import Location

MOST_PRINTING_THREADS = 128

_MOST_LAUNCHES = 6  # of one kernel
_MOST_TOUCHES = 5  # of one array, as in a stencil. Of more, the first stands for all
_MOST_WARPS = 32  # that are all followed
_SAMPLE = Budget(steps=4_000, turns=12)
_WHOLE = Budget(steps=8_000)


class Touch(NamedTuple):
    """A thread's first access by one instruction, through a pointer argument."""

    name: str
    kind: AccessKind
    offset: int  # in bytes
    element: int | None  # the bytes of one, if they are known. The offset is then that of its start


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
        self._indices = {argument.name: index for index, argument in enumerate(launch.arguments)}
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
        """One that has something to show."""
        work = Counter(
            Thread(block, number)
            for block, trace in self._traces.items()
            for _, number in {(a.operation, n) for a in filter(_is_shown, trace.accesses) for n in a.threads}
        )
        if work[self._last_passing] or not work:
            return self._last_passing
        return max(work, key=lambda thread: (work[thread], thread.block[::-1], thread.number))

    @cached_property
    def touches(self) -> dict[int, list[Touch]]:
        """For the threads of the chosen one's warp, by their number."""
        found: defaultdict[int, dict[Operation, Touch]] = defaultdict(dict)
        for access in filter(_is_shown, self._chosen_accesses):
            for lane, number in zip(lanes_of(access.mask), access.threads, strict=True):
                if access.operation not in found[number] and (touch := self._touch(access, lane)):
                    found[number][access.operation] = touch
        return {number: self._first_few(each.values()) for number, each in found.items() if each}

    @property
    def touches_more(self) -> bool:
        """Whether the chosen thread may access more of global memory than its `touches` say."""
        number = self.chosen.number
        for access in (a for a in self._chosen_accesses if number in a.threads and a.space in ("global", None)):
            touch = self._touch(access, number % WARP_SIZE) if _is_shown(access) else None
            if not touch or touch not in self.touches.get(number, ()) or access.size > (touch.element or access.size):
                return True
        return self.has_loops

    @cached_property
    def array(self) -> tuple[str, int] | None:
        """The name and the length of a known allocation that the threads index by their place along x."""
        start = self.chosen.block[0] * self.launch.block[0]
        sizes = {
            argument.name: argument.allocation.bytes
            for argument in self.launch.arguments
            if argument.allocation and argument.allocation.bytes and not argument.offset
        }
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
        return stopped or (f"a loop has more than {_SAMPLE.turns} iterations" if is_cut else None)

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

    @cached_property
    def _last_passing(self) -> Thread:
        """The first thread, where that is not known."""
        lasts = [extent - 1 for extent in extents(self.launch)]
        spans = zip(lasts, self.guards.spans or (), strict=False)
        place = [last if span.last is None else max(0, min(last, span.last)) for last, span in spans]
        return Thread.at(place or (0, 0, 0), self.launch)

    @property
    def _chosen_accesses(self) -> list[Access]:
        return [a for a in self._traces[self.chosen.block].accesses if a.warp == self.chosen.number // WARP_SIZE]

    def _touch(self, access: Access, lane: int) -> Touch | None:
        region, offset = self._evaluator.addresses.locate(access.address(lane))
        if not region or region.name not in self._indices or access.address(lane) < 0:
            return None
        element = element_bytes(self.kernel, self._indices[region.name])
        return Touch(region.name, access.kind, offset - offset % (element or 1), element)

    def _first_few(self, touches: Iterable[Touch]) -> list[Touch]:
        """Of each kind and array, in the order of the parameters. The copies in an unrolled loop would be noise."""

        def group(touch: Touch) -> tuple[int, int]:
            return get_args(AccessKind).index(touch.kind), self._indices[touch.name]

        most = 1 if self.has_loops else _MOST_TOUCHES
        groups = (list(each) for _, each in groupby(sorted(dict.fromkeys(touches), key=group), group))
        return [touch for each in groups for touch in (sorted(each) if len(each) <= most else each[:1])]

    @property
    def _is_small(self) -> bool:
        return self.total <= MOST_PRINTING_THREADS and self.warps <= _MOST_WARPS

    @cached_property
    def _sampled_warps(self) -> list[Thread]:
        last = Thread.at([extent - 1 for extent in extents(self.launch)], self.launch)
        threads = (Thread((0, 0, 0), 0), self._last_passing, last)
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


def _is_shown(access: Access) -> bool:
    return access.space == "global" and is_certain(access)


def _is_printf(event: Event) -> bool:
    return isinstance(event, Call) and event.name == "vprintf"
