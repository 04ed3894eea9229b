"""A launch's configuration held against the limits of the architecture and of the kernel."""

from math import prod
from typing import NamedTuple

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
from inspector.analysis.launch.attributes import Setting
from inspector.model.architecture import Arch
from inspector.model.assumptions import Assumptions
from inspector.model.program import Kernel
from inspector.model.source import Geometry

_ALWAYS_FITS = 256  # threads, even of 255 registers each
_PORTABLE_CLUSTER = 8
_MODEST_STACK = 16 * 1024  # above this, the stacks of all resident threads take gigabytes


class Refusal(NamedTuple):
    reason: str
    advice: str
    is_for_arch: bool = False  # another GPU might accept it


def check_shape(geometry: Geometry) -> Refusal | None:
    """The limits that every architecture has, whatever the kernel."""
    for part, sizes in (("grid", geometry.grid), ("block", geometry.block)):
        if 0 in sizes:
            return Refusal(
                f"The {part}'s {'xyz'[sizes.index(0)]} dimension is 0, but every dimension must be at least 1.",
                "Round the division up, as in `(n + block - 1) / block`, and skip the launch when there is no work.",
            )
    if (threads := _fewest_threads(geometry)) > MAX_THREADS:
        advice = "Use smaller blocks and more of them."
        if geometry.blocks is not None and 1 < geometry.blocks <= MAX_THREADS:  # the two may be swapped
            advice += " The order is `<<<blocks, threads>>>`."
        return Refusal(f"A block of {threads:,} threads exceeds the limit of {MAX_THREADS:,}.", advice)
    for part, sizes, limits in (("block", geometry.block, MAX_BLOCK), ("grid", geometry.grid, MAX_GRID)):
        for axis, size, limit in zip("xyz", sizes, limits, strict=True):
            if size is not None and size > limit:
                return Refusal(
                    f"The {part}'s {axis} dimension is {size:,}, which exceeds the limit of {limit:,}.",
                    "Use a grid-stride loop." if axis == "x" else "Put the long dimension in x.",
                )
    return None


def impossible_sizes(assumptions: Assumptions) -> dict[str, str]:
    """By option, why no GPU accepts what it gives."""
    one = (1, 1, 1)
    refusals = {
        "--grid": check_shape(Geometry(assumptions.grid or one, one, 0)),
        "--block": check_shape(Geometry(one, assumptions.block or one, 0)),
    }
    reasons = {option: refusal.reason for option, refusal in refusals.items() if refusal}
    if (assumptions.shared_bytes or 0) > (most := most_block_shared()):
        reasons["--shared"] = f"A block can have at most {most:,} bytes of shared memory."
    return reasons


def runnable(assumptions: Assumptions) -> Assumptions:
    """For a launch that is made up: without the sizes that no GPU accepts."""
    fields = {"--grid": "grid", "--block": "block", "--shared": "shared_bytes"}
    return replace(assumptions, **{fields[option]: None for option in impossible_sizes(assumptions)})


def check_kernel(
    geometry: Geometry, kernel: Kernel, arch: Arch, settings: set[Setting], *, is_exposed: bool, is_linked: bool
) -> Refusal | str:
    """A refusal, or a doubt, or the empty string for neither.

    `is_exposed`: code that is out of sight may set the kernel's attributes.
    `is_linked`: no device linker is still to add registers or shared memory to the kernel.
    """
    limits = limits_of(arch)
    if limits is None:
        return f"The limits of {arch} are not known."
    outcomes = [
        _check_threads(_fewest_threads(geometry), kernel, arch, is_linked=is_linked),
        _check_shared(geometry.shared_bytes or 0, kernel, limits, settings, is_exposed=is_exposed, is_linked=is_linked),
        _check_cluster(geometry, kernel, settings),
    ]
    if (kernel.stack_bytes or 0) > _MODEST_STACK:
        outcomes.append("The kernel's stack is so large that the launch depends on the GPU's free memory.")
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
    return next(filter(None, refusals or outcomes), "")


def most_threads(kernel: Kernel, arch: Arch, *, is_linked: bool) -> int:
    """The largest block that is sure to be accepted."""
    occupancy = occupancy_of(kernel, arch)
    return occupancy.max_threads if occupancy and is_linked else min(_ALWAYS_FITS, kernel.launch_bound or MAX_THREADS)


