"""The totals of one launch."""

from typing import Literal, NamedTuple, get_args

from inspector.model.architecture import Arch
from inspector.model.assumptions import Sizes
from inspector.model.coverage import Coverage
from inspector.model.record import Record
from inspector.model.source import Location

Metric = Literal[
    "warp_instructions",
    "global_sectors",
    "excess_sectors",
    "shared_wavefronts",
    "excess_wavefronts",
    "divergent_branches",
    "flops",
    "bytes_read",
    "bytes_written",
]
METRICS: tuple[Metric, ...] = get_args(Metric)
# The units that have a peak rate of their own. A tensor core's depends on the width of its inputs.
Pipe = Literal["fp16", "fp32", "fp64", "tensor4", "tensor8", "tensor16", "tensor32", "tensor64"]

_NEGLIGIBLE = 0.02


class Amount(NamedTuple):
    """A count, which is a range where it depends on run-time values."""

    least: int
    most: int | None  # None if there is no bound

    @property
    def value(self) -> int | None:
        """None unless the range is narrow."""
        return self.least if self.most is not None and self.most <= self.least * (1 + _NEGLIGIBLE) else None


Totals = dict[Metric, Amount]


class Profile(Record):
    totals: Totals
    lines: dict[Location, Totals]
    flops: dict[Pipe, int]  # those that certainly execute
    is_exact: bool  # otherwise it is extrapolated

    @property
    def ranked_lines(self) -> list[tuple[Location, Totals]]:
        """The lines with the most excess sectors and wavefronts first, and then those with the most instructions."""

        def rank(line: tuple[Location, Totals]) -> tuple[int, int, Location]:
            at, totals = line
            return -excess_of(totals), -totals["warp_instructions"].least, at

        return sorted(self.lines.items(), key=rank)


class DataProfile(Record):
    """Of a launch in a run of the program, with the data that was in memory then."""

    symbol: str
    arch: Arch
    at: Location | None
    grid: Sizes
    block: Sizes
    profile: Profile
    coverage: Coverage


def excess_of(totals: Totals) -> int:
    return totals["excess_sectors"].least + totals["excess_wavefronts"].least
