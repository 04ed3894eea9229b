"""A thread's place in a launch."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from inspector.analysis.launch.concrete import ConcreteLaunch
from inspector.analysis.signatures import parameter_types
from inspector.formats.scalars import library_layout, scalar_named
from inspector.model.assumptions import Sizes
from inspector.model.findings import ThreadIndex
from inspector.model.program import Kernel
from inspector.sim.launch import Launch
from inspector.sim.threads import ThreadId, flatten, unflatten


class Thread(NamedTuple):
    block: Sizes
    number: int  # within the block, x fastest

    @classmethod
    def at(cls, place: Sequence[int], launch: ConcreteLaunch) -> "Thread":
        """`place` counts threads along each axis of the whole grid."""
        (bx, x), (by, y), (bz, z) = map(divmod, place, launch.block)
        return cls((bx, by, bz), x + launch.block[0] * (y + launch.block[1] * z))

    @classmethod
    def of(cls, thread: ThreadId, launch: ConcreteLaunch) -> "Thread":
        return cls(thread.block, flatten(thread.thread, launch.block))

    def thread_index(self, launch: ConcreteLaunch) -> Sizes:
        return unflatten(self.number, launch.block)

    def indices(self, launch: ConcreteLaunch) -> ThreadIndex:
        return ThreadIndex(used_axes(self.block, launch.grid), used_axes(self.thread_index(launch), launch.block))


def thread_index(thread: ThreadId, launch: Launch) -> ThreadIndex:
    return ThreadIndex(used_axes(thread.block, launch.grid), used_axes(thread.thread, launch.block))


def used_axes(index: Sizes, sizes: Sizes) -> tuple[int, ...]:
    """The index without the trailing dimensions whose size is 1."""
    if sizes[2] > 1:
        return index
    return index[:2] if sizes[1] > 1 else index[:1]


def extents(launch: ConcreteLaunch) -> list[int]:
    """The threads along each axis of the whole grid."""
    return [blocks * threads for blocks, threads in zip(launch.grid, launch.block, strict=True)]


def element_bytes(kernel: Kernel, index: int) -> int | None:
    """Of what a parameter points to, if that is a number or one of CUDA's vectors."""
    types = parameter_types(kernel)
    return type_bytes(types[index].rpartition("*")[0]) if index < len(types) else None


def type_bytes(written: str) -> int | None:
    name = re.sub(r"\b(?:const|volatile)\b", "", written).strip()
    scalar = scalar_named(name)
    return scalar.bits // 8 if scalar else (library_layout(name) or (None,))[0]
