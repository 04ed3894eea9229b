"""Launches on which two correct builds may differ: C++ leaves the result open, or ptxas has the last word.

Each is looked for only once a difference has shown, by following the thread again under another policy.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from inspector.diff.trial.cases import Case, Picker
from inspector.diff.trial.data import MadeUp
from inspector.diff.trial.effects import first_parting
from inspector.diff.trial.subject import Run, Subject
from inspector.ir.evaluator.floats import FORMATS, ROUNDINGS, float_rule
from inspector.ir.evaluator.inputs import Pointer
from inspector.ir.evaluator.integers import Compute
from inspector.ir.evaluator.values import signed
from inspector.ir.operations import Opcode, Operation
from inspector.lift.ptx.opcodes import is_integer, parse_opcode

_LARGE = 1 << 12  # a smaller value is too common to be known by
_EXACT: dict[str, Callable[..., int]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "mad": lambda a, b, c: a * b + c,
    "shl": lambda a, b: a << (b & 63),
    "neg": lambda a: -a,
    "abs": abs,
}
_BITWISE = ("and", "or", "xor", "not")


class Overflows(MadeUp):
    """PTX does not say which sums were signed. So it watches what is made of any that would have overflowed."""

    def prepare(self, case: Case, is_whole_block: bool) -> None:
        super().prepare(case, is_whole_block)
        self.wrapped: set[int] = set()
        self.readers: Counter[str] = Counter()  # the instructions that took such a value for a number
        self.is_widened = self.is_shifted_out = False

    def rule(self, opcode: Opcode) -> Compute | None:
        compute = super().rule(opcode)
        if not compute or not is_integer(opcode.type) or opcode.base in ("mov", "selp", "cvta"):
            return compute
        exact = _EXACT.get(opcode.base) if set(opcode.modifiers) <= {"lo"} else None
        is_cast = opcode.base == "cvt" and is_integer(opcode.types[0])
        widens = "wide" in opcode.modifiers or (is_cast and opcode.types[0].endswith("64") and opcode.bits < 64)

        def watched(*sources: int) -> int:
            result = compute(*sources)
            self.is_shifted_out |= opcode.base in ("shl", "shr") and sources[1] >= opcode.bits
            if (
                exact
                and opcode.bits > 16
                and exact(*(signed(s, opcode.bits) for s in sources)) != signed(result, opcode.bits)
            ):
                self.wrapped.add(result)
            elif not self.wrapped.isdisjoint(sources):
                self.is_widened |= widens
                if not (exact or is_cast or opcode.base in _BITWISE):
                    self.readers[opcode.label] += 1
                if abs(signed(result, 32)) >= _LARGE:
                    self.wrapped.add(result)
            return result

        return watched


class Uninitialised(MadeUp):
    undefined = 1


class Booleans(MadeUp):
    """A byte may be a `bool`, which one compiler compares with 0 and another masks with 1."""

    def load(self, operation: Operation, address: int, size: int, epoch: int) -> int:
        bits = super().load(operation, address, size, epoch)
        return bits & 1 if size == 1 and bits > 0 else bits


class FusingFirst(MadeUp):
    """ptxas may fuse a `mul` into an `add` where neither names its rounding. Of two products, it takes either."""

    order: tuple[int, int] = (0, 1)

    def prepare(self, case: Case, is_whole_block: bool) -> None:
        super().prepare(case, is_whole_block)
        self._factors: dict[int, tuple[int, int]] = {}  # by their product

    def rule(self, opcode: Opcode) -> Compute | None:
        compute, form = super().rule(opcode), FORMATS.get(opcode.type.removesuffix("x2"))
        if not (compute and form and opcode.base in ("mul", "add", "sub") and ROUNDINGS.isdisjoint(opcode.modifiers)):
            return compute
        fused = float_rule(parse_opcode(".".join(("fma.rn", *opcode.modifiers, opcode.type))))
        sign = form.sign * (1 + (1 << form.bits) * (opcode.type not in FORMATS))

        def multiply(a: int, b: int) -> int:
            result = compute(a, b)
            self._factors |= {result: (a, b), result ^ sign: (a ^ sign, b)}
            return result

        def add(a: int, b: int) -> int:
            terms = a, b ^ sign * (opcode.base == "sub")
            index = next((index for index in self.order if terms[index] in self._factors), None)
            return (
                compute(a, b) if index is None or not fused else fused(*self._factors[terms[index]], terms[1 - index])
            )

        return multiply if opcode.base == "mul" else add


class FusingSecond(FusingFirst):
    order = (1, 0)


class Replay:
    """A case on which the two sides parted."""

    def __init__(self, subjects: Sequence[Subject], picker: Picker, case: Case, runs: Sequence[Run]) -> None:
        self._subjects, self._picker, self._case, self._runs = subjects, picker, case, runs

    def hazard(self, is_other_compiler: bool) -> str | None:
        """Between one compiler's builds, a fault that only one side has is a difference. Else it may just not show."""
        sides: Callable[[Iterator[bool]], bool] = any if is_other_compiler else all
        old, new = (run.policy for run in self._again(Overflows))
        assert isinstance(old, Overflows)
        assert isinstance(new, Overflows)
        if old.is_widened or new.is_widened or old.readers != new.readers:
            return "a signed integer may overflow"
        if sides(policy.is_shifted_out for policy in (old, new)):
            return "a shift is as long as its type"
        if sides(run.is_out_of_bounds for run in self._runs):
            return "an access is out of bounds"
        if sides(map(_part, self._runs, self._again(Uninitialised))):
            return "a variable is read before it is set"
        reads_bytes = any(access.size == 1 for run in self._runs for access in run.trace.accesses)
        if is_other_compiler and reads_bytes and not _part(*self._again(Booleans)):
            return "a `bool` may hold neither 0 nor 1"
        if self._case.is_hostile and any(map(self._writes_read_only, self._subjects, self._runs)):
            return "a buffer that is declared read-only is written"
        return None

    def agrees_if_fused(self) -> bool:
        if not any(
            o.opcode.base == "mul" and not is_integer(o.opcode.type) for r in self._runs for o in r.trace.reached
        ):
            return False
        olds, news = zip(self._runs, self._again(FusingFirst), self._again(FusingSecond), strict=True)
        return any(
            not (old.effects.stopped or new.effects.stopped or _part(old, new)) for old, new in product(olds, news)
        )

    def _again(self, kind: type[MadeUp]) -> list[Run]:
        pairs = zip(self._subjects, self._runs, strict=True)
        return [subject.run(self._picker, self._case, 2 * run.trace.steps, kind) for subject, run in pairs]

    def _writes_read_only(self, subject: Subject, run: Run) -> bool:
        """`ld.global.nc` shows a promise that nothing writes there."""
        bases = Counter(value.base for value in self._case.values if isinstance(value, Pointer))
        for access in run.trace.accesses:
            if "nc" in access.operation.opcode.modifiers or access.operation.opcode.base == "ldu":
                region, _ = subject.addresses.locate(access.address(self._case.thread % 32))
                if len(run.effects.stretches) > 1 or (region and bases[region.name] > 1):
                    return True
        return False


def _part(one: Run, other: Run) -> bool:
    return first_parting(one.effects, other.effects, one.held) is not None
