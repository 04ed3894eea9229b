"""The results of the analysis of memory accesses."""

from typing import Literal, NamedTuple

from inspector.analysis.accesses.costs import Cost
from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.model.coverage import Coverage
from inspector.model.record import Record
from inspector.model.source import Location

Space = Literal["global", "shared", "generic"]
Kind = Literal["load", "store", "atomic"]
# Why a cost is not stated.
UnknownCost = Literal["data", "lanes", "argument", "computation", "skipped", "rule", "misaligned"]


class Array(NamedTuple):
    name: str | None
    element: str | None = None  # its type, where that is a plain number
    element_bytes: int | None = None
    row_bytes: int | None = None  # of a shared array with several dimensions
    assumes_alignment: bool = False


NAMELESS = Array(None)


class Site(NamedTuple):
    """What the requests of one row have in common."""

    at: Location | None
    space: Space
    kind: Kind
    bytes: int
    array: Array


class Request(Record):
    """One warp's request."""

    offsets: tuple[int | None, ...]  # each lane's, from the array's start; None for an inactive lane
    lane_groups: tuple[range, ...]  # the lanes that shared memory serves together

    @property
    def lanes(self) -> int:
        return len(self.offsets) - self.offsets.count(None)


class Distance(Record):
    bytes: int
    argument: str | None = None  # that it is a multiple of
    value: int = 0  # of that argument


class Spacing(Record):
    """The lanes come in runs of one length. `step` separates the lanes of a run, and `jump` the runs."""

    step: Distance
    run: int
    jump: Distance | None = None  # None for a single run


class Padding(Record):
    """`bytes` after every `row` bytes of a shared array."""

    cost: int
    row: int
    bytes: int
    is_declared: bool  # the array has such rows


class SwappedAxes(Record):
    """`threadIdx.x` and `threadIdx.y` change roles."""

    cost: int


class Realigned(Record):
    cost: int
    offset: int  # how far into a sector the request starts now


Advice = Padding | SwappedAxes | Realigned


class Unmerged(Record):
    """A thread's adjacent accesses that did not become one wide access."""

    count: int
    bytes: int  # of them all
    cost: int  # of them all
    wide_cost: int | None  # None if the address is not aligned for a wide access


class Access(Record):
    """The requests of one line that have one cost."""

    site: Site
    request: Request | None  # the first of them; None if their addresses are unknown
    expression: str | None
    cost: Cost | None
    unknown: UnknownCost | None
    full_warp_cost: Cost | None = None  # where it is unknown which lanes are active
    spacing: Spacing | None = None
    advice: Advice | None = None
    unmerged: Unmerged | None = None

    @property
    def excess(self) -> float:
        return self.cost.actual / self.cost.ideal if self.cost else 0


class LaunchAccesses(Record):
    launch: ConcreteLaunch
    accesses: tuple[Access, ...]
    unreached: tuple[Location, ...]  # lines with accesses that no simulated thread made
    coverage: Coverage
    picked_members: tuple[str, ...]  # struct arguments whose integers were assumed
    is_from_ptx: bool  # there is no SASS, so the widths are those of the PTX

    @property
    def is_partial(self) -> bool:
        """Whether the kernel may have accesses that are missing here."""
        return bool(self.unreached or self.coverage.first_gap("budget", "fault", "unsupported"))
