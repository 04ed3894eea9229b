"""How the threads of a batch of blocks are numbered, and their special registers."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from inspector.ir.arithmetic.lanes import Bits
from inspector.model.architecture import WARP_SIZE
from inspector.sim.launch import Dim3, Launch
from inspector.sim.values import Indexes

_AXES = "xyz"
_LANE_TESTS = {"eq": np.equal, "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}


class ThreadId(Struct, frozen=True, order=True):
    block: Dim3
    thread: Dim3


class ThreadLayout:
    """Each block takes a whole number of warps, so a thread's number in the batch also gives its warp and its lane."""

    def __init__(self, launch: Launch, blocks: Indexes) -> None:
        self.launch = launch
        self.blocks = blocks  # their linear indexes in the grid, with x fastest
        self.block_stride = launch.warps_per_block * WARP_SIZE
        self.size = blocks.size * self.block_stride

    @cached_property
    def threads(self) -> Indexes:
        """The numbers that stand for a thread, and not for padding."""
        return np.flatnonzero(self._ranks < self.launch.block_size)

    @cached_property
    def slots(self) -> Indexes:
        """For each number, the position of its block in `blocks`."""
        return np.repeat(np.arange(self.blocks.size), self.block_stride)

    @cached_property
    def _ranks(self) -> Indexes:
        return np.tile(np.arange(self.block_stride), self.blocks.size)

    def identify(self, thread: int) -> ThreadId:
        slot, rank = divmod(int(thread), self.block_stride)
        return ThreadId(unflatten(int(self.blocks[slot]), self.launch.grid), unflatten(rank, self.launch.block))

    def special(self, name: str) -> Bits | None:
        """A special register's value for the whole batch, or None if the launch does not determine it."""
        launch = self.launch
        base, _, axis_name = name.partition(".")
        axis = max(0, _AXES.find(axis_name))
        match base:
            case "tid":
                return self._thread_index(axis)
            case "ctaid" | "clusterid":
                return self._block_index(axis)
            case "ntid":
                return np.uint32(launch.block[axis])
            case "nctaid" | "nclusterid":
                return np.uint32(launch.grid[axis])
            case "laneid":
                return (self._ranks % WARP_SIZE).astype(np.uint32)
            case "dynamic_smem_size" if launch.shared_bytes is not None:
                return np.uint32(launch.shared_bytes)
            case "cluster_ctaid" | "cluster_ctarank" | "is_explicit_cluster":
                return np.uint32(0)
            case "cluster_nctaid" | "cluster_nctarank":
                return np.uint32(1)
        if test := _LANE_TESTS.get(base.removeprefix("lanemask_")):
            lanes = np.arange(WARP_SIZE)
            masks = np.packbits(test(lanes, lanes[:, None]), axis=1, bitorder="little").view(np.uint32)
            return np.tile(masks.ravel(), self.size // WARP_SIZE)
        return None

    def _thread_index(self, axis: int) -> Bits:
        x, y, z = self.launch.block
        if (x, y, z)[axis] == 1:
            return np.uint32(0)
        stride = (y, 1, x * y)[axis] if self.launch.is_y_fastest else (1, x, x * y)[axis]
        ranks = np.arange(self.block_stride, dtype=np.uint32)
        return np.tile(ranks // stride % (x, y, z)[axis], self.blocks.size)

    def _block_index(self, axis: int) -> Bits:
        x, y, z = self.launch.grid
        indexes = (self.blocks // (1, x, x * y)[axis] % (x, y, z)[axis]).astype(np.uint32)
        return np.uint32(indexes[0]) if (indexes == indexes[0]).all() else np.repeat(indexes, self.block_stride)


def unflatten(index: int, extents: Dim3) -> Dim3:
    x, y, _ = extents
    return index % x, index // x % y, index // (x * y)


def flatten(index: Dim3, extents: Dim3) -> int:
    return index[0] + extents[0] * (index[1] + extents[1] * index[2])
