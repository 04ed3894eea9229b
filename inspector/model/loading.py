"""What a GPU's driver makes of a file's device code."""

from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.program import Image, Kernel
from inspector.model.record import Record

LoadVerdict = Literal["native", "jit", "no_image", "driver_too_old"]


class Version(Record, order=True):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class DriverNeed(Record, order=True):
    """Between its two bounds, the answer is not known."""

    fails_below: Version
    cause: Literal["cubin", "gpu", "group", "zstd", "tegra", "ptx"]
    works_from: Version | None


class LoadResult(Record):
    """One fatbin on one GPU."""

    verdict: LoadVerdict | None  # None is "unknown"
    image: Image | None = None
    need: DriverNeed | None = None

    @property
    def fails(self) -> bool:
        return self.verdict in ("no_image", "driver_too_old")


class GpuOutcome(Record):
    """The whole file on one GPU."""

    gpu: Arch
    load: LoadResult  # of the fatbin that fares worst
    others: LoadResult | None  # where only some fail: the worst of those that do not
    fatbins: int
    failing_fatbins: int
    missing: tuple[Kernel, ...]  # those of the failing fatbins
    left_out: tuple[Kernel, ...]  # their fatbin loads, but has them only in its other images
    kernels: int = 0  # in the whole file
    libraries: tuple[tuple[str, LoadResult], ...] = ()  # in a package, each with the fatbin of its own that fares worst
    gencode: str | None = None  # the flag that would mend it
    build_with: str | None = None  # what else that build needs, or why there is no flag
    unless_it_needs: Arch | None = None  # the flag is untried, and the code may use what only this target has
    refusal: str | None = None  # the compiler's error, where the flag was tried and failed
