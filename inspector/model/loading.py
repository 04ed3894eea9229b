"""Whether a GPU and its driver can load a file's device code."""

from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.program import Image, Kernel
from inspector.model.record import Record

LoadVerdict = Literal["native", "jit", "no_image", "driver_too_old", "not_linked"]


class Version(Record, order=True):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class DriverNeed(Record, order=True):
    """A minimum driver version. The result is unknown between `fails_below` and `works_from`."""

    fails_below: Version
    cause: Literal["cubin", "gpu", "group", "zstd", "tegra", "ptx"]
    works_from: Version | None


class LoadResult(Record):
    """The result of loading one fatbin on one GPU."""

    verdict: LoadVerdict | None  # None is "unknown"
    image: Image | None = None
    need: DriverNeed | None = None

    @property
    def fails(self) -> bool:
        return self.verdict in ("no_image", "driver_too_old", "not_linked")


class GpuOutcome(Record):
    """The result of loading all of a file's fatbins on one GPU."""

    gpu: Arch
    load: LoadResult  # the worst result of any fatbin
    others: LoadResult | None  # where only some fail: the worst of those that do not
    fatbins: int
    failing_fatbins: int
    missing: tuple[Kernel, ...]  # those of the failing fatbins
    left_out: tuple[Kernel, ...]  # their fatbin loads, but has them only in its other images
    empty: tuple[Kernel, ...] = ()  # they load, but do nothing
    kernels: int = 0  # in the whole file
    libraries: tuple[tuple[str, LoadResult], ...] = ()  # in a package, each with the fatbin of its own that fares worst
    gencode: str | None = None  # the flag that would fix the failure
    build_with: str | None = None  # what else that build needs, or why there is no flag
    unless_it_needs: Arch | None = None  # the flag is untried, and the code may use what only this target has
    refusal: str | None = None  # the compiler's error, where the flag was tried and failed
