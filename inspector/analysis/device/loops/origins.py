"""Finds the source loop that a compiled loop comes from, by the line numbers of its branches."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.loops import Loop, find_loops
from inspector.ir.operations import Operation
from inspector.lift.mix import work_of
from inspector.model.code import is_user_line
from inspector.model.record import Record
from inspector.model.source import Location, SourceLoop
from inspector.model.work import Work

InlineChain = tuple[Location, ...]  # a line, and the calls through which it was inlined

# The compiler shares, moves and adds these freely, so their number says nothing about a loop.
BOOKKEEPING = ("integer", "move", "branch", "constant_load", "local", "other")


class LoopOrigin(Record):
    at: Location | None  # of the `for`, `while` or `do`, or else of the innermost line in the user's files
    source: SourceLoop | None = None  # None for a library's loop or the compiler's, and where there is no source
    calls: InlineChain = ()
    is_implicit: bool = False  # the source is available, and has no loop on that line

    def holds(self, chain: InlineChain) -> bool:
        return bool(self.source and any(map(self.source.holds, chain)))


class RemovedLoop(Record):
    """A source loop whose lines have instructions, but no backward branch."""

    source: SourceLoop
    is_repeated: bool  # the code has several copies of its body


def chain_of(operation: Operation) -> InlineChain:
    return tuple(frame.at for frame in operation.instruction.origin)


class SourceLoops:
    def __init__(self, source_loops: Iterable[SourceLoop] | None, files: Collection[str]) -> None:
        self._files, self._has_source = files, source_loops is not None
        self._by_file: defaultdict[str, list[SourceLoop]] = defaultdict(list)
        for loop in source_loops or ():
            self._by_file[loop.at.file].append(loop)
        self._around: dict[Location, list[SourceLoop]] = {}

    def around(self, at: Location) -> list[SourceLoop]:
        """The source loops that contain a line, innermost first."""
        if at not in self._around:
            holding = [loop for loop in reversed(self._by_file[at.file]) if loop.holds(at)]
            self._around[at] = sorted(holding, key=lambda loop: (-loop.at.line, loop.last_line))
        return self._around[at]

    def origins(self, function: Function) -> dict[Loop, LoopOrigin]:
        """The origin of each loop. A loop comes before those inside it."""
        loops = function.loops
        if any(len(loop.latches) > 1 for loop in loops):
            loops = find_loops(function.flow, function.dominators, partial(self._nest, loops))
        found: dict[Loop, LoopOrigin] = {}
        for loop in loops:
            found[loop] = self._origin(loop, [found[outer] for outer in loop.iter_outer()])
        return found

    def _nest(self, loops: list[Loop], latches: list[Block]) -> list[list[Block]]:
        """Groups latches by the source loop that they test, ignoring a test that belongs to another compiled loop."""
        others = {self._test_in(latch) for loop in loops if loop.latches != latches for latch in loop.latches}
        tests = {latch: test for latch in latches if (test := self._test_in(latch)) and test not in others}
        inner = sorted(set(tests.values()), key=lambda test: (len(test), test), reverse=True)[:-1]
        groups = [[latch for latch in tests if tests[latch] == test] for test in inner]
        return [*groups, [latch for latch in latches if tests.get(latch) not in inner]]

    def _test_in(self, latch: Block) -> InlineChain:
        """The source loop whose test ends the block, and the calls that lead to it."""
        chain = chain_of(latch.operations[-1]) if latch.operations else ()
        tested = (loop for at in chain[:1] for loop in self.around(at) if loop.tests_on(at))
        return next(((loop.at, *chain[1:]) for loop in tested), ())

    def _origin(self, loop: Loop, outer: list[LoopOrigin]) -> LoopOrigin:
        latches = [block.operations[-1] for block in loop.latches if block.operations]
        # An unconditional jump has the line of whatever precedes it, so it comes last.
        branches = sorted({*loop.exits, *latches}, key=lambda o: (o.is_jump, o not in latches, -o.position))
        chains = list(dict.fromkeys(filter(None, map(chain_of, branches))))
        if not chains:
            return LoopOrigin(None)
        lines = Counter(filter(None, map(chain_of, loop.operations)))
        inner_tests = {self._test_in(latch) for child in loop.children for latch in child.latches}
        candidates = [found for chain in chains for found in self._iter_candidates(chain, lines, outer, inner_tests)]
        if candidates:
            # A branch may have the line of whatever precedes it, but no barrier is ever moved into a loop.
            barriers = {chain_of(operation) for operation in loop.operations if work_of(operation) == "barrier"}
            return max(candidates, key=lambda each: (all(map(each[1].holds, barriers)), each[0]))[1]
        own = [index for index, at in enumerate(chains[0]) if is_user_line(at, self._files)]
        start = own[0] if own else 0
        return LoopOrigin(chains[0][start], None, chains[0][start + 1 :], is_implicit=bool(own and self._has_source))

    def _iter_candidates(
        self, branch: InlineChain, lines: Counter[InlineChain], outer: list[LoopOrigin], inner_tests: set[InlineChain]
    ) -> Iterator[tuple[tuple[bool, ...], LoopOrigin]]:
        """The source loops around a branch, each with a score for how well it fits."""
        for index, at in enumerate(branch):
            calls = branch[index + 1 :]
            seen: Counter[Location] = Counter()  # the lines of the function that `at` is in
            for chain, count in lines.items():
                if len(chain) > len(calls) and chain[len(chain) - len(calls) :] == calls:
                    seen[chain[-len(calls) - 1]] += count
            taken = [origin.source for origin in outer if origin.calls == calls]
            for source in self.around(at):
                if any(source is other for other in taken):
                    return
                is_its_test = index == 0 and source.tests_on(at)
                inside = [count for line, count in seen.items() if source.holds(line)]
                is_of_a_child = (source.at, *calls) in inner_tests and len(inside) < len(seen)
                # The loop within `sinf` has only the line of the call.
                if is_its_test or len(inside) > 1:
                    fit = 2 * sum(inside) > lines.total(), not is_of_a_child, is_its_test
                    yield fit, LoopOrigin(source.at, source, calls)

    def iter_removed(self, function: Function, origins: dict[Loop, LoopOrigin]) -> Iterator[RemovedLoop]:
        if not self._has_source or not all(map(function.dominators.is_single_entry, function.flow.blocks)):
            return  # a cycle with two entries is not a natural loop, and may be any of the source's loops
        kept = {origin.source for origin in origins.values()}
        copies = Counter((chain_of(o), o.opcode.label, work_of(o)) for o in function.operations)
        found: defaultdict[SourceLoop, list[tuple[Work, int]]] = defaultdict(list)
        for (chain, _, work), count in copies.items():
            for source in (source for at in chain for source in self.around(at) if source not in kept):
                if work == "integer" or work not in BOOKKEEPING:
                    found[source].append((work, count))
        for source in sorted(found, key=lambda source: source.at):
            yield RemovedLoop(source, _is_repeated(found[source]))


def _is_repeated(copies: list[tuple[Work, int]]) -> bool:
    """Whether most instructions occur several times. Integer arithmetic counts only if there is nothing else."""
    counts = [count for work, count in copies if work != "integer"] or [count for _, count in copies]
    return sum(counts) > 2 * counts.count(1)
