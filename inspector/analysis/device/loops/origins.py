"""Which loop of the source a loop of the code comes from, by the lines of its branches."""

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

Chain = tuple[Location, ...]  # a line, and the calls through which it was inlined

# The compiler shares, moves and adds these at will, so their number says nothing of a loop.
NO_WITNESS = ("integer", "move", "branch", "constant_load", "local", "other")


class Origin(Record):
    at: Location | None  # of the `for`, `while` or `do`, or else of the innermost line in the user's files
    written: SourceLoop | None = None  # None for a library's loop or the compiler's, and where there is no source
    calls: Chain = ()
    is_hidden: bool = False  # the source is at hand, and shows no loop on that line


class Vanished(Record):
    """A loop of the source whose lines gave instructions, but no loop."""

    written: SourceLoop
    is_repeated: bool  # its body stands in the code more than once


def chain_of(operation: Operation) -> Chain:
    return tuple(frame.at for frame in operation.instruction.origin)


class SourceLoops:
    def __init__(self, written: Iterable[SourceLoop] | None, files: Collection[str]) -> None:
        self._files, self._is_read = files, written is not None
        self._by_file: defaultdict[str, list[SourceLoop]] = defaultdict(list)
        for loop in written or ():
            self._by_file[loop.at.file].append(loop)
        self._around: dict[Location, list[SourceLoop]] = {}

    def around(self, at: Location) -> list[SourceLoop]:
        """Innermost first."""
        if at not in self._around:
            holding = [loop for loop in reversed(self._by_file[at.file]) if loop.holds(at)]
            self._around[at] = sorted(holding, key=lambda loop: (-loop.at.line, loop.last_line))
        return self._around[at]

    def origins(self, function: Function) -> dict[Loop, Origin]:
        """Each loop before those inside it."""
        loops = function.loops
        if any(len(loop.latches) > 1 for loop in loops):
            loops = find_loops(function.flow, function.dominators, partial(self._nest, loops))
        found: dict[Loop, Origin] = {}
        for loop in loops:
            found[loop] = self._origin(loop, [found[outer] for outer in loop.iter_outer()])
        return found

    def _nest(self, loops: list[Loop], latches: list[Block]) -> list[list[Block]]:
        """Latches that test different loops of the source, unless that is only the way out of another loop."""
        others = {self._test_in(latch) for loop in loops if loop.latches != latches for latch in loop.latches}
        tests = {latch: test for latch in latches if (test := self._test_in(latch)) and test not in others}
        inner = sorted(set(tests.values()), key=lambda test: (len(test), test), reverse=True)[:-1]
        groups = [[latch for latch in tests if tests[latch] == test] for test in inner]
        return [*groups, [latch for latch in latches if tests.get(latch) not in inner]]

    def _test_in(self, latch: Block) -> Chain:
        """The source loop whose test ends the block, and the calls that lead to it."""
        chain = chain_of(latch.operations[-1]) if latch.operations else ()
        tested = (loop for at in chain[:1] for loop in self.around(at) if loop.tests_on(at))
        return next(((loop.at, *chain[1:]) for loop in tested), ())

    def _origin(self, loop: Loop, outer: list[Origin]) -> Origin:
        latches = [block.operations[-1] for block in loop.latches if block.operations]
        # A branch that decides nothing has the line of whatever stands before it.
        branches = sorted({*loop.exits, *latches}, key=lambda o: (o.is_jump, o not in latches, -o.position))
        chains = list(dict.fromkeys(filter(None, map(chain_of, branches))))
        if not chains:
            return Origin(None)
        lines = Counter(filter(None, map(chain_of, loop.operations)))
        inner_tests = {self._test_in(latch) for child in loop.children for latch in child.latches}
        candidates = [found for chain in chains for found in self._iter_candidates(chain, lines, outer, inner_tests)]
        if candidates:
            return max(candidates, key=lambda candidate: candidate[0])[1]
        own = [index for index, at in enumerate(chains[0]) if is_user_line(at, self._files)]
        start = own[0] if own else 0
        return Origin(chains[0][start], None, chains[0][start + 1 :], is_hidden=bool(own and self._is_read))

    def _iter_candidates(
        self, branch: Chain, lines: Counter[Chain], outer: list[Origin], inner_tests: set[Chain]
    ) -> Iterator[tuple[tuple[bool, ...], Origin]]:
        """The loops around a branch, each with how well it fits. The first of the best is taken."""
        for index, at in enumerate(branch):
            calls = branch[index + 1 :]
            seen: Counter[Location] = Counter()  # the lines of the function that `at` is in
            for chain, count in lines.items():
                if len(chain) > len(calls) and chain[len(chain) - len(calls) :] == calls:
                    seen[chain[-len(calls) - 1]] += count
            taken = [origin.written for origin in outer if origin.calls == calls]
            for written in self.around(at):
                if any(written is other for other in taken):
                    return
                is_its_test = index == 0 and written.tests_on(at)
                inside = [count for line, count in seen.items() if written.holds(line)]
                is_of_a_child = (written.at, *calls) in inner_tests and len(inside) < len(seen)
                # The loop within `sinf` has only the line of the call.
                if is_its_test or len(inside) > 1:
                    fit = 2 * sum(inside) > lines.total(), not is_of_a_child, is_its_test
                    yield fit, Origin(written.at, written, calls)

    def iter_vanished(self, function: Function, origins: dict[Loop, Origin]) -> Iterator[Vanished]:
        if not self._is_read or not all(map(function.dominators.is_single_entry, function.flow.blocks)):
            return  # a cycle with two ways in is no natural loop, and may be any of them
        kept = {origin.written for origin in origins.values()}
        copies = Counter((chain_of(o), o.opcode.label, work_of(o)) for o in function.operations)
        found: defaultdict[SourceLoop, list[tuple[Work, int]]] = defaultdict(list)
        for (chain, _, work), count in copies.items():
            for written in (written for at in chain for written in self.around(at) if written not in kept):
                found[written] += [(work, count)] * (work == "integer" or work not in NO_WITNESS)
        for written in sorted(filter(found.get, found), key=lambda written: written.at):
            yield Vanished(written, _is_repeated(found[written]))


def _is_repeated(copies: list[tuple[Work, int]]) -> bool:
    """Whether most instructions have a twin. Integer arithmetic decides only where there is nothing else."""
    counts = [count for work, count in copies if work != "integer"] or [count for _, count in copies]
    return sum(counts) > 2 * counts.count(1)