def most_shared(kernel: Kernel, arch: Arch, settings: set[Setting], *, is_linked: bool) -> int | None:
    """The most dynamic shared memory that is sure to be accepted, if that is known."""
    limits, static = limits_of(arch), kernel.shared_bytes
    if limits is None or static is None or static > DEFAULT_SHARED or not is_linked:
        return None
    most, default = limits.block_shared - static, DEFAULT_SHARED - static
    allowed = [most if s.is_as_launched else default if s.shared_limit is None else s.shared_limit for s in settings]
    is_known = not any(setting.is_unknown for setting in settings) and all(0 <= limit <= most for limit in allowed)
    return min(allowed) if is_known else None


def _fewest_threads(geometry: Geometry) -> int:
    """A size that is not known is at least 1, or the launch fails anyway."""
    return prod(size or 1 for size in geometry.block)


def _check_threads(threads: int, kernel: Kernel, arch: Arch, *, is_linked: bool) -> Refusal | str:
    if kernel.launch_bound and threads > kernel.launch_bound:
        return Refusal(
            f"A block of {threads:,} threads exceeds the kernel's `__launch_bounds__` of {kernel.launch_bound:,}.",
            f"Launch at most {kernel.launch_bound:,} threads per block, or raise the bound.",
        )
    occupancy = occupancy_of(kernel, arch)
    if occupancy and threads > occupancy.register_threads:
        return Refusal(
            f"With {occupancy.registers} registers per thread, a block on {arch} can have at most "
            f"{occupancy.register_threads:,} threads, not {threads:,}.",
            f"Use smaller blocks, or add `__launch_bounds__({threads})` so that the compiler uses fewer registers.",
            is_for_arch=True,
        )
    if (occupancy and is_linked) or threads <= _ALWAYS_FITS:
        return ""
    return f"The kernel's register count is unknown until it is {'linked' if occupancy else 'assembled'}."


def _check_shared(
    dynamic: int, kernel: Kernel, limits: Limits, settings: set[Setting], *, is_exposed: bool, is_linked: bool
) -> Refusal | str:
    if not dynamic:
        return ""
    static = kernel.shared_bytes or 0
    asked = f"{dynamic:,} bytes of dynamic shared memory" + (f" and {static:,} of static" if static else "")
    if static + dynamic > limits.block_shared:
        return Refusal(
            f"{asked} exceed the limit of {limits.block_shared:,} per block on sm_{limits.number}.",
            "Use less shared memory per block, or build for a GPU that has more.",
            is_for_arch=True,
        )
    if kernel.shared_bytes is None or not is_linked:
        return "The kernel's static shared memory is unknown until it is assembled and linked."
    if static > DEFAULT_SHARED:  # sm_90a allows it, and an H200 then took more without being asked
        return "With more than 48 KB of static shared memory, the driver decides whether an opt-in is needed."
    settings = {Setting(dynamic) if setting.is_as_launched else setting for setting in settings}
    chosen = [setting.shared_limit for setting in settings if setting.shared_limit is not None]
    if any(setting.is_unknown for setting in settings) or any(limit < 0 for limit in chosen):
        return "The kernel's limit on dynamic shared memory is set at run time."
    # A call that asks for too much is refused, and leaves whatever limit was there before.
    if any(static + limit > limits.block_shared for limit in chosen):
        return f"`cudaFuncSetAttribute` asks for more shared memory than sm_{limits.number} has."
    allowed = chosen if len(chosen) == len(settings) else [*chosen, DEFAULT_SHARED - static]
    if dynamic <= min(allowed):
        return ""
    if dynamic <= max(allowed):
        return "It depends on whether `cudaFuncSetAttribute` has run before the launch."
    if is_exposed:
        return f"{asked} need an opt-in. This file does not opt in to that much, but another file could."
    limit = f"default limit of {DEFAULT_SHARED:,} per block"
    if max(allowed) in chosen:
        limit = f"{max(allowed):,} that the kernel opted in to"
    return Refusal(
        f"{asked} exceed the {limit}.",
        f"First call `cudaFuncSetAttribute({kernel.title}, cudaFuncAttributeMaxDynamicSharedMemorySize, {dynamic})`.",
    )


def _check_cluster(geometry: Geometry, kernel: Kernel, settings: set[Setting]) -> Refusal | str:
    for axis, size, step in zip("xyz", geometry.grid, kernel.cluster or (), strict=False):
        if size is not None and step and size % step:
            return Refusal(
                f"The grid's {axis} dimension, {size:,}, is not a multiple of the cluster's, {step}.",
                "Round the grid up to whole clusters.",
            )
    if prod(kernel.cluster or ()) > _PORTABLE_CLUSTER:
        return f"Whether a cluster of more than {_PORTABLE_CLUSTER} blocks fits depends on the GPU."
    if any(setting.may_be_clustered for setting in settings):
        return "The cluster size may be set at run time."
    return ""
