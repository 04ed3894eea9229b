"""The findings that come from simulating a kernel. `render/device_findings.py` has their sentences."""

from collections.abc import Hashable
from typing import Literal

from inspector.model.findings import Finding, ThreadIndex
from inspector.model.record import Record
from inspector.model.source import Allocation, Location

AccessKind = Literal["load", "store", "atomic"]


class Actor(Record):
    """One thread on one line."""

    thread: ThreadIndex
    at: Location | None


class Place(Record):
    """Some bytes of memory, in the user's names."""

    array: str | None
    space: str
    offset: int  # in bytes from where the name points
    width: int
    index: tuple[int, ...] | None  # None unless the bytes are one element; empty for a scalar variable
    is_dynamic: bool = False  # shared memory that the launch sizes


class DeviceFinding(Finding, kw_only=True):
    kernel: str
    launch_at: Location | None = None
    called_from: Location | None = None
    given: tuple[str, ...] = ()  # the user's options that it rests on
    assumed: tuple[str, ...] = ()  # the values that were picked, each as "`n` = 1,000"
    sizes_tried: int = 0  # how many different picks reached the code. It appeared with each

    @property
    def lines(self) -> tuple[Location | None, ...]:
        """The kernel's lines that take part."""
        return ()

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return self.lines

    @property
    def key(self) -> Hashable:
        """It has no line numbers, so that two versions of a file can be compared."""
        return self.kernel


class RaceFix(Record):
    """A change that removed the race when it was simulated."""

    kind: Literal[
        "after",  # a barrier after the line `at`
        "loop_end",  # a barrier at the end of the loop on the line `at`
        "between",  # a barrier between two statements of one line
        "split",  # a barrier between a statement's read and its write
        "warp",  # `__syncwarp`
        "atomic",
    ]
    at: Location | None = None


class RaceAccess(Actor):
    kind: AccessKind
    is_in_flight: bool = False  # an asynchronous copy that has not been waited for


class Race(DeviceFinding):
    kind = "race"

    first: RaceAccess
    second: RaceAccess
    place: Place
    is_conditional: bool  # the data decides whether the write happens
    barrier_before: Location | None
    barrier_after: Location | None
    fixes: tuple[RaceFix, ...] = ()  # all are needed
    same_cause: tuple[Location | None, ...] = ()  # the lines of other races that the fixes remove

    @property
    def lines(self) -> tuple[Location | None, ...]:
        return (self.first.at, self.second.at, *self.same_cause)

    @property
    def key(self) -> Hashable:
        return self.kernel, self.place.array


class DivergentBarrier(DeviceFinding):
    kind = "divergent_barrier"

    waiting: Actor
    other: Actor
    is_skipped: bool  # `other` is at a store, and not at another barrier
    branch_at: Location | None = None  # the condition around the barrier on which threads disagree
    is_loop: bool = False

    @property
    def lines(self) -> tuple[Location | None, ...]:
        return (self.other.at, self.branch_at)


class BadMask(DeviceFinding):
    kind = "bad_mask"

    caller: Actor
    problem: Literal["omits_caller", "absent", "skipped", "inactive_source"]
    mask: int | None = None
    other: Actor | None = None  # the absent thread, or the one that uses the undefined value
    lane: int = 0  # that is omitted, or that a shuffle reads

    @property
    def lines(self) -> tuple[Location | None, ...]:
        return (self.other.at,) if self.other else ()


class AccessFinding(DeviceFinding):
    actor: Actor
    access: AccessKind
    place: Place

    @property
    def lines(self) -> tuple[Location | None, ...]:
        return (self.actor.at,)

    @property
    def key(self) -> Hashable:
        return self.kernel, self.place.array


class Misaligned(AccessFinding):
    kind = "misaligned"

    excess: int  # bytes past a multiple of the width
    pointer_offset: int  # where the argument points within its allocation

    @property
    def also_at(self) -> tuple[Location | None, ...]:
        return (self.launch_at,) if self.pointer_offset else ()


class IndexOverflow(AccessFinding):
    kind = "index_overflow"

    intended: int
    wrapped: int


class Uninitialized(AccessFinding):
    kind = "uninitialized"

    user: Actor
    use: Literal["branch", "address", "value", "store"]

    @property
    def lines(self) -> tuple[Location | None, ...]:
        return (self.user.at,)


class OverrunCause(Record):
    """A cause that the simulation confirmed."""

    kind: Literal[
        "comparison",  # the operator `old` on the line `at` should be `new`
        "last_iteration",  # of the loop on the line `at`, which tests with `<=`
        "element_count",  # the size is in elements and should be in bytes
        "no_check",  # the threads from global index `limit` on overrun, and no branch stops them
        "wide_check",  # the same, though the check on the line `at` stops the threads from `allowed` on
        "first_threads",  # those below global index `limit`
        "small_shared",
    ]
    at: Location | None = None
    old: str = ""
    new: str = ""
    limit: int = 0
    allowed: int = 0


class OutOfBounds(AccessFinding):
    """Reported at the launch, since its sizes decide it."""

    kind = "out_of_bounds"

    is_before_start: bool
    array_bytes: int
    needed_bytes: int  # the end of the farthest access that was simulated
    allocation: Allocation | None = None
    pointer_offset: int = 0  # where the argument points within the allocation
    cause: OverrunCause | None = None

    @property
    def lines(self) -> tuple[Location | None, ...]:
        return (self.actor.at, self.cause.at if self.cause else None)

    @property
    def key(self) -> Hashable:
        return self.kernel, self.place.array, self.is_before_start


class PrintfFormat(DeviceFinding):
    kind = "printf_format"

    conversion: str

    @property
    def key(self) -> Hashable:
        return self.conversion
