"""Checks a launch's configuration against the limits of the architecture and of the kernel."""

from math import prod
from typing import Literal

from msgspec.structs import replace

from inspector.analysis.device.occupancy import (
    DEFAULT_SHARED,
    MAX_BLOCK,
    MAX_GRID,
    MAX_THREADS,
    Limits,
    limits_of,
    most_block_shared,
    occupancy_of,
)
from inspector.model import launch_errors as errors
from inspector.model.architecture import Arch
from inspector.model.assumptions import Assumptions
from inspector.model.launch_errors import LaunchError, Part
from inspector.model.program import Kernel
from inspector.model.record import Record
from inspector.model.source import Geometry

_ALWAYS_FITS = 256  # threads, even of 255 registers each
_PORTABLE_CLUSTER, _LARGEST_CLUSTER = 8, 16
_MODEST_STACK = 16 * 1024  # above this, the stacks of all resident threads take gigabytes


SharedLimit = int | Literal["default", "as launched", "unknown"]


class Settings(Record):
    """What `cudaFuncSetAttribute` and a launch's own attributes have set by the time of the launch."""

    shared_limits: frozenset[SharedLimit] = frozenset({"default"})  # one for each path that leads to it
    has_shared_mode: bool = False
    may_allow_large_clusters: bool = False
    cluster: tuple[int, ...] = ()
    has_unknown_cluster: bool = False
    is_exposed: bool = False  # code that was not analysed may have set the kernel's attributes too


def check_shape(geometry: Geometry) -> LaunchError | None:
    """Checks the limits that apply on every architecture, to every kernel."""
    parts: dict[Part, tuple[int | None, ...]] = {"grid": geometry.grid, "block": geometry.block}
    for part, sizes in parts.items():
        if 0 in sizes:
            return errors.ZeroDimension(part, "xyz"[sizes.index(0)])
    if (threads := _fewest_threads(geometry)) > MAX_THREADS:
        return errors.BlockTooLarge(threads, MAX_THREADS, may_be_swapped=1 < (geometry.blocks or 0) <= MAX_THREADS)
    for part, sizes in reversed(parts.items()):
        for axis, size, limit in zip("xyz", sizes, MAX_GRID if part == "grid" else MAX_BLOCK, strict=True):
            if size is not None and size > limit:
                return errors.DimensionTooLarge(part, axis, size, limit)
    return None


def impossible_sizes(assumptions: Assumptions) -> dict[str, LaunchError]:
    """The options whose values no GPU accepts."""
    one = (1, 1, 1)
    found = {
        "--grid": check_shape(Geometry(assumptions.grid or one, one, 0)),
        "--block": check_shape(Geometry(one, assumptions.block or one, 0)),
    }
    if (shared := assumptions.shared_bytes or 0) > (most := most_block_shared()):
        found["--shared"] = errors.SharedMemoryTooLarge(shared, 0, most, None)
    return {option: error for option, error in found.items() if error}


def runnable(assumptions: Assumptions) -> Assumptions:
    """The assumptions without the sizes that no GPU accepts, for an example launch."""
    fields = {"--grid": "grid", "--block": "block", "--shared": "shared_bytes"}
    return replace(assumptions, **{fields[option]: None for option in impossible_sizes(assumptions)})


def check_kernel(geometry: Geometry, kernel: Kernel, arch: Arch, settings: Settings) -> LaunchError | str:
    """Returns the error, or the reason why it is unknown, or the empty string if the launch is accepted."""
    limits = limits_of(arch)
    if limits is None:
        return f"The limits of {arch} are not known."
    outcomes = [
        _check_threads(_fewest_threads(geometry), kernel, arch),
        _check_shared(geometry.shared_bytes or 0, kernel, limits, settings),
        _check_cluster(geometry, kernel, settings),
    ]
    if (kernel.stack_bytes or 0) > _MODEST_STACK:
        outcomes.append("The kernel's stack is so large that the launch depends on the GPU's free memory.")
    failures = [outcome for outcome in outcomes if isinstance(outcome, LaunchError)]
    return next(filter(None, failures or outcomes), "")


def most_threads(kernel: Kernel, arch: Arch) -> int:
    """The largest block that is sure to be accepted."""
    occupancy = occupancy_of(kernel, arch)
    return occupancy.max_threads if occupancy else min(_ALWAYS_FITS, kernel.launch_bound or MAX_THREADS)


