"""The reasons why the runtime rejects a launch. `render/launch_errors.py` turns them into sentences."""

from typing import ClassVar, Literal

from inspector.model.architecture import Arch
from inspector.model.record import Record

Part = Literal["grid", "block"]


class LaunchError(Record):
    is_for_arch: ClassVar[bool] = False  # a GPU of another architecture might accept the launch


class ZeroDimension(LaunchError):
    part: Part
    axis: str


class DimensionTooLarge(LaunchError):
    part: Part
    axis: str
    size: int
    limit: int


class BlockTooLarge(LaunchError):
    threads: int
    limit: int
    may_be_swapped: bool  # the grid would make a valid block


class LaunchBoundsExceeded(LaunchError):
    threads: int
    bound: int


class TooManyRegisters(LaunchError):
    is_for_arch = True

    threads: int
    registers: int  # per thread
    max_threads: int
    arch: Arch


class SharedMemoryTooLarge(LaunchError):
    is_for_arch = True

    dynamic: int
    static: int
    limit: int
    arch: Arch | None  # None if no architecture has that much


class SharedMemoryNeedsOptIn(LaunchError):
    kernel: str
    dynamic: int
    static: int
    opted_in: int | None  # the limit that `cudaFuncSetAttribute` set
    default_limit: int


class GridNotMultipleOfCluster(LaunchError):
    axis: str
    size: int
    cluster: int


class ClusterTooLarge(LaunchError):
    blocks: int
    limit: int


class ClusterNeedsOptIn(LaunchError):
    kernel: str
    blocks: int
    limit: int  # that is portable


class CooperativeGridTooLarge(LaunchError):
    blocks: int
    resident: int  # on the whole GPU


class NotAKernel(LaunchError):
    """The launched address was never registered as a kernel."""


class NotCompiledForArch(LaunchError):
    is_for_arch = True

    kernel: str
    arch: Arch
