"""The result of a trial: simulating both sides of a changed kernel on the same test inputs."""

from typing import Literal, Self

from inspector.model.assumptions import Sizes
from inspector.model.record import Record
from inspector.model.source import Location

HazardKind = Literal[
    "race",
    "out_of_bounds",
    "stray_access",  # far beyond anything that the other side accesses, in a buffer of unknown size
    "uninitialized",
    "divergent_barrier",
    "bad_mask",
    "illegal_address",
    "misaligned",
    "trap",
    "assertion",
    "deadlock",
]


class Hazard(Record):
    """Something that makes a run incorrect, whatever its results."""

    kind: HazardKind
    at: Location | None
    space: str = ""
    array: str = ""
    other_at: Location | None = None  # the other access of a race

    @property
    def category(self) -> tuple[str, str]:
        """Equal for the same hazard on both sides. Only in global memory do arrays have the same names on both."""
        return self.kind, self.array if self.space == "global" else self.space


class Mismatch(Record):
    """The first element of an array that differs. If `array` is None, the values are lines of `printf` output."""

    array: str | None
    index: int
    old_value: int | float | str | None
    new_value: int | float | str | None
    count: int  # of the elements or lines that differ
    is_rounding_only: bool = False
    stored_at: tuple[Location | None, ...] = (None, None)  # for the old and the new side, as is the next
    is_stored: tuple[bool, ...] = (True, True)  # otherwise the element still has its initial value


class TrialLaunch(Record):
    grid: Sizes
    block: Sizes
    arguments: tuple[tuple[str, int | float | str], ...]  # without the pointers that have a buffer of their own
    at: Location | None  # None for an invented launch


class Difference(Record):
    """An input on which the results differ, or on which only one side has a hazard."""

    launches: tuple[TrialLaunch, ...]  # old and new
    mismatch: Mismatch | None = None
    hazard: Hazard | None = None
    is_hazard_new: bool = True

    @property
    def is_rounding_only(self) -> bool:
        return self.hazard is None and self.mismatch is not None and self.mismatch.is_rounding_only

    @property
    def at(self) -> Location | None:
        if self.hazard:
            return self.hazard.at
        return (self.mismatch.stored_at[1] or self.mismatch.stored_at[0]) if self.mismatch else None


class Obstacle(Record):
    """Why a trial has no outcome."""

    kind: Literal[
        "not_a_kernel",
        "machine_code",
        "report_limit",
        "parameters",
        "unsupported",
        "budget",
        "faults",
        "buffer_sizes",
        "clock",
        "stopped",
        "coverage",
    ]
    subject: str = ""


class Trial(Record):
    """A test, never a proof."""

    outcome: Literal["agrees", "differs"] | None
    coverage: float  # the share of instructions that were executed, on the side where it is lower
    launches: int  # the inputs that were compared
    difference: Difference | None = None
    obstacle: Obstacle | None = None
    is_invented: bool = False  # the source has no launch of the kernel
    is_real_data: bool = False  # the launches are those of the programs' runs
    is_by_output: bool = False  # the buffers cannot be compared, but the programs print the same
    common_hazard: Hazard | None = None  # both sides have it on every input, so the results are those of lockstep
    sample: tuple[int, int] | None = None  # the blocks that were simulated and the grid's, if it was too large
    zeroed: tuple[str, ...] = ()  # buffers that start at zero, because only one side accumulates into them
    has_textures: bool = False  # whose contents were made up
    unchecked: tuple[str, ...] = ()  # `__builtin_assume` conditions that the input may violate

    @classmethod
    def without_outcome(cls, obstacle: Obstacle) -> Self:
        return cls(None, 0.0, 0, obstacle=obstacle)