def most_shared(kernel: Kernel, arch: Arch, settings: Settings) -> int | None:
    """The most dynamic shared memory that is sure to be accepted, if that is known."""
    limits, static = limits_of(arch), kernel.shared_bytes
    if limits is None or static is None or static > DEFAULT_SHARED:
        return None
    most, default = limits.block_shared - static, DEFAULT_SHARED - static
    meanings: dict[SharedLimit, int] = {"as launched": most, "default": default, "unknown": -1}
    allowed = [limit if isinstance(limit, int) else meanings[limit] for limit in settings.shared_limits]
    return min(allowed) if all(0 <= limit <= most for limit in allowed) else None


def _fewest_threads(geometry: Geometry) -> int:
    """A size that is not known is at least 1, or the launch fails anyway."""
    return prod(size or 1 for size in geometry.block)


def _check_threads(threads: int, kernel: Kernel, arch: Arch) -> LaunchError | str:
    if kernel.launch_bound and threads > kernel.launch_bound:
        return errors.LaunchBoundsExceeded(threads, kernel.launch_bound)
    occupancy = occupancy_of(kernel, arch)
    if occupancy and threads > occupancy.register_threads:
        return errors.TooManyRegisters(threads, occupancy.registers, occupancy.register_threads, arch)
    if occupancy or threads <= _ALWAYS_FITS:
        return ""
    return "The kernel's register count is unknown until it is assembled and linked."


def _check_shared(dynamic: int, kernel: Kernel, limits: Limits, settings: Settings) -> LaunchError | str:
    if not dynamic:
        return ""
    static = kernel.shared_bytes or 0
    if settings.has_shared_mode and static + dynamic > DEFAULT_SHARED:
        return "The shared memory mode may be set, and then the GPU decides how much shared memory a block can have."
    if static + dynamic > limits.block_shared:
        return errors.SharedMemoryTooLarge(dynamic, static, limits.block_shared, Arch(limits.number))
    if kernel.shared_bytes is None:
        return "The kernel's static shared memory is unknown until it is assembled and linked."
    if static > DEFAULT_SHARED:  # sm_90a allows it, and an H200 then took more without being asked
        return "With more than 48 KB of static shared memory, the driver decides whether an opt-in is needed."
    possible = {dynamic if limit == "as launched" else limit for limit in settings.shared_limits}
    chosen = [limit for limit in possible if isinstance(limit, int)]
    if "unknown" in possible:
        return "The kernel's limit on dynamic shared memory is set at run time."
    # A call that asks for too much is refused, and leaves whatever limit was there before.
    if any(static + limit > limits.block_shared for limit in chosen):
        return f"`cudaFuncSetAttribute` asks for more shared memory than sm_{limits.number} has."
    allowed = chosen if "default" not in possible else [*chosen, DEFAULT_SHARED - static]
    if dynamic <= min(allowed):
        return ""
    if dynamic <= max(allowed):
        return "It depends on whether `cudaFuncSetAttribute` has run before the launch."
    if settings.is_exposed:
        return "This much shared memory needs an opt-in. This file does not make it, but another file could."
    opted_in = max(allowed) if max(allowed) in chosen else None
    return errors.SharedMemoryNeedsOptIn(kernel.title, dynamic, static, opted_in, DEFAULT_SHARED)


def _check_cluster(geometry: Geometry, kernel: Kernel, settings: Settings) -> LaunchError | str:
    cluster = settings.cluster or kernel.cluster or ()
    for axis, size, step in zip("xyz", geometry.grid, cluster, strict=False):
        if size is not None and step and size % step:
            return errors.GridNotMultipleOfCluster(axis, size, step)
    if prod(cluster) > _LARGEST_CLUSTER:
        return errors.ClusterTooLarge(prod(cluster), _LARGEST_CLUSTER)
    if prod(cluster) > _PORTABLE_CLUSTER and not settings.may_allow_large_clusters:
        return errors.ClusterNeedsOptIn(kernel.title, prod(cluster), _PORTABLE_CLUSTER)
    if prod(cluster) > _PORTABLE_CLUSTER:
        return f"Whether a cluster of more than {_PORTABLE_CLUSTER} blocks fits depends on the GPU."
    if settings.has_unknown_cluster:
        return "The cluster size may be set at run time."
    return ""
