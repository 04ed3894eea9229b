"""How much of a launch was simulated. A sample is never presented as the whole."""

from typing import Literal

from inspector.model.record import Record
from inspector.model.source import Location

GapKind = Literal[
    "budget",  # the simulation stopped because it took too long
    "fault",  # threads trapped, failed an assertion or deadlocked; `what` is the runtime's error
    "unsupported",  # `what` is the instruction or the function
    "loop",  # iterations were skipped
    "branch",  # on an unknown value
    "address",  # an unknown one
]


class Gap(Record):
    kind: GapKind
    at: Location | None
    what: str = ""


class Coverage(Record):
    blocks: int
    total_blocks: int
    gaps: tuple[Gap, ...] = ()  # the most serious first

    @property
    def is_whole(self) -> bool:
        return self.blocks == self.total_blocks and not self.gaps

    def first_gap(self, *kinds: GapKind) -> Gap | None:
        return next((gap for gap in self.gaps if gap.kind in kinds), None)


class UntouchedElements(Record):
    """The elements of an array that no thread of a launch accesses."""

    array: str
    first: int
    count: int
    length: int


class KernelCheck(Record):
    """What the checks of one launch covered."""

    symbol: str
    at: Location | None  # None for a kernel without a launch
    coverage: Coverage | None  # None if it was not simulated: it has no launch, or it is postponed
    is_postponed: bool = False  # the file's budget ran out
    is_block_assumed: bool = False
    left_out: int = 0  # other ways in which its site runs, from loops or callers
    untouched: UntouchedElements | None = None
