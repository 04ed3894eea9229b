"""The unroll factor: how many iterations of the source loop one iteration of the compiled loop performs.

The compiler does not record it, but two things bound it. Each source iteration adds a copy of the body's loads, stores
and arithmetic, and advances every induction variable by a whole number. A body that does everything twice, in a loop
that counts in twos, fits both bounds without being unrolled. So a factor above 1 needs more evidence: a remainder
loop, the step in the source, or a copy of the exit test for each iteration.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from math import gcd
from statistics import median_low

from inspector.analysis.device.loops.origins import BOOKKEEPING, InlineChain, LoopOrigin, chain_of
from inspector.ir.definitions import DefinitionValues
from inspector.ir.effects import Load, Store
from inspector.ir.flow import Block
from inspector.ir.function import Function
from inspector.ir.induction import Induction
from inspector.ir.loops import Loop
from inspector.ir.operations import Operation
from inspector.lift.mix import work_of
from inspector.model.work import Work

Copies = Counter[tuple[InlineChain, Work]]


class Unrolling:
    def __init__(self, function: Function, origins: dict[Loop, LoopOrigin]) -> None:
        self._function, self._origins = function, origins
        self._values = DefinitionValues(function)
        self._copies = {loop: self._count_copies(loop.operations) for loop in origins}
        self._factors: dict[Loop, int | None] = {}
        self._siblings: defaultdict[tuple[Loop | None, LoopOrigin], list[Loop]] = defaultdict(list)
        for loop in origins:
            self._siblings[loop.parent, origins[loop]].append(loop)

    def factor(self, loop: Loop) -> int | None:
        if loop not in self._factors:
            self._factors[loop] = self._factor(loop)
        return self._factors[loop]

    def is_remainder(self, loop: Loop) -> bool:
        own = self.factor(loop)
        return own is not None and any((self.factor(sibling) or 0) > own for sibling in self._neighbours(loop))

    def _factor(self, loop: Loop) -> int | None:
        induction, copies = Induction(loop, self._values), self._copies[loop]
        common_step = gcd(*induction.steps.values())  # 0 where no step is constant
        most = _fewest(copies) or common_step
        bound = _largest_divisor(common_step, most)
        if bound == 1:
            return 1
        for sibling in self._neighbours(loop):
            times = _ratio(copies, self._copies[sibling])
            if times > 1 and (narrower := self.factor(sibling)) and common_step % (times * narrower) == 0:
                return times * narrower
        has_remainder = bool(copies) and all(self._all_copies[key] > count for key, count in copies.items())
        if has_remainder and bound in induction.counters:
            return bound
        source = self._origins[loop].source
        if source and source.step and len(induction.counters) == 1:
            iterations, rest = divmod(min(induction.counters), source.step)
            if not rest:
                return _largest_divisor(iterations, bound)
        # Loop rotation also copies the exit test, but not the body's other lines.
        if has_remainder and len(copies) > 1:
            share = median_low(count // gcd(count, self._all_copies[key]) for key, count in copies.items())
            if share > 1:
                return _largest_divisor(common_step, share)
        tests = max(Counter(map(chain_of, loop.exits)).values(), default=1)
        if bound and tests % bound == 0:
            return bound
        return None if common_step else 1

    @cached_property
    def _all_copies(self) -> Copies:
        return self._count_copies(self._function.operations)

    def _count_copies(self, operations: Iterable[Operation]) -> Copies:
        """How often each line does each kind of work. A wide access may stand for several narrow ones."""
        copies: Copies = Counter()
        for operation in operations:
            if (work := work_of(operation)) not in BOOKKEEPING:
                is_access = work.endswith(("load", "store"))
                copies[chain_of(operation), work] += self._words_moved(operation) if is_access else 1
        return copies

    def _words_moved(self, operation: Operation) -> int:
        match self._function.semantics(operation).effect:
            case Load(bits=bits, count=count):
                return count * max(1, bits // 32)
            case Store(values=values):
                return sum(max(1, value.bits // 32) for value in values)
        return 1

    def _neighbours(self, loop: Loop) -> list[Loop]:
        """The other copies of the same source loop that a thread can run before or after it."""
        origin = self._origins[loop]
        siblings = self._siblings[loop.parent, origin] if origin.at else []
        return [
            sibling for sibling in siblings if sibling is not loop and _are_on_one_path(loop.header, sibling.header)
        ]


def _fewest(copies: Copies) -> int:
    """The fewest copies of any line, ignoring the occasional line whose copies the compiler merged."""
    counts = sorted(copies.values())
    return counts[len(counts) // 5] if counts else 0


def _ratio(wide: Copies, narrow: Copies) -> int:
    """The ratio that most of their common lines agree on."""
    wide, narrow = _by_innermost_line(wide), _by_innermost_line(narrow)
    ratios = Counter(wide[key] // narrow[key] for key in wide.keys() & narrow.keys())
    return max(sorted(ratios), key=ratios.__getitem__, default=0)


def _by_innermost_line(copies: Copies) -> Copies:
    """If a loop inlines one function twice, ptxas may attribute both copies to the same call."""
    merged: Copies = Counter()
    for (chain, work), count in copies.items():
        merged[chain[:1], work] += count
    return merged


def _largest_divisor(number: int, at_most: int) -> int:
    return next((divisor for divisor in range(min(at_most, number or at_most), 0, -1) if number % divisor == 0), 0)


def _are_on_one_path(one: Block, other: Block) -> bool:
    """Whether one block leads to the other without taking a back edge."""
    first, last = sorted((one, other), key=lambda block: block.rank)
    reached, pending = {first}, [first]
    while pending:
        block = pending.pop()
        found = {next_ for next_ in block.successors if block.rank < next_.rank <= last.rank} - reached
        reached |= found
        pending += found
    return last in reached
