"""The results of the analysis of memory accesses."""

from typing import Literal, NamedTuple

from inspector.analysis.accesses.costs import Cost
from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.ir.effects import Space
from inspector.model.architecture import WARP_SIZE
from inspector.model.coverage import Coverage
from inspector.model.profile import Profile
from inspector.model.record import Record
from inspector.model.source import Location

Kind = Literal["load", "store", "atomic"]
# Why a cost is not stated.
UnknownCost = Literal["data", "lanes", "argument", "computation", "skipped", "rule", "misaligned", "stride"]


class Array(NamedTuple):
    name: str | None
    element: str | None = None  # its type, where that is a plain number
    element_bytes: int | None = None
    row_bytes: int | None = None  # of a shared array with several dimensions
    assumes_alignment: bool = False


NAMELESS = Array(None)


class Site(NamedTuple):
    """What the requests of one row have in common."""

    at: Location | None  # in the kernel
    inside: tuple[Location, ...]  # the lines of the helpers that `at` calls, outermost first
    space: Space
    kind: Kind
    bytes: int
    array: Array

    @property
    def statement(self) -> tuple[object, ...]:
        """What stays the same when the address is not known."""
        return self.at, self.inside, self.space, self.kind

    @property
    def innermost(self) -> Location | None:
        return self.inside[-1] if self.inside else self.at


class Request(Record):
    """One warp's request."""

    offsets: tuple[int | None, ...]  # each lane's, from the array's start; None for an inactive lane
    lane_groups: tuple[range, ...]  # the lanes that shared memory serves together
    is_matrix: bool = False  # the whole warp takes part, and these lanes give the addresses of rows

    @property
    def lanes(self) -> int:
        return len(self.offsets) - self.offsets.count(None)


class Distance(Record):
    bytes: int
    argument: str | None = None  # that it is a multiple of
    value: int = 0  # of that argument
    is_assumed: bool = False

    @property
    def may_be_one(self) -> bool:
        """A stride, unlike a width, is often 1, so a value that was only assumed says nothing about the cost."""
        return self.is_assumed and "stride" in (self.argument or "").lower()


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


class Swizzle(Record):
    """Within each `row` bytes, the index of a chunk is XORed with the row's index modulo `chunks`."""

    cost: int
    row: int
    chunk: int  # bytes
    chunks: int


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
    swizzle: Swizzle | None = None
    unmerged: Unmerged | None = None
    total_excess: int = 0  # the sectors or wavefronts above the ideal, of all the site's requests in the launch
    is_split: bool = False  # it is one side of a `cp.async`, and the other side raises its cost

    @property
    def bytes_per_thread(self) -> int:
        """The rows of a matrix are spread over the whole warp."""
        request, size = self.request, self.site.bytes
        return size * request.lanes // WARP_SIZE if request and request.is_matrix else size

    @property
    def excess(self) -> float:
        return self.cost.actual / self.cost.ideal if self.cost else 0


class LaunchAccesses(Record):
    launch: ConcreteLaunch
    accesses: tuple[Access, ...]
    unreached: tuple[Location, ...]  # lines with accesses that no simulated thread made
    coverage: Coverage
    picked_members: tuple[str, ...]  # struct arguments whose integers were assumed
    skips_slow_paths: bool  # of division and square roots
    profile: Profile
    is_from_ptx: bool  # there is no SASS, so the widths are those of the PTX

    @property
    def is_partial(self) -> bool:
        """Whether the kernel may have accesses that are missing here."""
        return bool(self.unreached or self.coverage.first_gap("budget", "fault", "unsupported"))
