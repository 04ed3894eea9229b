"""The sentences for each reason why a launch fails."""

from functools import singledispatch
from typing import NamedTuple

from inspector.formats.kernel_names import kernel_names
from inspector.model.launch_errors import (
    BlockTooLarge,
    ClusterNeedsOptIn,
    ClusterTooLarge,
    CooperativeGridTooLarge,
    DimensionTooLarge,
    GridNotMultipleOfCluster,
    LaunchBoundsExceeded,
    LaunchError,
    NotAKernel,
    NotCompiledForArch,
    SharedMemoryNeedsOptIn,
    SharedMemoryTooLarge,
    TooManyRegisters,
    ZeroDimension,
)
from inspector.model.source import NullLaunch
from inspector.render.words import quoted

_MOST_LISTED = 3
_MATCH_QUALIFIERS = "Give each parameter the same `const` and `__restrict__` in the declaration and in the definition."


class ErrorText(NamedTuple):
    cause: str
    advice: str


@singledispatch
def explain_error(error: LaunchError) -> ErrorText:
    raise NotImplementedError(f"{type(error).__name__} has no message")


_text = explain_error.register


@_text
def _zero_dimension(error: ZeroDimension) -> ErrorText:
    return ErrorText(
        f"The {error.part}'s {error.axis} dimension is 0, but every dimension must be at least 1.",
        "Round the division up, as in `(n + block - 1) / block`, and skip the launch when there is no work.",
    )


@_text
def _dimension_too_large(error: DimensionTooLarge) -> ErrorText:
    return ErrorText(
        f"The {error.part}'s {error.axis} dimension is {error.size:,}, which exceeds the limit of {error.limit:,}.",
        "Use a grid-stride loop." if error.axis == "x" else "Put the long dimension in x.",
    )


@_text
def _block_too_large(error: BlockTooLarge) -> ErrorText:
    order = " The order is `<<<blocks, threads>>>`." if error.may_be_swapped else ""
    return ErrorText(
        f"A block of {error.threads:,} threads exceeds the limit of {error.limit:,}.",
        f"Use smaller blocks and more of them.{order}",
    )


@_text
def _launch_bounds_exceeded(error: LaunchBoundsExceeded) -> ErrorText:
    return ErrorText(
        f"A block of {error.threads:,} threads exceeds the kernel's `__launch_bounds__` of {error.bound:,}.",
        f"Launch at most {error.bound:,} threads per block, or raise the bound.",
    )


@_text
def _too_many_registers(error: TooManyRegisters) -> ErrorText:
    return ErrorText(
        f"With {error.registers} registers per thread, a block on {error.arch} can have at most "
        f"{error.max_threads:,} threads, not {error.threads:,}.",
        f"Use smaller blocks, or add `__launch_bounds__({error.threads})` so that the compiler uses fewer registers.",
    )


@_text
def _cooperative_grid_too_large(error: CooperativeGridTooLarge) -> ErrorText:
    return ErrorText(
        f"A cooperative launch needs all {error.blocks:,} blocks to be resident, but only {error.resident:,} fit.",
        "Size the grid with `cudaOccupancyMaxActiveBlocksPerMultiprocessor`.",
    )


@_text
def _not_a_kernel(error: NotAKernel) -> ErrorText:
    return ErrorText(
        "The launched address is not that of a kernel in this program.",
        "Launch a `__global__` function. If it is a template, `cuinspect show` may say why it has no code.",
    )


@_text
def _shared_memory_too_large(error: SharedMemoryTooLarge) -> ErrorText:
    where = f" on {error.arch}" if error.arch else ""
    return ErrorText(
        f"{_shared_bytes(error.dynamic, error.static)} exceed the limit of {error.limit:,} per block{where}.",
        "Use less shared memory per block, or build for a GPU that has more.",
    )


@_text
def _shared_memory_needs_opt_in(error: SharedMemoryNeedsOptIn) -> ErrorText:
    limit = f"default limit of {error.default_limit:,} per block"
    if error.opted_in is not None:
        limit = f"{error.opted_in:,} that the kernel opted in to"
    arguments = f"{error.kernel}, cudaFuncAttributeMaxDynamicSharedMemorySize, {error.dynamic}"
    return ErrorText(
        f"{_shared_bytes(error.dynamic, error.static)} exceed the {limit}.",
        f"First call `cudaFuncSetAttribute({arguments})`.",
    )


def _shared_bytes(dynamic: int, static: int) -> str:
    return f"{dynamic:,} bytes of dynamic shared memory" + (f" and {static:,} of static" if static else "")


@_text
def _grid_not_multiple_of_cluster(error: GridNotMultipleOfCluster) -> ErrorText:
    return ErrorText(
        f"The grid's {error.axis} dimension, {error.size:,}, is not a multiple of the cluster's, {error.cluster}.",
        "Round the grid up to whole clusters.",
    )


@_text
def _cluster_too_large(error: ClusterTooLarge) -> ErrorText:
    return ErrorText(
        f"A cluster of {error.blocks} blocks exceeds the limit of {error.limit}, which holds even after an opt-in.",
        "Use smaller clusters. Up to 8 blocks are portable.",
    )


@_text
def _cluster_needs_opt_in(error: ClusterNeedsOptIn) -> ErrorText:
    return ErrorText(
        f"A cluster of {error.blocks} blocks exceeds the portable limit of {error.limit}, and needs an opt-in.",
        f"Use at most {error.limit} blocks per cluster, or first call "
        f"`cudaFuncSetAttribute({error.kernel}, cudaFuncAttributeNonPortableClusterSizeAllowed, 1)`.",
    )


@_text
def _not_compiled_for_arch(error: NotCompiledForArch) -> ErrorText:
    return ErrorText(
        f"The host launches `{error.kernel}`, which was not compiled for {error.arch}.",
        "Keep the kernel and its template arguments the same for every value of `__CUDA_ARCH__`.",
    )


@_text
def _null_launch(null: NullLaunch) -> ErrorText:
    cause, advice = _qualifier_mismatch(null) if null.is_built else _missing_instantiation(null)
    if null.is_through_api:
        return ErrorText(f"{cause} The runtime therefore has no such kernel.", advice)
    result = "The host therefore launches a null function and gets `cudaErrorInvalidDeviceFunction`."
    return ErrorText(f"{cause} {result}", advice)


def _qualifier_mismatch(null: NullLaunch) -> ErrorText:
    cause = f"The parameter types in nvcc's stub for `{null.kernel}` do not match its definition."
    if mismatch := null.mismatch:
        cause = (
            f"The template is declared with `{mismatch.declared}` ({mismatch.declared_at}) but defined with "
            f"`{mismatch.defined}` ({mismatch.defined_at}), and nvcc's stub matches only the declaration."
        )
    return ErrorText(cause, _MATCH_QUALIFIERS)


def _missing_instantiation(null: NullLaunch) -> ErrorText:
    others = sorted({kernel_names(entry).title for entry in null.entries})
    only = f" (it has only {quoted(others)})" if 0 < len(others) <= _MOST_LISTED else ""
    return ErrorText(
        f"The host pass instantiates `{null.title}`, but the device pass does not{only}.",
        "Make the launch and its template arguments the same with and without `__CUDA_ARCH__`, "
        f"or instantiate `{null.title}` explicitly where both passes see it.",
    )
