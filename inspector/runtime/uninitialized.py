"""Finds data that nothing wrote when it reaches the host: by a copy, or by a kernel's store to managed memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from inspector.model.run import Work
from inspector.model.run_findings import UninitializedCopy, UninitializedResult
from inspector.runtime.context import Context
from inspector.runtime.footprints import Span, edges_of
from inspector.runtime.memory import Allocation
from inspector.sim.values import Unknown

_LARGEST_PADDED_STRUCT = 128
_WIDEST_ALIGNMENT = 16


def report_uninitialized(
    context: Context, work: Work, allocation: Allocation, offset: int, taints: NDArray[np.uint8]
) -> None:
    """`taints` belong to the bytes from `offset` on, which `work` gives to the host."""
    is_unwritten = taints >= Unknown.UNINITIALIZED.value
    if context.has_wrong_results or not is_unwritten.any() or _is_padding(is_unwritten, allocation):
        return
    memory = context.memory
    origin = memory.simulated.uninitialized_origin(int(taints.max()))
    if origin:
        source = memory.by_region.get(origin.region)
        read_at = context.line_of(origin.operation, origin.callers) or work.at
        context.report(UninitializedResult(origin.region.space, source.buffer if source else None, work, at=read_at))
    elif not work.is_kernel:
        count, first = int(np.count_nonzero(is_unwritten)), offset + int(is_unwritten.argmax())
        context.report(UninitializedCopy(allocation.buffer, work.name, count, first, at=work.at))


@contextmanager
def tracking_host_visible(context: Context) -> Iterator[None]:
    """The host's stores to pinned and managed memory are not seen, so such memory has taints only during a launch.

    It starts as uninitialized if no page of it has ever been touched.
    """
    memory = context.memory
    memory.untouched = [each for each in memory.untouched if context.host.is_untouched(each.address, each.size)]
    for allocation in memory.untouched:
        allocation.storage.forget(Unknown.UNINITIALIZED)
    yield
    for allocation in memory.untouched:
        allocation.storage.forget(0)


def check_host_visible_results(context: Context, work: Work, spans: Iterable[Span]) -> None:
    for allocation in dict.fromkeys(span.allocation for span in spans if span.is_write):
        if allocation.is_host_visible and allocation.storage.has_taints:
            report_uninitialized(context, work, allocation, 0, _stored_taints(allocation))
            allocation.storage.forget(0)


def holds_only_padding(allocation: Allocation) -> bool:
    """Whether all uninitialized values that kernels have stored in it look like the padding of structs."""
    is_unwritten = _stored_taints(allocation) != 0
    return not is_unwritten.any() or _is_padding(is_unwritten, allocation)


def _stored_taints(allocation: Allocation) -> NDArray[np.uint8]:
    """Without the bytes that were never stored to at all."""
    taints = allocation.storage.taints(0, allocation.size)
    return np.where(taints > Unknown.UNINITIALIZED.value, taints, 0)


def _is_padding(is_unwritten: NDArray[np.bool_], allocation: Allocation) -> bool:
    """Whether the unwritten bytes look like the holes in structs, and not like missing elements.

    A hole is smaller than the struct's widest member. If that is a vector, the holes are known by their repeating.
    """
    edges = edges_of(is_unwritten)
    holes = edges[1::2] - edges[::2]
    if is_unwritten[0] or holes.max() >= _WIDEST_ALIGNMENT:
        return False
    if holes.max() < allocation.widest_store:
        return True
    periods = range(8, min(_LARGEST_PADDED_STRUCT, is_unwritten.size // 2) + 1, 8)
    is_periodic = any(np.array_equal(is_unwritten[period:], is_unwritten[:-period]) for period in periods)
    return is_periodic and 2 * int(holes.sum()) < is_unwritten.size
